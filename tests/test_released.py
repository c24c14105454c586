"""Runs and caches that earlier releases wrote. The LLM behind them was simulated."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from samples import CLASSES, WordEncoder, WordLLM, graph_and_truth, tables

import graphlabel as gl

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_run_opens_whole_and_learns_from_a_correction(release):
    shutil.copytree(RELEASED / release / "run", "run")
    result, written = gl.load("run"), pd.read_csv("run/labels.csv")
    for column in ("id", "label", "confidence", "source", "supported_by"):
        assert result.to_frame()[column].tolist() == written[column].tolist()
    result.refit({"n20": "Cooking"}).save("run")
    frame = gl.load("run").to_frame()
    assert frame.loc[20, ["label", "source"]].tolist() == ["Cooking", "given"]
    assert (frame["source"][written["source"] == "given"] == "given").all()


def test_a_run_with_no_graph_says_so_and_is_replaced_with_care():
    shutil.copytree(RELEASED / "0.1.0/run", "run")
    result = gl.load("run")
    with pytest.raises(gl.InputError, match="saved without its graph"):
        result.predict(graph_and_truth()[0])
    Path("run/report.html").write_text("Mine")
    with pytest.raises(gl.InputError, match="would be overwritten"):
        result.save("run")


def test_a_saved_model_predicts_what_its_release_did():
    shutil.copytree(RELEASED / "0.2.0/run", "run")
    new = pd.read_csv(RELEASED / "0.2.0/predicted.csv")
    graph = gl.Graph.from_pandas(new, text="text", link_by=["shelf", "shop"])
    for folder in ("run", "again"):
        result = gl.load(folder)
        frame = result.predict(graph, encoder=WordEncoder(), cache_dir="cache").to_frame()
        assert frame["label"].tolist() == new["predicted"].tolist()
        assert frame["confidence"].tolist() == pytest.approx(new["confidence"].tolist(), abs=2e-4)
        result.save("again")


@pytest.mark.parametrize("method", ["askgnn", "gcn", "openima", "propagation"])
def test_every_kind_of_model_keeps_its_predictions_and_corrections(label, method):
    """Each run is on features. Cooking was renamed Food, and n20 corrected, with no refit."""
    shutil.copytree(RELEASED / "0.2.0/methods" / method, "run")
    expected, stored = pd.read_csv("run/predicted.csv"), gl.load("run").graph
    new = (
        pd.DataFrame({"id": expected["id"]}),
        pd.DataFrame({"source": expected["id"], "target": "n1"}),
    )
    graph = gl.Graph.from_pandas(*new, features=stored.features[:6], saved_ids=stored.ids)
    for folder in ("run", "again"):
        frame = gl.load(folder).save("again").predict(graph).to_frame()
        assert frame["label"].tolist() == expected["label"].tolist()
        assert frame["confidence"].tolist() == pytest.approx(list(expected["confidence"]), abs=2e-3)
    assert gl.load("run").refit().to_frame().loc[20, ["label", "source"]].tolist() == [
        "Food",
        "given",
    ]
    other = label(replace(stored, features=stored.features + 1), encoder=None).save("run")
    assert other.to_frame()["source"][20] == "inferred"


def test_a_cache_still_serves_its_answers_and_vectors(label):
    shutil.copytree(RELEASED / "0.2.0/cache", "cache")
    nodes, edges = tables(120, noise=0.55)
    nodes["shelf"] = nodes["label"] + (nodes.index // 30).astype(str)
    nodes["shop"] = (nodes.index // 7 % 4).astype(str)
    options = {"label": "none", "labels": nodes[:24], "text": "text", "link_by": ["shelf", "shop"]}
    llm, encoder = WordLLM(identity="words"), WordEncoder("words")
    graph = gl.Graph.from_pandas(nodes, edges, **options)
    result = label(graph, CLASSES, method="zero-shot", llm=llm, encoder=encoder, budget=10)
    assert (result.usage.cached_calls, llm.prompts, encoder.texts) == (10, [], [])
