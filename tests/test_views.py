"""How `auto` weighs its views, and what it does about labels that are no random sample."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import CLASSES, CODES, WordEncoder, tables
from scipy.optimize import approx_fprime
from scipy.special import log_softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge as Reference

import graphlabel as gl
from graphlabel.encode.terms import term_weights
from graphlabel.methods.auto import evidence, kernel


def accuracy(result, truth):
    return gl.evaluate(result, truth).accuracy


def partly_labelled(nodes, edges, labels, **options):
    return gl.Graph.from_pandas(nodes, edges, label="none", text="text", labels=labels, **options)


@settings(max_examples=5)
@given(st.integers(0, 99))
def test_the_closed_form_equals_leaving_each_example_out(seed):
    rng = np.random.default_rng(seed)
    kernels = np.array([rows @ rows.T for rows in rng.normal(size=(2, 12, 4))] + [np.eye(12)])
    targets, counts = np.eye(3)[np.arange(12) % 3], rng.uniform(0.5, 1, 12)
    means, point = targets + rng.normal(size=(1, 12, 3)), np.r_[rng.normal(size=3), 0.5]
    whole, residuals = np.tensordot(np.exp(point[:3]), kernels, 1), targets - 1 / 3 - means[0] / 2
    scores = means[0] / 2
    for left in range(12):
        rest = np.arange(12) != left
        scores[left] += whole[left, rest] @ np.linalg.solve(whole[rest][:, rest], residuals[rest])
    scores -= scores.mean(1, keepdims=True)
    expected = min(
        (factor - 2) ** 2
        - counts @ (targets * log_softmax(factor * scores / scores.std(), 1)).sum(1)
        for factor in np.arange(0.1, 4, 0.002)
    )

    def loss(parameters):
        return evidence._loss(parameters, kernels, targets, counts, means)

    assert loss(point)[0] == pytest.approx(expected, abs=1e-3)
    assert loss(point)[1] == pytest.approx(approx_fprime(point, lambda x: loss(x)[0]), abs=1e-3)


@pytest.mark.parametrize("most_exact", [3000, 10])
def test_the_ridge_equals_scikit_learns_exactly_or_by_landmarks(monkeypatch, most_exact):
    monkeypatch.setattr(kernel, "_MOST_EXACT", most_exact)
    monkeypatch.setattr(kernel, "_LANDMARKS", (30, 30))
    rng = np.random.default_rng(0)
    rows, targets, weights = rng.normal(size=(200, 8)), rng.normal(size=(200, 3)), rng.random(200)
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    shares = evidence.Weights({"smooth": 1.0}, {}, bias=0, noise=0.5)
    model = kernel.KernelRidge({"smooth": rows}, shares, np.arange(200), rng)(
        targets, weights, np.ones(3)
    )
    expected = Reference(alpha=0.5).fit(rows, targets, sample_weight=weights).predict(rows)
    assert model.scores({"smooth": rows}) == pytest.approx(expected, abs=1e-3)


def test_words_and_letters_carry_what_the_encoder_cannot_read(label):
    class Deaf:
        def encode(self, texts):
            return WordEncoder().encode([chr(97 + len(text) % 7) for text in texts])

    nodes = tables(240, noise=0)[0]
    ending = nodes.index.map(lambda i: "".join(chr(97 + int(digit)) for digit in str(i)))
    for texts, view in ((nodes["text"], "words"), (nodes["label"] + ending, "letters")):
        rows = nodes.assign(text=texts, label=nodes["label"].map(CODES))
        result = label(partly_labelled(rows, None, rows[:90]), encoder=Deaf())
        assert accuracy(result, rows) > 0.95
        assert result.record.diagnostics.view_weights[view] > 0.1


def test_the_direction_of_links_is_evidence_and_survives_saving(label):
    """Astronomy links to Cooking and Cooking to Football, so only direction tells those apart."""
    nodes, rng = tables(600, noise=0)[0], np.random.default_rng(0)
    nodes["text"] = nodes["text"].where(nodes["label"] == "Cooking", "page " + nodes["id"])
    sources = np.repeat(np.flatnonzero(nodes["label"] != "Football"), 6)
    targets = 3 * rng.integers(200, size=len(sources)) + sources % 3 + 1
    ids = nodes["id"].array
    edges = pd.DataFrame({"source": ids[sources], "target": ids[targets]})
    both_ways = pd.concat([edges, edges.set_axis(["target", "source"], axis=1)])
    result = label(partly_labelled(nodes, edges, nodes[:150])).save("run")
    assert accuracy(label(partly_labelled(nodes, both_ways, nodes[:150])), nodes) < 0.85
    assert accuracy(result, nodes) > 0.97
    assert {"links in", "links out"} < result.record.diagnostics.link_worth.keys()
    pairs = [pair for i in range(1, 18, 3) for pair in (("from", f"n{i}"), (f"n{i}", "to"))]
    new = gl.Graph.from_pandas(
        pd.DataFrame({"id": ["from", "to"], "text": "page n"}),
        pd.DataFrame(pairs, columns=["source", "target"]),
        saved_ids=result.ids,
    )
    found = gl.load("run").predict(new, encoder=WordEncoder(), cache_dir="cache").to_frame()
    assert found["label"].tolist() == ["Astronomy", "Football"]


def test_an_undirected_graph_has_no_direction():
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, "star", "text")
    assert gl.Graph.from_networkx(graph).direction is None
    one_way = nx.DiGraph([(0, 1), (2, 1), (1, 1)])
    nx.set_node_attributes(one_way, "star", "text")
    assert np.argwhere(gl.Graph.from_networkx(one_way).direction.toarray()).tolist() == [
        [0, 1],
        [2, 1],
    ]


@pytest.mark.parametrize("labels", [0, 9, 90])
def test_a_poor_column_does_no_harm_beside_a_good_one(label, labels):
    nodes = tables(600, noise=0.5)[0]
    nodes["product"], nodes["shop"] = (
        nodes["label"] + (nodes.index // 12).astype(str),
        nodes.index // 50,
    )
    known = nodes[:labels] if labels else None
    good, both = (
        label(partly_labelled(nodes, None, known, link_by=columns), CLASSES)
        for columns in (["product"], ["product", "shop"])
    )
    assert accuracy(both, nodes) > accuracy(good, nodes) - 0.015
    worth = both.record.diagnostics.link_worth
    assert worth["shared product"] > 4 * worth["shared shop"]


@pytest.mark.parametrize("others", [0, 2])
@pytest.mark.parametrize("name", CLASSES)
def test_many_labels_of_one_class_do_no_harm_and_claim_no_accuracy(label, name, others):
    nodes, edges = tables(900, noise=0.5, homophily=0.6)
    known = pd.concat([nodes[: 3 * others], nodes[6:].query("label == @name")[:50]])
    result, rest = label(partly_labelled(nodes, edges, known), CLASSES), nodes.drop(known.index)
    by_names = label(partly_labelled(nodes, edges, None), CLASSES)
    assert accuracy(result, rest) > accuracy(by_names, rest) - 0.02
    assert result.class_table()["nodes"].max() < 400
    assert result.cross_validation() == {}


@pytest.mark.parametrize("seed", range(3))
def test_the_only_labelled_class_among_many_does_not_swell(label, seed):
    rng = np.random.default_rng(seed)
    words = ["".join(letters) for letters in rng.choice(list("bcdfghjklm"), (30, 7))]
    names = [f"{first} {second}" for first, second in zip(words, np.roll(words, 1), strict=True)]
    noise = [" ".join(rng.choice(words, 4)) for _ in range(1200)]
    nodes = pd.DataFrame({"id": map(str, range(1200)), "label": names * 40})
    nodes["text"] = nodes["label"] + " " + noise
    known = nodes[nodes["label"] == names[0]]
    result, rest = label(partly_labelled(nodes, None, known), names), nodes.drop(known.index)
    by_names = label(partly_labelled(nodes, None, None), names)
    assert accuracy(result, rest) > accuracy(by_names, rest) - 0.02
    assert result.class_table()["nodes"][0] < 80


@given(st.lists(st.text("abc É", max_size=30), min_size=1, max_size=12))
@pytest.mark.parametrize("kind", ["words", "letters"])
def test_term_weights_equal_scikit_learns(kind, texts):
    texts, vocabulary = [*texts, "abc", "abc"], None
    options = {"analyzer": "char_wb", "ngram_range": (3, 4)} if kind == "letters" else {}
    reference = TfidfVectorizer(sublinear_tf=True, min_df=2, **options).fit(texts)
    for some in (texts, texts[1:3]):  # The second call reuses what the first fitted.
        ours, vocabulary = term_weights(some, kind, 10_000, vocabulary)
        theirs = reference.transform(some)
        assert np.allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_repeated_rows_do_not_inflate_the_cross_validated_accuracy(label):
    nodes = tables(600, noise=0.8)[0]
    copies = pd.concat([nodes[:120].assign(id=nodes["id"][:120] + x) for x in ("", "a", "b", "c")])
    result = label(partly_labelled(pd.concat([copies, nodes[120:]]), None, copies))
    assert result.cross_validation()["cv_accuracy"] < accuracy(result, nodes) + 0.1 < 0.8
    assert gl.evaluate(result, nodes).calibration_error < 0.1


def test_the_summary_says_what_is_unchecked_and_what_links_were_worth(cli):
    nodes, edges = tables(150)
    nodes.assign(shop=nodes.index // 50).to_csv("nodes.csv")
    edges.to_csv("edges.csv", index=False)
    nodes.query("label == 'Cooking'")[:30].to_csv("one.csv")
    files = ["nodes.csv", "edges.csv", "--label", "none", "--classes", ",".join(CLASSES)]
    options = ["--link-by", "shop", "--llm", "none", "--encoder", "fast", "--labels", "one.csv"]
    lines = dict(
        line.split(None, 1)
        for line in cli("label", *files, *options).out.splitlines()[-11:]
        if line.strip()
    )
    assert lines["Accuracy"].startswith("not estimated")
    assert lines["Confidence"].startswith("unchecked")
    assert lines["Links"].startswith("edges")
    assert "shared shop" in lines["Links"]
