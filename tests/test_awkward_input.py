"""Ids, rows and sizes that trip other tools up."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, WordLLM, tables

import graphlabel as gl

IDS = ["NA", "007", "7", "1e5", "100000", "9007199254740993", "9007199254740992", "null", "12"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_ids_stay_as_typed_from_file_to_file(label, suffix):
    nodes = pd.DataFrame({"id": IDS, "text": "star"})
    write = {
        "csv": nodes.to_csv,
        "xlsx": nodes.to_excel,
        "parquet": nodes.to_parquet,
        "jsonl": lambda name: nodes.to_json(name, orient="records", lines=True),
    }
    write[suffix](f"nodes.{suffix}")
    Path("edges.csv").write_text("007,NA\n9007199254740993,12.0\n")
    graph = gl.read_graph(f"nodes.{suffix}", "edges.csv")
    assert np.transpose(graph.adjacency.nonzero()).tolist() == [[0, 1], [1, 0], [5, 8], [8, 5]]
    label(graph, CLASSES).save("run")
    assert pd.read_csv("run/labels.csv", dtype=str, keep_default_na=False)["id"].tolist() == IDS


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        (",a,b\n0,20,21\n1,22,23\n", None),
        ("pair,a,b\n0,20,21\n1,22,23\n", "no source column"),
        ("1,2\nstart,end\n3,4\n", "above what looks like its header"),
        ("1,2\n3,4,x\n5,6,y\n", "above what looks like its header"),
    ],
)
def test_no_edge_is_lost_or_made_up_by_a_guess_at_the_header(edges, cause):
    pd.DataFrame({"id": [*range(30), "start", "end"], "text": "star"}).to_csv("nodes.csv")
    Path("edges.csv").write_text(edges)
    with pytest.raises(gl.InputError, match=cause) if cause else nullcontext():
        assert gl.read_graph("nodes.csv", "edges.csv").adjacency.indices.tolist() == [
            21,
            20,
            23,
            22,
        ]


@pytest.mark.parametrize("ids", [[1.0, 2.0**60], ["1", "1.15292E+18"]])
def test_ids_that_a_spreadsheet_has_rounded_are_refused(ids):
    with pytest.raises(gl.InputError, match="rounded as numbers"):
        gl.Graph.from_pandas(pd.DataFrame({"id": ids, "text": "star"}))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("discover", [False, True])
@pytest.mark.parametrize("texts", [["zzz"], ["zzz"] * 40, ["zzz", *[""] * 40]])
def test_confidence_is_low_where_nothing_tells_the_nodes_apart(label, texts, discover):
    graph = gl.Graph.from_pandas(pd.DataFrame({"text": texts}), pd.DataFrame([[0, 0], [0, 0]]))
    assert label(graph, CLASSES, discover=discover).to_frame()["confidence"].between(0.2, 0.6).all()


@pytest.mark.parametrize("method", ["auto", "lano", "askgnn", "gcn"])
def test_a_lone_zero_vector_is_unsure(label, method):
    nodes = tables(30)[0]
    features = np.eye(3)[nodes.index % 3] * (nodes.index < 29)[:, None]
    graph = gl.Graph.from_pandas(nodes[["id"]], labels=nodes[:9], features=features)
    assert label(graph, method=method, encoder=None).to_frame()["confidence"][29] < 0.5


def test_every_name_is_one_usable_class(label):
    names = ["Stars, planets and comets", "烹饪", "Football", "None"]
    nodes = pd.DataFrame({"text": list("abcdef"), "label": [names[0], " FOOTBALL", "", "", "", ""]})
    replies = iter([f"我认为是{names[1]}。", f'"{names[0].lower()}"', "football", "None"])
    llm, classes = WordLLM(lambda _: next(replies)), dict.fromkeys(names, "a class")
    result = label(gl.Graph.from_pandas(nodes), classes, llm=llm, ask_about=range(2, 6))
    assert sorted(result.answers[2:]) == [0, 1, 2, 3]
    assert len(result.classes) == 4


def test_input_past_a_limit_is_refused_before_any_work(label):
    with open("huge.csv", "wb") as file:
        file.truncate(10**11)
    graph, llm = gl.Graph.from_pandas(pd.DataFrame({"text": ["star"] * 2000})), WordLLM()
    for what, call in {
        "bytes in one file": lambda: gl.read_graph("huge.csv"),
        "classes,": lambda: label(graph, map(str, range(10_001)), llm=llm),
        "with discovery": lambda: label(graph, num_classes=1001, llm=llm),
        "class's name": lambda: label(graph, ["a", "b" * 1001], llm=llm),
        "instructions": lambda: label(graph, CLASSES, instructions="a" * 10**6, llm=llm),
        "in flight": lambda: gl.load_llm("openai:m", concurrency=1001),
    }.items():
        with pytest.raises(gl.InputError, match=f"The limit is .*{what}"):
            call()
    assert not llm.prompts
