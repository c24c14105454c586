"""What works, and what is said, without the extra `local`.

Each command runs in a process that cannot find torch. `scripts/test-lowest` also runs these tests
in a real plain install.
"""

import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, russian_nodes, tables

import graphlabel as gl
from graphlabel.encode.minilm import MINILM
from graphlabel.methods.registry import METHODS

PLAIN = """
import sys
from importlib.machinery import PathFinder

class WithoutTorch(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        is_local = name in ("torch", "transformers", "sentence_transformers", "peft")
        return None if is_local else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutTorch
from graphlabel.cli.main import main
for line in sys.argv[1:]:
    sys.argv[1:] = line.split()
    try:
        main()
    except SystemExit as ended:
        print("status", ended.code, file=sys.stderr)
"""
LABEL = f"label nodes.csv edges.csv --classes {','.join(CLASSES)} --cache-dir cache"


def plain(*commands):
    """Run commands in one process, and give each one's exit status and its messages."""
    ran = subprocess.run([sys.executable, "-c", PLAIN, *commands], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    parts = ran.stderr.split("status ")
    return [(int(end[0]), said[2 * bool(at) :]) for at, (said, end) in enumerate(pairwise(parts))]


@pytest.fixture(autouse=True)
def _files():
    nodes, edges = tables(330)
    nodes.to_csv("truth.csv", index=False)
    nodes.assign(label=nodes["label"][:12]).to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    nodes.assign(model="m", answer=nodes["label"]).to_csv("answers.csv", index=False)
    Path("new.csv").write_text("id,text\nnew,flour and butter\n")
    Path("fixes.csv").write_text("id,label\nn20,Cooking\n")
    Path("ids.txt").write_text("n20\n")


def test_auto_and_every_later_command_work(server):
    service = f"--llm openai:m --base-url {server.url} --budget 4"
    results = plain(
        LABEL,
        f"{LABEL} {service} --discover --out served",
        f"{LABEL} --llm recorded:answers.csv --encoder fast --dry-run",
        "evaluate run --truth truth.csv",
        "predict run new.csv --cache-dir cache",
        "refit run --labels fixes.csv",
        "audit run --sample audit.xlsx",
        *(f"export run out.{kind}" for kind in ("xlsx", "parquet", "graphml", "json")),
        "links nodes.csv edges.csv --llm none --cache-dir cache",
    )
    assert [status for status, _ in results] == [0] * 12, results
    assert ["No LLM is asked" in said for _, said in results] == [True] + [False] * 11
    assert gl.evaluate("run", "truth.csv").accuracy > 0.95
    assert gl.load("predicted").frame["label"][0] == "Cooking"
    assert gl.load("served").usage.llm_calls == len(server.requests) > 0


def test_each_method_either_runs_or_names_the_extra_before_any_work(server):
    service = f"--llm openai:m --base-url {server.url} --budget 2 --encoder fast"
    results = plain(*(f"{LABEL} {service} --method {name}" for name in METHODS))
    refused = [said for status, said in results if status]
    assert 0 < len(refused) < len(METHODS)
    assert [said for said in refused if "[local]" not in said] == []


def test_all_else_that_needs_torch_names_the_extra():
    shutil.copytree(Path(__file__).parent / "released/0.2.0/methods/gcn", "gcn")
    np.save("new.npy", gl.load("gcn").graph.features[:1])
    results = plain(
        f"{LABEL} --llm local",
        f"{LABEL} --llm none --encoder intfloat/e5-small-v2",
        "complete nodes.csv --ids ids.txt --llm none",
        "predict gcn new.csv --features new.npy",
    )
    assert [(status, "[local]" in said) for status, said in results] == [(2, True)] * 4
    assert not Path("cache").exists()


def test_a_run_that_torch_encoded_keeps_its_predictions():
    sentence_transformers = pytest.importorskip("sentence_transformers")
    network = sentence_transformers.SentenceTransformer(MINILM)
    nodes = tables(200, noise=0.7)[0][["id", "text"]]
    run = gl.label(nodes[:100], CLASSES, llm=None, encoder=network, cache_dir="cache")
    replace(run, record=replace(run.record, encoder=MINILM, own_encoder=False)).save("run")
    nodes[100:].to_csv("new.csv", index=False)
    assert plain("predict run new.csv --cache-dir cache")[0][0] == 0
    ours, theirs = pd.read_csv("predicted/labels.csv"), run.predict(nodes[100:]).frame
    assert ours["label"].tolist() == theirs["label"].tolist()
    assert ours["confidence"].tolist() == pytest.approx(theirs["confidence"].tolist(), abs=2e-3)


def test_text_that_the_encoder_cannot_read_is_told_of_and_unsure_until_it_has_labels():
    nodes = russian_nodes()
    nodes[["id", "text"]].to_csv("russian.csv", index=False)
    nodes[:15].to_csv("known.csv", index=False)
    label = f"label russian.csv --classes {','.join(CLASSES)} --cache-dir cache"
    results = plain(
        label,
        "predict run russian.csv --cache-dir cache",
        f"{label} --labels known.csv --out taught",
    )
    assert all(status == 0 and "cannot read" in said for status, said in results)
    assert max(gl.load(x).frame["confidence"].max() for x in ("run", "predicted")) < 0.54
    assert gl.evaluate("taught", nodes).accuracy > 0.9
    assert gl.load("taught").frame["confidence"].mean() > 0.8
