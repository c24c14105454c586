"""Corrections, the audit and the exports, through Python and the commands."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from samples import CLASSES, CODES, QUICK, WordLLM, graph_and_truth, tables
from torch_geometric.data import Data

import graphlabel as gl
from graphlabel.api.review import Review


def decide(*decisions):
    Path("run/corrections.json").write_text(
        json.dumps({"format_version": 1, "decisions": decisions})
    )


def test_a_refit_learns_from_a_few_corrections_and_asks_nothing(label):
    graph, truth = graph_and_truth(count=600)
    truth, llm = truth.assign(label=truth["label"].map(CODES)), WordLLM(lambda _: "xa")
    result = label(graph, CODES.values(), llm=llm, budget=5)
    better = result.refit(truth.set_index("id")["label"][result.review_queue(15)])
    assert gl.evaluate(result, truth).accuracy < 0.7 < 0.9 < gl.evaluate(better, truth).accuracy
    assert len(llm.prompts) == better.usage.llm_calls == 5


@pytest.mark.parametrize("method", ["auto", "lano"])
def test_decisions_survive_later_runs_and_can_all_be_undone(label, cli, method):
    nodes, edges = tables(150)
    graph = gl.Graph.from_pandas(
        nodes, edges, label="none", labels=nodes[:30].query("label != 'Football'")
    )
    result = label(
        graph, num_classes=3, method=method, method_settings=QUICK[method], llm=WordLLM(), budget=9
    )
    result.save("run")
    original = Path("run/labels.csv").read_bytes()
    decide(
        {"rename": result.classes[2].name, "to": "Sport"},
        {"node": "n33", "label": "Cooking", "text": "edited since"},
        {"node": "n36", "label": "Of another graph", "text": "another"},
        {"node": "gone", "label": "Cooking", "text": "0"},
        {"rename": "Cooking", "to": "Food"},
    )
    for again in (lambda: cli("refit", "run"), lambda: result.save("run")):
        again()
        saved = gl.load("run")
        frame, expected = (
            saved.to_frame(),
            nodes["label"].replace({"Football": "Sport", "Cooking": "Food"}),
        )
        assert [item.name for item in saved.classes] == ["Astronomy", "Food", "Sport"]
        assert frame.loc[33, ["label", "source"]].tolist() == ["Food", "given"]
        assert np.mean(frame["label"] == expected) > 0.9
        new = saved.predict(
            gl.Graph.from_pandas(pd.DataFrame({"text": ["oven flour"]})), encoder=result.encoder
        )
        assert new.to_frame()["label"][0] == "Food"
    decide()
    assert cli("refit", "run").status == 0
    assert Path("run/labels.csv").read_bytes() == original


def test_corrections_from_every_source_add_up(label, cli):
    label(graph_and_truth()[0], CLASSES).save("run")
    gl.load("run").refit({"n0": "Cooking"}).save("run")
    Review(Path("run")).act("rename", {"name": "Cooking", "to": "Food"})
    Review(Path("run")).act("decide", {"node": "n3", "label": "Mistyped"})
    Review(Path("run")).act("decide", {"node": "n3", "label": "Food"})
    gl.load("run").refit({"n6": "Cooking"}).refit({"n9": "food"}).save("run").save("run")
    edited = pd.read_csv("run/labels.csv")
    edited.loc[2, "label"] = "Food"
    edited.to_csv("run/labels.csv", index=False)
    assert cli("refit", "run", "--labels", "run/labels.csv").status == 0
    given = gl.load("run").to_frame().query("source == 'given'")
    assert dict(given[["id", "label"]].to_numpy()) == {f"n{i}": "Food" for i in (0, 2, 3, 6, 9)}
    assert (len(gl.load("run").classes), len(gl.load("run").settings["corrections"])) == (3, 7)


def test_a_discovered_class_is_known_by_its_nodes_in_a_later_run(label):
    nodes, edges = tables(150, noise=0)

    def discover(features):
        graph = gl.Graph.from_pandas(nodes[["id"]], edges, features=features)
        return label(graph, num_classes=3, encoder=None)

    features = np.eye(3)[nodes.index % 3] + np.random.default_rng(0).normal(0, 0.05, (150, 3))
    first = discover(features).save("run").to_frame()["label"]
    for name, true in zip(first[:3], CLASSES, strict=True):
        Review(Path("run")).act("rename", {"name": name, "to": true})
    later = [discover(np.roll(features, shift, 1) * shift) for shift in (1, 2, 3)]
    assert any(not result.to_frame()["label"].equals(first) for result in later)
    for result in later:
        assert np.mean(result.save("run").to_frame()["label"] == nodes["label"]) > 0.95


def test_renaming_keeps_another_methods_labels_and_a_refit_keeps_the_audit(label, cli):
    graph = graph_and_truth(given=6, noise=0.8)[0]
    result = label(graph, method="propagation").save("run")
    review = Review(Path("run"))
    review.act("rename", {"name": "Cooking", "to": "Food"})
    expected = result.to_frame()["label"].replace("Cooking", "Food")
    assert gl.load("run").to_frame()["label"].equals(expected)
    for node in result.audit_sample(8):
        review.act("decide", {"node": node, "label": expected[int(node[1:])]})
    review.act("refit", {})
    assert gl.load("run").settings["method"] == "auto"
    assert "Accuracy   100.0%" in cli("audit", "run").out


@pytest.mark.parametrize("given", [11, 12])
def test_review_goes_on_to_the_last_node(label, given):
    label(graph_and_truth(given=given, count=12, noise=0)[0]).save("run")
    state = Review(Path("run")).act("decide", {"node": "n11", "label": "Football"})["review"]
    assert state["queue"] == state["sample"] == []


def test_classes_are_merged_and_dismissed(label):
    result = label(graph_and_truth(given=6)[0], [*CLASSES, "Law"], llm=WordLLM(), budget=20)
    result.save("run")
    decide({"rename": "Football", "to": "cooking"}, {"dismiss": "Law"})
    table = result.save("run").class_table()
    assert table[["name", "given"]].to_numpy().tolist() == [["Astronomy", 2], ["cooking", 4]]
    assert table["nodes"].tolist() == pytest.approx([30, 60], abs=4)


@pytest.mark.parametrize("text", ["Mine", '{"format_version": 1, "decisions": [{"node": "a"}]}'])
def test_corrections_that_cannot_be_read_are_never_overwritten(label, text):
    Path("run").mkdir()
    Path("run/corrections.json").write_text(text)
    with pytest.raises(gl.InputError, match="mend it"):
        label(graph_and_truth()[0], CLASSES).save("run")


def test_audits_cover_the_accuracy_and_their_thresholds_hold(label):
    graph, truth = graph_and_truth(given=60, count=3000, noise=0.6, homophily=0)
    result, labels = label(graph), dict(truth.to_numpy())
    frame, audits = result.to_frame()[60:], []
    right = frame["label"] == truth["label"][60:]
    for seed in range(1000):
        again = replace(result, settings=result.settings | {"seed": seed})
        audits.append(again.audit({node: labels[node] for node in again.audit_sample(150)}, 0.8))
    assert np.mean([x.interval[0] <= right.mean() <= x.interval[1] for x in audits]) >= 0.93
    assert max(x.interval[1] - x.interval[0] for x in audits) < 0.17
    held = [right[frame["confidence"] >= x.threshold].mean() >= 0.8 for x in audits if x.threshold]
    assert len(held) > 500
    assert np.mean(held) >= 0.95
    assert result.audit(dict(truth[60:70].to_numpy())).checked <= 1


@pytest.fixture
def result(label):
    nodes, edges = tables()
    nodes.loc[0, "text"] += " <b>&\x0c=1"
    graph = gl.Graph.from_pandas(nodes, edges, label="none")
    return label(graph, ["Astronomy", "Cooking", "<i>Football"]).save("run")


def test_parquet_and_graphml(cli, result):
    assert cli("export", "run", "a.parquet").status == cli("export", "run", "a.graphml").status == 0
    assert pd.read_parquet("a.parquet").equals(result.to_frame())
    graph = nx.read_graphml("a.graphml")
    assert [name for _, name in graph.nodes(data="class")] == result.to_frame()["label"].tolist()
    assert graph.number_of_edges() == result.graph.edge_count
    assert "<b>&" in graph.nodes["n0"]["label"]
    assert (
        cli("export", "run", "run/run.json").status == cli("export", "run", "no/a.json").status == 2
    )


def test_labels_go_back_onto_networkx_and_pyg(result):
    own = nx.Graph([("n2", "n1")])
    assert dict(result.to_networkx(own).nodes(data="label")) == {
        "n2": "<i>Football",
        "n1": "Cooking",
    }
    for data in (result.to_pyg(Data(x=torch.ones(90, 1))), result.to_pyg()):
        assert [data.class_names[index] for index in data.pred] == result.to_frame()[
            "label"
        ].tolist()
    assert data.num_edges == 2 * result.graph.edge_count
    assert "&lt;i&gt;Football" in result._repr_html_()


@pytest.mark.parametrize("kind", ["JSON", "JSON-MIN", "CSV"])
def test_label_studios_corrections_read_back(cli, result, kind):
    result.export("tasks.json")
    tasks = json.loads(Path("tasks.json").read_text())
    answer = tasks[1]["predictions"][0]["result"]
    assert answer[0]["value"]["choices"] == ["Cooking"]
    tasks[0]["annotations"] = [{"result": tasks[0]["predictions"][0]["result"]}, {"result": answer}]
    tasks[2]["annotations"] = [{"result": answer, "was_cancelled": True}]
    brief = [tasks[0]["data"] | {"id": 1, "label": "Cooking", "annotation_id": 7}]
    if kind == "CSV":
        pd.DataFrame(brief).to_csv(file := "export.csv", index=False)
    else:
        whole = [task | {"id": number} for number, task in enumerate(tasks, 1)]
        Path(file := "export.json").write_text(json.dumps(whole if kind == "JSON" else brief))
    assert cli("refit", "run", "--labels", file).status == 0
    given = gl.load("run").to_frame().query("source == 'given'")
    assert given[["id", "label"]].to_numpy().tolist() == [["n0", "Cooking"]]
