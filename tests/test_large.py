"""The paths that only large inputs take, each against the plain one on an input of modest size."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, QUICK, WordLLM, graph_and_truth
from scipy import sparse

import graphlabel as gl
from graphlabel.gnn import field, nearest, propagate


def test_the_quick_product_in_chunks_equals_the_plain_one(monkeypatch):
    edges = sparse.random_array((500, 500), density=0.004, rng=0, dtype=np.float32)
    edges, values = (
        sparse.csr_array(edges + edges.T),
        np.random.default_rng(0).random((500, 40), "f"),
    )
    plain = propagate.Links(edges).smooth(values, 0.8, 5)
    monkeypatch.setattr(propagate, "_LARGE_EDGES", 0)
    monkeypatch.setattr(propagate, "_VALUES_AT_ONCE", 0)
    assert np.allclose(propagate.Links(edges).smooth(values, 0.8, 5), plain, atol=1e-5)


def test_approximate_neighbours_are_mostly_the_exact_ones(monkeypatch):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(30, 16))[rng.integers(30, size=5000)] + 0.3 * rng.normal(
        size=(5000, 16)
    )
    exact = nearest.nearest(points[:200], points, 5)
    monkeypatch.setattr(nearest, "_MOST_EXACT_PAIRS", 0)
    assert np.mean(nearest.nearest(points[:200], points, 5) == exact) > 0.95


@pytest.mark.parametrize("method", ["lano", "openima", "askgnn"])
def test_training_on_samples_labels_the_whole_graph(label, monkeypatch, method):
    monkeypatch.setattr(field, "_MOST_EDGES", 1500)
    graph, truth = graph_and_truth(given=30, count=900)
    settings = QUICK[method] | ({} if method == "askgnn" else {"most_nodes": 150})
    result = label(graph, method=method, method_settings=settings, llm=WordLLM(), budget=12)
    assert gl.evaluate(result, truth).accuracy > 0.9
    nodes, said = (result.evidence.annotations if method == "lano" else np.zeros((0, 2), int)).T
    assert np.array_equal(result.answers[nodes], said)


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: text,
        lambda text: text.partition("\n")[2].replace(",", " "),
        lambda text: '"' + text.replace(",", '";"').replace("\n", '"\r\n"')[:-1],
        lambda text: text + "\n,\nsource,target\n 007 , 1\n",
        lambda text: "My edges\n" + text,
    ],
)
def test_a_large_edge_list_reads_like_a_table(dress):
    ids = np.array([f"{index:03}" for index in range(999)])
    edges = pd.DataFrame(
        ids[np.random.default_rng(0).integers(999, size=(300_000, 2))], columns=["source", "target"]
    )
    pd.DataFrame({"id": ids, "text": "star"}).to_csv("nodes.csv", index=False)
    Path("edges.csv").write_text(dress(edges.to_csv(index=False)), newline="")
    expected = gl.Graph.from_pandas(pd.DataFrame({"id": ids, "text": "star"}), edges).adjacency
    assert (gl.read_graph("nodes.csv", "edges.csv").adjacency != expected).nnz == 0


def test_the_fast_encoder_labels_and_predicts(label):
    graph, truth = graph_and_truth()
    label(graph, CLASSES, encoder="fast").save("run")
    assert gl.evaluate("run", truth).accuracy > 0.9
    new = gl.Graph.from_pandas(pd.DataFrame({"text": ["butter in the oven", "\u200b"]}))
    assert gl.load("run").predict(new, cache_dir="cache").to_frame()["label"][0] == "Cooking"
