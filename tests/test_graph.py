"""Which columns are read, and how labels, classes and links are put together."""

from pathlib import Path

import pandas as pd
import pytest
from samples import CLASSES, graph_and_truth, tables

import graphlabel as gl

THREE = pd.DataFrame({"id": [1, 2, 12], "text": ["star", "oven", "goal"]})


def test_labels_and_their_copies_never_become_text():
    nodes = tables()[0].rename(columns={"text": "blurb"})
    nodes["topic"] = nodes["label"].str.upper()
    nodes["code"] = nodes["label"].map(dict(zip(CLASSES, ["AS", "CK", "FB"], strict=True)))
    for label in (None, "none"):
        assert gl.Graph.from_pandas(nodes, label=label).texts == nodes["blurb"].tolist()
    for column in ("label", "topic", "code"):
        with pytest.raises(gl.InputError, match="cannot be text"):
            gl.Graph.from_pandas(nodes, text=["blurb", column])


def test_named_columns_override_the_usual_ones():
    nodes = THREE.assign(key=list("abc"), notes=list("xyz"), kind=["A", "", "B"], label="C")
    graph = gl.Graph.from_pandas(nodes, id="KEY", text="notes,text", label="kind")
    assert (graph.ids, graph.texts[0], graph.labels) == (list("abc"), "x\nstar", ["A", "", "B"])


def test_labels_that_differ_in_case_or_spaces_are_one_class(label):
    nodes = tables(6)[0].assign(label=["cooking", " Cooking ", "NA", "None", None, ""])
    result = label(gl.Graph.from_pandas(nodes), ["COOKING.", "ｃooking", "Football"])
    assert [item.name for item in result.classes] == ["cooking", "Football", "NA", "None"]
    assert result.to_frame()["label"][:4].tolist() == ["cooking", "cooking", "NA", "None"]


def test_a_table_of_labels_adds_to_the_column_but_may_not_contradict_it():
    nodes, known = THREE.assign(label=["A", "", ""]), pd.DataFrame({"id": [12.0], "label": ["B"]})
    assert gl.Graph.from_pandas(nodes, labels=known).labels == ["A", "", "B"]
    with pytest.raises(gl.InputError, match="labelled 'A' among the nodes and 'B'"):
        gl.Graph.from_pandas(nodes, labels=known.assign(id=1))


def test_edges_are_undirected_and_count_once_at_their_greatest_weight():
    edges = pd.DataFrame({"from": ["1", "2", "2", "12.0"], "to": [2, 1, 2, 1], "w": [1, 3, 9, 2]})
    weights = gl.Graph.from_pandas(THREE, edges, weight="w").adjacency.toarray()
    assert weights.tolist() == [[0, 3, 2], [3, 0, 0], [2, 0, 0]]
    with pytest.raises(gl.InputError, match="numbers of 0 or more"):
        gl.Graph.from_pandas(THREE, edges.assign(w=-1), weight="w")


def test_a_few_edges_to_unknown_nodes_are_skipped_aloud_and_many_refused(caplog):
    edges = pd.DataFrame({"source": [1, 2, 1], "target": [2, 12, 99]})
    assert gl.Graph.from_pandas(THREE, edges).edge_count == 2
    assert "1 of the 3 rows" in caplog.text
    with pytest.raises(gl.InputError, match="same ids"):
        gl.Graph.from_pandas(THREE, edges + 50)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", "Astronomy: stars, planets\nCooking\n"),
        ("c.txt", "\ufeffClasses\r\n\r\n- Astronomy:  stars, planets \r\n- Cooking"),
        ("c.csv", 'name,description\nAstronomy,"stars, planets"\nCooking,\n'),
        ("c.tsv", "Class\tDefinition\nAstronomy\tstars, planets\nCooking\n"),
    ],
)
def test_class_files(label, name, content):
    Path(name).write_bytes(content.encode())
    classes = label(graph_and_truth()[0], name).classes
    assert [(c.name, c.description) for c in classes] == [
        ("Astronomy", "stars, planets"),
        ("Cooking", ""),
    ]


@pytest.mark.parametrize(
    "spec",
    ["Astronomy, 烹饪", ["Astronomy", "烹饪", "astronomy"], {"Astronomy": "", "烹饪": "food"}],
)
def test_class_lists(label, spec):
    assert [c.name for c in label(graph_and_truth()[0], spec).classes] == ["Astronomy", "烹饪"]
