"""Users get their own table back: kept columns, spreadsheets, frames, and the audit's sample."""

import csv
import datetime
import uuid
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CLASSES, WordEncoder, WordLLM, tables

import graphlabel as gl

TYPED = [" crème ", "烹饪", "007", "1e5", "3.10", "-3,5", "NA", 'a "b",\nc', "<r>&</r>", "=1+1"]
NODES = tables(30)[0]
read_excel = partial(pd.read_excel, engine="openpyxl")


def rows_of(file):
    with open(file, encoding="utf-8-sig", newline="") as opened:
        return list(csv.DictReader(opened))


@pytest.fixture
def kept(cli):
    own = NODES.assign(label=NODES["label"][:6], **{"=mine": TYPED * 3}, source="shop", answer="x")
    own.to_csv("nodes.csv", index=False)
    options = "--llm", "none", "--encoder", "fast", "--keep", "all"
    assert cli("label", "nodes.csv", *options).status == 0
    return own


def test_kept_columns_stay_as_typed_in_every_table(cli, kept):
    assert cli("export", "run", "labels.csv").status == cli("export", "run", "a.xlsx").status == 0
    for file in ("run/labels.csv", "labels.csv"):
        rows = rows_of(file)
        assert Path(file).read_bytes().startswith("\ufeffid,label,".encode())
        assert list(rows[0])[-5:] == ["text", "input_label", "'=mine", "input_source", "answer"]
        assert [row["'=mine"] for row in rows[:10]] == [*TYPED[:-1], "'=1+1"]
    cells = list(openpyxl.load_workbook("a.xlsx").active.columns)[-3]
    assert [(x.value, x.data_type) for x in cells[:11]] == [(x, "s") for x in ["=mine", *TYPED]]
    assert gl.load("run").to_frame()["=mine"].tolist() == TYPED * 3


def test_kept_columns_outlast_a_refit_and_confuse_no_reader(cli, kept):
    for name in ("a.csv", "a.xlsx"):
        assert cli("export", "run", name).status == 0
    edited = read_excel("a.xlsx", dtype=str)
    edited.loc[9, "label"] = "Football"
    edited.to_excel("a.xlsx", index=False, engine="openpyxl")
    assert cli("refit", "run", "--labels", "a.xlsx").status == 0
    assert (cli("export", "run", "a.csv").status, cli("export", "run", "a.xlsx").status) == (0, 2)
    row = rows_of("a.csv")[9]
    assert (row["label"], row["source"], row["input_source"]) == ("Football", "given", "shop")
    assert gl.evaluate("run", NODES).accuracy > 0.7


@pytest.mark.parametrize(
    "name", ["true_label", "annotations", "annotation_id", "target", "node_id"]
)
def test_no_kept_column_changes_how_our_table_is_read(label, name):
    own = NODES.assign(label=NODES["label"][:6], annotator=1, **{name: NODES["label"][::-1].array})
    result = label(own, keep="all", text="text").save("run")
    assert gl.evaluate("run", NODES) == gl.evaluate(result, NODES)


@pytest.mark.parametrize(
    "cells",
    [
        pd.cut(range(30), 3),
        pd.Categorical([1, "a"] * 15),
        pd.arrays.SparseArray([0, 1] * 15),
        np.full(30, 0.1, "f"),
        np.full(30, 1j),
        pd.date_range("2020", periods=30, tz="UTC"),
    ],
)
def test_a_kept_column_of_any_type_is_saved_and_exported(label, cells):
    result = label(NODES.assign(mine=cells), keep=pd.Index(["mine"])).save("run")
    for suffix in ("parquet", "xlsx"):
        gl.load("run").export(f"a.{suffix}")
    assert rows_of("run/labels.csv")[0]["mine"] == str(result.to_frame()["mine"][0])


def test_a_run_with_kept_columns_is_still_a_recording(label):
    own = NODES.drop(columns="label").assign(answer="x", model=list("ab") * 15)
    first = label(own, CLASSES, llm=WordLLM(), budget=5, keep="all").save("run")
    again = label(own, CLASSES, llm="recorded:run/labels.csv")
    assert again.to_frame()["llm_answer"].equals(first.to_frame()["llm_answer"])


def test_predict_keeps_its_own_columns_and_a_wrong_name_is_refused(cli, kept):
    NODES[["text"]].assign(price="1.50")[:3].to_csv("new.csv", index=False)
    assert cli("predict", "run", "new.csv", "--keep", "PRICE").status == 0
    assert [(x["id"], x["price"]) for x in rows_of("predicted/labels.csv")] == [
        (x, "1.50") for x in "012"
    ]
    ran = cli("predict", "run", "new.csv", "--keep", "text,cost")
    assert (ran.status, "no cost column" in ran.err) == (2, True)


def test_nothing_of_the_users_table_is_saved_unless_it_is_kept(label):
    result = label(gl.Graph.from_pandas(NODES.assign(secret=1)), CLASSES).save("run")
    assert result.graph.table is gl.load("run").graph.table is None
    assert Path("run/labels.csv").read_bytes().startswith(b"id,")


CELLS = st.sampled_from([None, 1, 2**70, 0.123456789, "é", [1, "a"], {"a": 1}, True, b"x"])


@given(st.lists(CELLS, min_size=3, max_size=3))
def test_a_kept_column_of_any_objects_is_saved_and_exported(label, tmp_path_factory, cells):
    own, folder = (
        NODES[:3].assign(mine=pd.Series(cells, dtype=object)),
        tmp_path_factory.mktemp("a"),
    )
    result = label(own, keep="mine").save(folder)
    assert result.to_frame()["mine"].tolist() == cells
    assert gl.load(folder).to_text_frame().equals(result.to_text_frame())
    for suffix in ("parquet", "xlsx"):
        result.export(folder / f"a.{suffix}")
    assert pd.read_parquet(folder / "a.parquet")["mine"].isna().tolist() == [
        x is None for x in cells
    ]


IDS = {
    "int": np.arange(30)[::-1] * 7,
    "float": np.arange(30.0),
    "nullable": pd.array(range(30), "Int32"),
    "padded": [f" {i}" for i in range(30)],
    "times": pd.date_range("2020", periods=30),
    "dates": [datetime.date(2020, 1, i + 1) for i in range(30)],
    "uuid": [uuid.UUID(int=i) for i in range(30)],
}


@pytest.mark.parametrize("kind", IDS)
def test_ids_come_back_in_their_type_so_that_a_merge_works(label, kind):
    own = NODES.assign(id=IDS[kind], label=NODES["label"][:6])
    result = label(own)
    runs = [result, result.predict(own), result.refit({own["id"][9]: "Cooking"})]
    if kind != "uuid":
        result.save("run")
        runs.append(gl.load("run"))
    for run in runs:
        assert run.to_frame()["id"].equals(own["id"])
        assert len(own.merge(run.to_frame(), on="id")) == 30


@pytest.mark.parametrize(
    "wrap", [list, np.array, iter, pd.Series, lambda x: pd.DataFrame({"a": x})]
)
def test_texts_are_labelled_and_predicted_by_their_positions(label, wrap, caplog):
    texts, truth = NODES["text"].tolist(), NODES["label"].tolist()
    result = label(wrap(texts), CLASSES, llm=WordLLM(), budget=9)
    new = result.predict(wrap(texts[4:10])).to_frame()
    assert (new["id"].tolist(), new["label"].tolist()) == (list(range(6)), truth[4:10])
    assert "saved node's id" not in caplog.text


def test_a_frame_is_read_by_the_columns_named_and_by_its_index(label):
    own = NODES.set_axis(["ref", "a", "b"], axis=1).assign(text="star").set_index("ref")
    result = label(own[:20], text="a", label="b")
    new = result.predict(own[20:])
    assert dict(zip(new.ids, new.graph.texts, strict=True)) == own["a"][20:].to_dict()
    for wrong, cause in [("nodes.csv", "read_graph"), ([1, 2], "list of texts")]:
        with pytest.raises(gl.InputError, match=cause):
            label(wrong, CLASSES)
    with pytest.raises(gl.InputError, match="pass text to the call that makes it"):
        label(result.graph, text="a")


@pytest.fixture
def audited(label):
    graph = gl.Graph.from_pandas(tables(90, noise=0.7)[0], label="none")
    return label(graph, ["Astronomy", "Cooking", "Football"], encoder=WordEncoder()).save("run")


def fill(file, answers):
    read, write = (pd.read_csv, "to_csv") if file.endswith("csv") else (read_excel, "to_excel")
    sample = read(file, dtype=str)
    sample["true_label"] = answers(sample)
    getattr(sample.sort_values("text"), write)(file, index=False)
    return sample


@pytest.mark.parametrize("file", ["audit.csv", "audit.xlsx"])
def test_an_audit_by_spreadsheet_equals_one_in_python(cli, audited, file):
    truth = tables(90)[0].set_index("id")["label"]
    assert cli("audit", "run", "--sample", file, "--count", 40).status == 0
    assert "not filled in" in cli("audit", "run", "--labels", file).err
    sample = fill(file, lambda x: x["id"].map(truth).mask(lambda t: t == x["best_guess"], " OK"))
    expected = audited.audit(truth[audited.audit_sample(40)].to_dict())
    assert 0 < expected.accuracy < 1
    assert audited.audit(file) == expected
    first, again, later = (cli("audit", "run", *more) for more in [("--labels", file)] * 2 + [()])
    assert first.out == again.out == later.out
    assert len(gl.load("run").log.entries) == 40
    assert cli("audit", "run", "--sample", file).status == 2
    assert cli("refit", "run").status == 0
    assert "not a sample of this run" in cli("audit", "run", "--labels", file).err
    refitted = audited.refit(file).to_frame().set_index("id")["label"]
    assert refitted[sample["id"]].tolist() == truth[sample["id"]].tolist()


def test_a_gap_or_a_slip_in_an_audit_is_told(cli, audited, caplog):
    audited.export_audit("audit.csv", 5)
    fill("audit.csv", lambda _: ["ok", "new: Music", "", "ok", "ok"])
    found = audited.audit("audit.csv")
    assert (found.checked, found.accuracy) == (2, 0.5)
    assert "2 checked node(s) do not count yet" in caplog.text
    assert cli("audit", "run", "--labels", "audit.csv").out == cli("audit", "run").out
    sample = fill("audit.csv", lambda _: "Cookign")
    for call in (audited.audit, audited.refit):
        for checked in ("audit.csv", sample):
            with pytest.raises(gl.InputError, match="'Cookign', which is no class"):
                call(checked)
