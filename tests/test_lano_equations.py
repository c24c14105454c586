"""LANO's equations, each against a small case worked out by hand or in plain loops."""

import math

import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric.nn import GATConv

from graphlabel.gnn.contrastive import Contrast, column_contrast
from graphlabel.gnn.field import TensorGraph
from graphlabel.gnn.gat import Experts, Shape
from graphlabel.methods.lano import feedback, selection
from graphlabel.methods.lano.objective import LanoObjective
from graphlabel.methods.lano.settings import Settings
from graphlabel.methods.openworld.clustering import Clusters
from graphlabel.methods.openworld.objective import Batch
from graphlabel.methods.openworld.problem import Problem

PATH = sparse.csr_array(np.eye(4, k=1) + np.eye(4, k=-1) + np.eye(4))
"""0 - 1 - 2 - 3, with loops."""


def views(*shape):
    return torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))


def cosine(first, second):
    return float(first @ second / first.norm() / second.norm())


def plain_contrast(rows, labels, tau):
    """Khosla et al., Eq. 2. With all labels different, it is InfoNCE."""
    rows, labels, total = rows.detach().flatten(0, 1), [*labels] * 2, 0
    for i, row in enumerate(rows):
        others = {j: math.exp(cosine(row, rows[j]) / tau) for j in range(len(rows)) if j != i}
        positives = [value for j, value in others.items() if labels[j] == labels[i]]
        total -= np.mean([math.log(value / sum(others.values())) for value in positives])
    return total / len(rows)


def plain_columns(rows, tau):
    first, second = rows.detach().transpose(1, 2)
    chances = [[math.exp(cosine(m, n) / tau) for n in second] for m in first]
    return -np.mean([math.log(row[i] / sum(row)) for i, row in enumerate(chances)])


@pytest.mark.parametrize("density", [0.05, 1])
@pytest.mark.parametrize(("residual", "averaged"), [(False, True), (True, False)])
def test_eq_3_an_expert_equals_stock_gat_layers(density, residual, averaged):
    features = sparse.random_array((60, 40), density=density, rng=0, dtype=np.float32).tocsr()
    edges = sparse.random_array((60, 60), density=0.02, rng=1)
    edges = sparse.csr_array((edges + edges.T + sparse.eye_array(60)) > 0, dtype=np.float32)
    random, nodes = torch.Generator().manual_seed(0), torch.tensor([5, 17, 5])
    ours = Experts(40, [Shape(2, 8, 2, 0.5, residual, 6, averaged)], random).eval()
    found = ours(TensorGraph(features, edges).field(nodes, 2, random))[:, 0]

    rows, index = torch.tensor(features.toarray()), torch.tensor(np.array(edges.nonzero())).long()
    stock = [
        GATConv(40, 8, 2, residual=residual),
        GATConv(16, 6 if averaged else 3, 2, concat=not averaged, residual=residual),
    ]
    for theirs, layer in zip(stock, ours.stacks[0], strict=True):
        theirs.lin.weight.data = layer.weight.data.T
        theirs.att_src.data, theirs.att_dst.data = layer.source.data[None], layer.target.data[None]
        if residual:
            theirs.res.weight.data = layer.skip.data.T
    expected = stock[1](torch.nn.functional.elu(stock[0](rows, index)), index)[nodes]
    assert torch.allclose(found, expected, atol=1e-5)
    (found.square().sum() + expected.square().sum()).backward()
    for theirs, layer in zip(stock, ours.stacks[0], strict=True):
        assert torch.allclose(layer.weight.grad, theirs.lin.weight.grad.T, atol=1e-4)
        assert torch.allclose(layer.source.grad, theirs.att_src.grad[0], atol=1e-4)


def test_eq_4_instance_contrast():
    found = Contrast(views(5, 3), 0.7, negatives=5).instances()
    assert found.item() == pytest.approx(plain_contrast(views(5, 3), range(5), 0.7), abs=1e-5)


def test_eq_4_in_blocks_is_the_mean_over_the_blocks():
    halves = [plain_contrast(half, range(3), 0.7) for half in views(6, 3).chunk(2, dim=1)]
    found = Contrast(views(6, 3), 0.7, negatives=3).instances()
    assert found.item() == pytest.approx(np.mean(halves), abs=1e-5)


def test_eq_5_column_contrast():
    expected = plain_columns(views(5, 3), 0.7)
    assert column_contrast(views(5, 3), 0.7).item() == pytest.approx(expected, abs=1e-5)


def test_supervised_contrast_leaves_unlabelled_nodes_on_their_own():
    found = Contrast(views(6, 3), 0.5, 6).supervised(torch.tensor([0, 1, 0, -1, -1, 0]))
    assert found.item() == pytest.approx(plain_contrast(views(6, 3), "abacda", 0.5), abs=1e-5)


def test_eq_6_and_14_the_whole_loss():
    labels, nothing = np.array([0, -1, -1, -1]), np.full(4, -1)
    problem = Problem(np.arange(4), PATH, labels, nothing, np.zeros((4, 1)), 1, 2)
    settings = Settings(tokens=1, eta=3, instance_weight=0.5, column_weight=0.2, tau_llm=0.3, rho=1)
    random = torch.Generator().manual_seed(0)
    encoder = Experts(4, [Shape(1, 1, 1, 0, False, 256)], random)
    lano = LanoObjective(problem, settings, encoder, random, None)
    lano.clusters = Clusters(np.eye(2), np.array([[0, 1], [0, 1], [1, 0], [1, 0.0]]))
    outputs, nodes = views(5, 1, 256), torch.tensor([0, 1, 2, 3, 0])
    found = lano.loss(Batch(nodes, 4, outputs, torch.tensor(labels)[nodes], 99, nodes))

    embeddings = torch.nn.functional.normalize(outputs[:, :, 0], dim=2)
    logits, pseudo = lano.head(embeddings), [0, 0, 1, 1]
    tokens = lano.projector.maps[0](0.025 * outputs[:, :4, 0])
    surprise = -logits.detach().log_softmax(2)
    expected = (
        0.5 * plain_contrast(embeddings[:, :4], range(4), 0.7)
        + 0.2 * plain_columns(tokens, 0.7)
        + plain_contrast(embeddings[:, :4], pseudo, 0.7)
        + plain_contrast(logits[:, :4], pseudo, 0.7)
        + plain_contrast(tokens, pseudo, 0.3)
        + 3 * surprise[:, 4, 0].sum()
        + surprise[:, range(4), pseudo].mean()
    )
    assert found.item() == pytest.approx(float(expected), abs=1e-3)


def test_eq_7_uncertainty():
    """Student's t gives (1/2, 1/2) and (4/5, 1/5), and the two nodes lie 2 apart."""
    even, sure = math.log(2), -0.8 * math.log(0.8) - 0.2 * math.log(0.2)
    distances, embeddings = np.array([[1.0, 1], [0, 3]]), np.array([[0.0], [2]])
    found = selection.uncertainty(distances, embeddings, np.array([[1, -1], [0, -1]]))
    assert found == pytest.approx([even + math.exp(-0.4) * sure, sure + math.exp(-0.4) * even])


def test_eq_8_influence_is_what_a_node_gives_in_two_steps():
    """Node 0 gives 5/12, 5/18 and 1/9, and node 1 gives 5/12, 7/18, 2/9 and 1/6."""
    end, inner = 0.7 * 29 / 36, 0.7 * 43 / 36
    assert selection.Influence(PATH).gains() == pytest.approx([end, inner, inner, end])


def test_eq_9_and_10_what_one_pick_reaches_no_longer_counts():
    """Doubt makes node 0 the best. It reaches all but node 3, which gives itself the most."""
    doubt = np.array([2, 1, 1, 1.1])
    picks = selection.most_valuable(doubt, selection.Influence(PATH), np.arange(4))
    assert list(picks)[:2] == [0, 3]


def test_a_soft_label_is_weighed_by_its_letter():
    head = np.array([0.5, 0.1, 0.3, 0.1])
    assert feedback.soft_label(1, 0.75, head, 2) == pytest.approx([0, 0.75, 0, 0])
    assert feedback.soft_label(2, 0.5, head, 2) == pytest.approx([0, 0, 0.375, 0.125])


@pytest.mark.parametrize("confidence", [0.75, 0.5])
def test_eq_11_and_12_only_confident_answers_spread_and_only_where_they_agree(confidence):
    embeddings, before = np.array([[0.6, 0.8], [0.1, 0.99], [-1, 0]]), np.tile([0.1, 0.9], (3, 1))
    beliefs, label = before.copy(), np.array([confidence, 0])
    reached = feedback.propagate(label, np.array([1, 0]), np.arange(3), embeddings, beliefs)
    after = [[0.64, 0.36], [0.19, 0.81], [0.1, 0.9]]
    assert reached.tolist() == [0] * (confidence == 0.75)
    assert np.allclose(beliefs, after if confidence == 0.75 else before)


def test_eq_13_labels_fade_add_up_to_one_and_drop_out():
    memory = feedback.Memory(most=3, classes=2)
    memory.add(np.array([9]), np.array([1, 0]))
    memory.add(np.array([1, 2]), np.array([0.8, 0]))
    memory.fade(0.5)
    memory.add(np.array([2]), np.array([0, 0.85]))
    memory.add(np.array([3]), np.array([0, 0.25]))
    nodes, labels = memory.labels()
    assert nodes.tolist() == [1, 2, 3]
    assert np.allclose(labels, [[0.4, 0], [0.32, 0.68], [0, 0.25]])
