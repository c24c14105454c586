"""A run in other tools' files and objects."""

import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import torch
from samples import CLASSES, WordLLM, graph_and_truth, tables
from torch_geometric.data import Data

import graphlabel as gl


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


@pytest.mark.parametrize("name", ["note", "source", "confidence", "label"])
def test_a_users_networkx_attributes_are_never_changed(result, name):
    own = nx.Graph([("n2", "n1")])
    own.nodes["n1"][name] = "mine"
    for run in (result, result.refit({"n1": "Astronomy"})):
        assert run.to_networkx(own) is own
        assert dict(own.nodes(data=name)) == {"n1": "mine", "n2": None}
    assert own.nodes["n1"]["best_guess"] == "Astronomy"
    assert own.nodes["n1"]["graphlabel_source" if name == "source" else "source"] == "given"


def test_a_value_that_the_user_sets_after_us_is_theirs(result):
    own = result.to_networkx()
    own.nodes["n1"].update(note="mine", graphlabel_note="also mine", confidence=7)
    before = dict(own.nodes["n1"])
    assert result.to_networkx(own).nodes["n1"].items() >= before.items()


def test_an_edited_export_and_a_recording_are_never_replaced(label, result):
    result.export("a.parquet")
    pd.read_parquet("a.parquet").replace("Cooking", "Food").to_parquet("a.parquet")
    result.export("a.graphml")
    Path("a.graphml").write_text(Path("a.graphml").read_text().replace("Cooking", "Food"))
    label(graph_and_truth()[0], CLASSES, llm=WordLLM(), budget=9).export("answers.parquet")
    replayed = label(graph_and_truth()[0], CLASSES, llm="recorded:answers.parquet")
    for name in ("a.parquet", "a.graphml", "answers.parquet"):
        with pytest.raises(gl.InputError, match="would be overwritten"):
            replayed.export(name)
    with pytest.raises(gl.InputError, match="cannot be written"):
        result.export("a.parquet/b.json")


def test_the_labels_that_a_networkx_graph_gave_are_completed(label):
    nodes = tables()[0]
    own = nx.Graph()
    own.add_nodes_from((row.id, {"text": row.text}) for row in nodes.itertuples())
    nx.set_node_attributes(own, dict(nodes[["id", "label"]][:6].to_numpy()), "label")
    result = label(gl.Graph.from_networkx(own))
    assert [x for _, x in result.to_networkx(own).nodes(data="label")] == list(
        result.to_frame().label
    )


def test_a_users_pyg_attributes_are_never_changed(result):
    data = result.to_pyg(result.to_pyg(Data(x=torch.ones(90, 1), class_names=["mine"])))
    assert (data.class_names, data.graphlabel_class_names[0]) == (["mine"], "Astronomy")
    assert "graphlabel_pred" not in data


def test_an_export_replaces_only_an_earlier_export(label, result):
    nodes = tables()[0][["id", "text"]]
    nodes.to_parquet("nodes.parquet")
    nodes.to_json("nodes.json", orient="records")
    nx.write_graphml(nx.Graph([("a", "b")]), "nodes.graphml")
    Path("link.json").symlink_to("run/run.json")
    for name in (
        "nodes.parquet",
        "nodes.json",
        "nodes.graphml",
        "link.json",
        "run/RUN.json",
        "run/corrections.json",
    ):
        with pytest.raises(gl.InputError, match="would be overwritten"):
            result.export(name)
    assert pd.read_parquet("nodes.parquet").equals(nodes)
    for name in ("a.parquet", "a.json", "a.graphml"):
        result.export(name)
        Path(name).chmod(0o600)
        result.export(name)
        assert Path(name).stat().st_mode & 0o777 == 0o600
    label(gl.read_graph("nodes.parquet", "a.graphml", labels="a.parquet")).save("from-exports")
    for name in ("a.parquet", "a.graphml"):
        with pytest.raises(gl.InputError, match="would be overwritten"):
            gl.load("from-exports").export(name)
