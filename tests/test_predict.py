"""Run new nodes from a saved run. All LLMs here are simulated."""

import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, QUICK, WordEncoder, WordLLM, tables
from scipy import sparse

import graphlabel as gl
from graphlabel.methods.baselines.incontext.prompting import Prompted
from graphlabel.methods.registry import METHODS

NODES, EDGES = tables(400, noise=0.4)
OLD, NEW = NODES[:320], NODES[320:][["id", "text"]]
TOUCHING = EDGES.isin(set(NEW["id"])).any(axis=1)
SOME = ["auto", "lano", "askgnn", "gcn", "llm-gnn", "propagation", "graphsaint", "oodgat", "orca"]


def old_graph(labels=30, **options):
    return gl.Graph.from_pandas(OLD, EDGES[~TOUCHING], label="none", labels=OLD[:labels], **options)


@pytest.fixture
def predict():
    def run(result, graph=None, **options):
        result.save("run")
        shutil.move("run", "moved")
        graph = graph or gl.Graph.from_pandas(NEW, EDGES[TOUCHING])
        options = {"encoder": None if graph.features is not None else WordEncoder()} | options
        found = gl.load("moved").predict(graph, cache_dir="empty", **options)
        shutil.rmtree("moved")
        return found

    return run


@pytest.mark.parametrize("method", SOME)
def test_a_moved_run_labels_new_nodes_and_repeats_its_own(label, predict, method):
    fit = partial(label, method=method, method_settings=QUICK[method], llm=WordLLM(), budget=12)
    result, graph = fit(old_graph()), old_graph(labels=0)
    new = predict(result)
    assert (new.ids, new.usage.llm_calls) == (NEW["id"].tolist(), 0)
    assert gl.evaluate(new, NODES).accuracy > gl.evaluate(result, NODES).accuracy - 0.1
    assert np.allclose(predict(result, graph).probabilities, result.probabilities, atol=0.002)
    cited = new.to_frame()["supported_by"].str.split("; ").explode().dropna()
    assert set() < set(cited) <= set(OLD["id"][:30])


@pytest.mark.parametrize("method", ["auto", "openima"])
def test_counts_and_discovered_classes_carry_over(label, predict, method):
    counts = NODES["text"].str.get_dummies(" ").to_numpy()
    known = OLD[:60][lambda frame: frame["label"] != "Football"]
    graph = gl.Graph.from_pandas(
        OLD[["id"]], EDGES[~TOUCHING], labels=known, features=sparse.csr_array(counts[:320])
    )
    result = label(graph, num_classes=3, encoder=None, method=method, method_settings=QUICK[method])
    assert np.allclose(predict(result, graph).probabilities, result.probabilities, atol=0.002)
    new = predict(result, gl.Graph.from_pandas(NEW[["id"]], EDGES[TOUCHING], features=counts[320:]))
    assert np.mean(new.to_frame()["new_class"] == (NODES["label"][320:] == "Football").array) > 0.8


def test_a_node_without_text_follows_its_edges_or_its_group_to_saved_nodes(label, predict):
    nodes = OLD.assign(author=OLD["id"])
    result = label(gl.Graph.from_pandas(nodes, EDGES[~TOUCHING], link_by="author", text="text"))
    new = pd.DataFrame({"id": list("abc"), "text": ["", "", "star"], "author": ["", "n2; n5", ""]})
    edges = pd.DataFrame({"source": ["a", "a"], "target": ["n1", "n4"]})
    graph = gl.Graph.from_pandas(new, edges, link_by="author")
    assert predict(result, graph).to_frame()["label"].tolist() == [
        "Cooking",
        "Football",
        "Astronomy",
    ]
    with pytest.raises(gl.InputError, match="same ids"):
        label(graph, CLASSES)


def test_it_warns_only_when_new_nodes_fit_no_class(label, predict, caplog):
    result = label(old_graph())
    predict(result)
    assert "fit no class" not in caplog.text
    odd = NEW.assign(text=NEW["text"].where(NEW.index % 4 > 0, "violin cello sonata"))
    frame = predict(result, gl.Graph.from_pandas(odd)).to_frame()
    assert "fit no class" in caplog.text
    assert (frame["note"][::4] == "fits no class").all()
    assert frame["confidence"][::4].max() < 0.7


def test_a_saved_id_with_other_text_loses_its_label_aloud(label, predict, caplog):
    graph = gl.Graph.from_pandas(pd.DataFrame({"id": ["n0"], "text": ["oven flour"]}))
    assert predict(label(old_graph()), graph).to_frame()["source"][0] == "inferred"
    assert "ids of their own" in caplog.text


def test_an_llm_is_asked_only_if_named_and_about_the_least_certain(label, predict):
    result, llm = label(old_graph()), WordLLM()
    before, after = predict(result).to_frame(), predict(result, llm=llm, budget=5).to_frame()
    assert set(after.dropna(subset="llm_answer").index) == set(
        before["confidence"].nsmallest(5).index
    )
    assert predict(result, llm=llm, budget=5, dry_run=True).questions == len(llm.prompts) == 5


def test_what_cannot_be_predicted_is_refused(label, predict):
    class Other(WordEncoder):
        def encode(self, texts):
            return -super().encode(texts)

    result = label(old_graph())
    for cause, call in {
        "not the one": lambda: predict(result, encoder=Other()),
        "pass it as encoder": lambda: predict(result, encoder=None),
        "leave out --features": lambda: result.predict(
            gl.Graph.from_pandas(NEW, features=np.eye(80))
        ),
        "no class for": lambda: result.predict(
            gl.Graph.from_pandas(NEW.assign(label="Law"), label="label")
        ),
        "learns no model": lambda: label(old_graph(), method="zero-shot").predict(old_graph()),
        "would replace the run": lambda: result.save("own").predict(old_graph()).save("own"),
        "itself a prediction": lambda: predict(result).predict(old_graph()),
    }.items():
        shutil.rmtree("moved", ignore_errors=True)
        with pytest.raises(gl.InputError, match=cause):
            call()
    assert all(x.model_type or isinstance(x, Prompted) for x in METHODS.values())


def test_an_answer_about_a_new_node_stands(label, predict):
    result = predict(label(old_graph()), llm=WordLLM(lambda _: "Cooking"), budget=80)
    frame = result.to_frame()
    assert set(frame["label"]) == {"Cooking"}
    disputed = frame["note"] == "disputed answer"
    assert set(NODES["label"][320:][disputed.array]) == {"Astronomy", "Football"}
    assert frame["confidence"][disputed].max() < frame["confidence"][~disputed].median()


def test_a_run_in_which_no_word_repeats_still_predicts(label, predict):
    nodes = pd.DataFrame({"id": list("abcd"), "text": ["star", "orbit", "oven", "flour"]})
    known = nodes.assign(label=["Astronomy", "Astronomy", "Cooking", "Cooking"])
    result = label(gl.Graph.from_pandas(known))
    new = gl.Graph.from_pandas(pd.DataFrame({"id": ["e"], "text": ["oven flour"]}))
    assert predict(result, new).to_frame()["label"][0] == "Cooking"
