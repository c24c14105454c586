"""A run on disk."""

import csv
import json
import os
import re
from dataclasses import asdict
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
    assert (loaded.usage, loaded.record) == (result.usage, result.record)
    for part in ("model", "evidence", "encoding"):
        np.testing.assert_equal(asdict(getattr(loaded, part)), asdict(getattr(result, part)))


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


@pytest.mark.parametrize(("step", "nodes"), [("numpy.savez", 90), ("pathlib.Path.rmdir", 30)])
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


@pytest.mark.parametrize("name", ["labels.csv", "classes.csv", "corrections.json"])
@pytest.mark.parametrize("midway", [False, True])
def test_a_file_that_another_program_has_locked_gets_one_line(
    result, cli, monkeypatch, name, midway
):
    """Windows refuses to rename a file, or to rename onto it, while Excel has it open."""
    rename = os.replace

    def locked(source, target):
        if Path(target) == Path("run", name) and not (midway and source == target):
            raise PermissionError(13, "The file is being used by another process", str(target))
        rename(source, target)

    result.refit({"n5": "Cooking"}).save("run")
    Path("more.csv").write_text("id,label\nn6,Cooking")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", locked)
        for _ in range(2):
            ran = cli("refit", "run", "--labels", "more.csv")
            assert ran.status == 1
            assert re.search(f"^Error: .*{name}.*close any program.*\n$", ran.err, re.MULTILINE)
        assert midway or gl.load("run").to_frame()["label"][5] == "Cooking"
    assert cli("refit", "run", "--labels", "more.csv").status == 0
    assert pd.read_csv("run/labels.csv")["label"][6] == "Cooking"


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_private_files_stay_private_and_new_ones_are_as_private(result, cli, mode):
    result.save("run")
    Path("run/labels.csv").write_text("id,label\nn6,Cooking")
    for file in Path("run").iterdir():
        file.chmod(mode)
    assert cli("refit", "run", "--labels", "run/labels.csv").status == 0
    result.save("run")
    modes = {file.name: file.stat().st_mode & 0o777 for file in Path("run").glob("[!.]*")}
    assert (len(modes), set(modes.values())) == (8, {mode})


@pytest.mark.parametrize("name", ["run.json", "corrections.json", "model.npz", "graph.npz"])
def test_a_newer_format_is_refused(result, name):
    result.refit({"n5": "Cooking"}).save("run")
    file = Path("run", name)
    if file.suffix == ".json":
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 3}))
    else:
        np.savez(file, **dict(np.load(file)) | {"format_version": 3})
    with pytest.raises(gl.InputError, match="newer graphlabel"):
        gl.load("run")


@pytest.mark.parametrize("name", ["model.npz", "graph.npz"])
def test_any_missing_or_wrong_array_gets_one_line(result, name):
    result.save("run")
    arrays = dict(np.load(file := Path("run", name)))
    for key, array in arrays.items():
        rest = {other: x for other, x in arrays.items() if other != key}
        for damaged in (rest, rest | {key: np.append(array, 1)}):
            np.savez(file, **damaged)
            with pytest.raises(gl.InputError, match=f"{name} cannot be read"):
                gl.load("run")


@pytest.mark.parametrize("name", ["model.npz", "graph.npz"])
def test_a_missing_file_gets_one_line(result, name):
    result.save("run")
    Path("run", name).unlink()
    with pytest.raises(gl.InputError, match=f"{name} cannot be read"):
        gl.load("run")


@pytest.mark.parametrize("key", ["files", "digests", "settings"])
def test_a_damaged_record_gets_one_line_before_a_save(result, key):
    result.save("run")
    Path("run/run.json").write_text(
        json.dumps(json.loads(Path("run/run.json").read_text()) | {key: 5})
    )
    with pytest.raises(gl.InputError, match="cannot be read"):
        result.save("run")


@pytest.mark.parametrize("wrong", [float("nan"), [1], "gone"])
@pytest.mark.parametrize("key", ["method", "seed", "min_confidence", "columns", "auto"])
def test_a_wrong_value_in_the_record_gets_one_line(result, key, wrong):
    result.save("run")
    record = json.loads(Path("run/run.json").read_text())
    record["settings"][key] = wrong
    Path("run/run.json").write_text(json.dumps(record))
    with pytest.raises(gl.InputError, match="cannot be read"):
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
