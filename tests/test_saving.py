"""A run on disk."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, WordLLM, graph_and_truth

import graphlabel as gl


@pytest.fixture
def result(label):
    return label(graph_and_truth(given=3, noise=0.7)[0], llm=WordLLM(), budget=10)


def test_a_saved_run_loads_whole(result):
    result.save("run")
    loaded = gl.load(Path("run").rename("moved"))
    assert loaded.to_frame().equals(result.to_frame())
    assert (loaded.usage, loaded.settings) == (result.usage, result.settings)
    assert all(np.array_equal(loaded.model[name], result.model[name]) for name in result.model)


def test_the_files_hold_what_is_documented(result):
    result.save("run")
    frame, record = pd.read_csv("run/labels.csv"), json.loads(Path("run/run.json").read_text())
    assert list(frame)[:5] == ["id", "label", "confidence", "source", "new_class"]
    assert frame["id"].tolist() == [f"n{index}" for index in range(90)]
    assert set(frame["source"]) == {"given", "llm", "inferred"}
    assert ((frame["source"] == "llm") == (frame["label"] == frame["llm_answer"]))[3:].all()
    assert (record["format_version"], record["llm_calls"]) == (2, 10)
    assert {c["name"]: c["nodes"] for c in record["classes"]} == dict(frame["label"].value_counts())
    assert set(record["seconds"]) == {"encode", "ask", "fit"}


def test_labels_below_the_least_confidence_are_blank(label):
    frame = label(graph_and_truth(noise=0.7)[0], CLASSES, min_confidence=0.8).to_frame()
    assert 0 < frame["label"].isna().sum() < len(frame)
    assert (frame["label"].isna() == (frame["confidence"] < 0.8)).all()


def test_saving_again_keeps_corrections_and_other_files(result):
    result.save("run")
    corrected = Path("run/labels.csv").read_text().replace("Cooking", "Baking")
    Path("run/labels.csv").write_text(corrected)
    Path("run/notes.txt").write_text("mine")
    result.save("run")
    assert [file.read_text() for file in Path("run").glob("labels.edited-*")] == [corrected]
    assert Path("run/notes.txt").read_text() == "mine"
    assert "Baking" not in Path("run/labels.csv").read_text()


def test_a_file_of_the_users_is_never_overwritten(result):
    Path("labels.csv").write_text("mine")
    with pytest.raises(gl.InputError, match="would be overwritten"):
        result.save(".")
    assert Path("labels.csv").read_text() == "mine"


@pytest.mark.parametrize(("step", "nodes"), [("numpy.savez", 90), ("pathlib.Path.replace", 30)])
def test_a_save_cut_short_leaves_one_whole_run(result, label, monkeypatch, step, nodes):
    def fail(*_, **__):
        raise OSError("No space left on device")

    result.save("run")
    smaller = label(graph_and_truth(count=30)[0], CLASSES)
    with monkeypatch.context() as patch:
        patch.setattr(step, fail)
        with pytest.raises(gl.RunError, match="No space"):
            smaller.save("run")
    assert len(gl.load("run").ids) == len(pd.read_csv("run/labels.csv")) == nodes


def test_a_newer_format_is_refused(result):
    result.save("run")
    record = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(record | {"format_version": 3}))
    with pytest.raises(gl.InputError, match="newer graphlabel"):
        gl.load("run")


def test_formulas_stay_text_and_read_back_exactly(label):
    ids = ["=1+1", "+A1", "-A1", "@SUM(A1)", "'=1+1", "-5"]
    nodes = pd.DataFrame({"id": ids, "text": "star", "label": ["=A", "@B"] * 3})
    label(gl.Graph.from_pandas(nodes)).save("run")
    with open("run/labels.csv", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-5"}
    nodes[["id", "text"]].to_csv("nodes.csv", index=False)
    assert gl.read_graph("nodes.csv", labels="run/labels.csv").labels == nodes["label"].tolist()
