"""AskGNN's equations, each against a small case worked out by hand or by another library."""

import math

import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric.nn import GCNConv, SAGEConv

from graphlabel.annotate.templates import PromptInputs
from graphlabel.classes import Class
from graphlabel.evaluation.rouge import rouge_l
from graphlabel.gnn.field import TensorGraph
from graphlabel.gnn.propagate import convolution
from graphlabel.gnn.sage import Sage
from graphlabel.llm.protocols import NO_LLM, Reply
from graphlabel.methods.askgnn.feedback import Feedback, utility
from graphlabel.methods.askgnn.purification import without_minorities
from graphlabel.methods.askgnn.ranking import list_mle, mixed_loss
from graphlabel.methods.askgnn.settings import Settings
from graphlabel.methods.incontext.answering import retrieve
from graphlabel.methods.incontext.episode import Episode, Example
from graphlabel.methods.incontext.network import Network
from graphlabel.progress import silent

EDGES = sparse.csr_array(np.pad(np.eye(4, k=1) + np.eye(4, k=-1), (0, 1)), dtype=np.float32)
"""0 - 1 - 2 - 3, and 4 on its own."""
VECTORS = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)


@pytest.fixture
def episode():
    return Episode(
        edges=EDGES,
        vectors=VECTORS,
        inputs=PromptInputs([], "abcde", [Class("A"), Class("B")], False, None, NO_LLM),
        ends=np.arange(5)[:, None],
        truth=np.array([0, 1, 0, 1, -1]),
        pool=np.arange(4),
        training=np.arange(4),
        wanted=np.array([4]),
        rng=np.random.default_rng(0),
        progress=silent,
    )


@pytest.mark.parametrize("kind", [SAGEConv, GCNConv])
def test_the_network_equals_stock_layers(kind):
    random, nodes, sage = torch.Generator().manual_seed(0), torch.tensor([4, 0]), kind is SAGEConv
    ours = Sage([3, 6, 2], 0.5, sage, random).eval()
    found = ours(
        TensorGraph(VECTORS, EDGES if sage else convolution(EDGES)).field(nodes, 2, random)
    )
    stock, index = [kind(3, 6), kind(6, 2)], torch.tensor(np.array(EDGES.nonzero())).long()
    for depth, layer in enumerate(stock):
        (layer.lin_l if sage else layer.lin).weight.data = ours.near[depth].weight.data.T
        (layer.lin_l if sage else layer).bias.data.zero_()
        if sage:
            layer.lin_r.weight.data = ours.own[depth].data.T
    expected = stock[1](stock[0](torch.tensor(VECTORS), index).relu(), index)[nodes]
    assert torch.allclose(found, expected, atol=1e-5)


def test_eq_3_and_4_the_nearest_labelled_nodes_but_never_itself(episode):
    angles = np.radians([0, 50, 20, 180, 40])
    found = retrieve(
        episode, np.column_stack([np.cos(angles), np.sin(angles)]), np.array([0, 4]), 2
    )
    assert found == {0: [(2, "A"), (1, "B")], 4: [(1, "B"), (2, "A")]}


def test_eq_5_and_6_utility_is_a_share_of_inverse_perplexity():
    """Two tokens of 1/2 and 1/8 have a perplexity of 4, and one token of 1/12 has 12."""
    reply = Reply(scores=[math.log(1 / 16), math.log(1 / 12)], label_tokens=[2, 1])
    assert [utility(reply, 0), utility(reply, 1)] == pytest.approx([3 / 4, 1 / 4])


def test_eq_7_examples_are_ranked_by_falling_utility(episode):
    feedback = Feedback(episode, None)
    feedback.utilities |= {0: {1: 0.2, 2: 0.7, 3: 0.5}, 1: {0: 0.1, 3: 0.3}, 2: {0: 0.5, 1: 0.5}}
    assert feedback.rankings().tolist() == [[0, 2, 3, 1], [1, 3, 0, -1]]


def test_eq_8_depends_on_the_ranking():
    """With e^sim of 3, 2 and 1, this order has the chance 3/6 · 2/3, and its reverse 1/6 · 2/5."""
    cosines, real = torch.tensor([[3.0, 2, 1, 9]]).log(), torch.tensor([[True] * 3 + [False]])
    assert list_mle(cosines, real).item() == pytest.approx(math.log(3) / 3)
    assert list_mle(cosines[:, [2, 1, 0, 3]], real).item() == pytest.approx(math.log(15) / 3)


def test_eq_9_and_10_beta_mixes_ranking_and_cross_entropy(episode):
    settings = Settings(beta=0.3, width=4, smoothing=0, temperature=1)
    network = Network(episode, settings).eval()
    hidden, logits = (part.detach() for part in network(np.arange(4)))
    better, worse = torch.cosine_similarity(hidden[[0]], hidden[[3, 1]]).tolist()
    ranking = -math.log(math.exp(better) / (math.exp(better) + math.exp(worse))) / 2
    fit = -np.mean([math.log(logits[node].softmax(0)[node % 2]) for node in range(4)])
    found = mixed_loss(network, np.array([[0, 3, 1, -1]]), settings).item()
    assert found == pytest.approx(0.3 * ranking + 0.7 * fit, abs=1e-5)


@pytest.mark.parametrize(("answers", "kept"), [("ABACC", "AACC"), ("AB", "AB"), ("AAA", "AAA")])
def test_minority_classes_are_removed(answers, kept):
    found = without_minorities([Example(0, answer) for answer in answers])
    assert "".join(example.answer for example in found) == kept


def test_rouge_l():
    """Lin's example: three of the four words in order, and then two."""
    assert rouge_l("Police kill the gunman", "police killed the gunman") == 0.75
    assert rouge_l("the gunman kill police", "police killed the gunman") == 0.5
    assert rouge_l("星の観測", "星の数") == pytest.approx(4 / 7)
