"""The paths that only large inputs take, each against the plain one on an input of modest size."""

import tracemalloc
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, QUICK, WordEncoder, WordLLM, graph_and_truth, tables
from scipy import sparse

import graphlabel as gl
from graphlabel.gnn import field, nearest, pairs, propagate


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


@pytest.mark.parametrize(("rows", "points", "count"), [(1, 1, 3), (7, 3, 5), (300, 4000, 10)])
def test_exact_neighbours_are_those_of_a_full_sort(rows, points, count):
    rng = np.random.default_rng(0)
    rows, points = rng.normal(size=(rows, 8)), rng.normal(size=(points, 8))
    expected = np.argsort(-rows @ points.T, axis=1)[:, :count]
    assert np.array_equal(nearest.nearest(rows, points, count), expected)


def test_adamic_adar_beside_hubs_is_that_of_networkx(monkeypatch):
    monkeypatch.setattr(pairs, "_WALKED", 500)
    graph = nx.barabasi_albert_graph(400, 2, seed=0)
    graph.add_edges_from((hub, node) for hub in (0, 1) for node in range(2, 400, 2 + hub))
    ends = np.array([(a, b) for a in range(40) for b in range(a + 1, 400, 7)])
    expected = [score for *_, score in nx.adamic_adar_index(graph, ends.tolist())]
    assert pairs.adamic_adar(nx.to_scipy_sparse_array(graph), ends) == pytest.approx(expected)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_star_takes_no_more_memory_than_a_ring():
    nodes, count = pd.DataFrame({"id": range(4000)}), 4000
    features = np.random.default_rng(0).normal(size=(count, 8))

    def links(sources):
        edges = pd.DataFrame({"source": sources, "target": range(1, count)})
        gl.links(gl.Graph.from_pandas(nodes, edges, features=features), llm=None)

    ring, star = (peak_bytes(partial(links, sources)) for sources in (range(count - 1), 0))
    assert star < 2 * ring


@pytest.mark.parametrize(("count", "width"), [(60, 2**20), (300, 2**20), (300, 2**31 - 1)])
def test_hashed_features_take_room_only_for_the_columns_in_use(label, count, width):
    nodes, rng = tables(count)[0][["id", "label"]], np.random.default_rng(0)
    columns = rng.integers(width, size=(3, 60))[nodes.index % 3]
    columns = np.sort(rng.permuted(columns, axis=1)[:, :20]).ravel()
    features = sparse.csr_array(
        (np.ones(len(columns)), columns, 20 * np.arange(count + 1)), (count, width)
    )
    graph = gl.Graph.from_pandas(nodes.assign(label=nodes["label"][:9]), features=features)
    assert peak_bytes(lambda: label(graph, encoder=None).save("run")) < 10**8
    assert Path("run/model.npz").stat().st_size < 3 * 10**6
    new = gl.Graph.from_pandas(pd.DataFrame({"id": ["a", "b", "c"]}), features=features[-3:])
    assert gl.load("run").predict(new).frame["label"].tolist() == CLASSES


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


def test_what_memory_cannot_hold_is_refused_before_any_work(label, tmp_path, monkeypatch):
    (limit := tmp_path / "memory.max").write_text("2000000000\n")
    monkeypatch.setattr("graphlabel.limits._CONTAINER_LIMIT", limit)
    texts, classes, encoder = ["star"] * 50_000, [f"c{x}" for x in range(9_999)], WordEncoder()
    with pytest.raises(gl.InputError, match="about 5 GB of memory, and there are 2 GB"):
        label(texts, classes, encoder=encoder)
    assert encoder.texts == []
