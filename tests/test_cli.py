"""The commands, with the real encoder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chat_server import failure
from samples import WordEncoder, tables

CLASSES = ["--classes", "Astronomy,Cooking,Football"]


@pytest.fixture(autouse=True)
def _files(_own_folder_and_no_key):
    nodes, edges = tables()
    nodes[["id", "text"]].to_csv("nodes.csv", index=False)
    nodes[["id", "label"]].to_csv("truth.csv", index=False)
    nodes[["id", "label"]][:9].to_csv("known.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    np.save("features.npy", WordEncoder().encode(nodes["text"].tolist()))


def test_label_then_evaluate(cli, server):
    llm = ["--llm", "openai:m", "--base-url", server.url, "--price", "1,2", "--budget", 20]
    ran = cli("label", "nodes.csv", "edges.csv", *CLASSES, *llm, "--instructions", "Be strict.")
    assert ran.status == 0
    assert all(part in ran.err for part in ("id = id; text = text", "Encoding", "Asking the LLM"))
    assert all(part in ran.out for part in ("Cooking", "2,000 in", "$0.0022", "labels.csv"))
    assert all("Be strict." in prompt for prompt in server.prompts)
    assert "Macro-F1" in cli("evaluate", "run", "--truth", "truth.csv").out
    assert (
        json.loads(cli("evaluate", "run", "--truth", "truth.csv", "--json").out)["accuracy"] > 0.9
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv", *CLASSES], "missing.csv does not exist"),
        (["nodes.csv", *CLASSES, "--text", "body"], "no body column. Its columns are: id, text"),
        (["nodes.csv"], "no classes"),
        (["nodes.csv", "--classes", "missing.txt"], "missing.txt does not exist"),
        (["nodes.csv", *CLASSES, "--budget", "-1"], "--budget must be"),
        (["nodes.csv", *CLASSES, "--max-cost", "nan"], "--max-cost must be"),
        (["nodes.csv", *CLASSES, "--min-confidence", "80"], "from 0 to 1"),
        (["nodes.csv", *CLASSES, "--method", "magic"], "--method must be"),
        (["nodes.csv", *CLASSES, "--num-classes", "2"], "must be from 3"),
        (["nodes.csv", *CLASSES, "--method", "gcn", "--discover"], "finds no new classes"),
        (["nodes.csv", *CLASSES, "--out", "edges.csv"], "not a folder"),
        (["nodes.csv", *CLASSES, "--encoder", "not a model"], "--encoder"),
        (["nodes.csv", *CLASSES, "--weight", "w"], "there are no edges"),
    ],
)
def test_bad_input_gets_one_line_and_status_2_before_any_spend(cli, server, arguments, cause):
    ran = cli("label", *arguments, "--llm", "openai:m", "--base-url", server.url)
    assert (ran.status, ran.out, server.requests) == (2, "", [])
    assert cause in ran.err.splitlines()[-1]
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gpt", "--llm must be"),
        ("local:not a model", "check the name given to --llm"),
        ("local:.", "could not be loaded"),
        ("openai", "needs a model"),
        ("recorded:missing.csv#m", "does not exist"),
    ],
)
def test_an_unknown_llm_is_bad_input(cli, spec, cause):
    ran = cli("label", "nodes.csv", *CLASSES, "--llm", spec)
    assert ran.status == 2
    assert cause in ran.err.splitlines()[-1]


@pytest.mark.parametrize(("http", "status"), [(401, 2), (500, 1)])
def test_a_refused_key_is_status_2_and_a_failing_server_1(cli, server, http, status):
    server.respond = lambda _: failure(http, "No")
    llm = ["--llm", "openai:m", "--base-url", server.url]
    assert cli("label", "nodes.csv", *CLASSES, *llm).status == status


def test_light_commands_load_no_model_library():
    def modules(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "graphlabel", *arguments]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in report.splitlines()}

    assert {"typer", "numpy", "pandas"} & modules("--help") == {"typer"}
    given = ["--features", "features.npy", "--labels", "known.csv", "--llm", "none"]
    for command in (["label", "nodes.csv", *given], ["evaluate", "run", "--truth", "truth.csv"]):
        assert {"pandas", "torch", "transformers"} & modules(*command) == {"pandas"}


def test_the_demo_labels_the_standard_library(cli):
    ran = cli("demo", "--budget", 10)
    labels = pd.read_csv("graphlabel-demo/labels.csv", index_col="id")["label"]
    expected = {  # Model-labelled.
        "http.client": "Networking",
        "email.mime.text": "Email",
        "asyncio.locks": "Concurrency",
        "xml.dom.minidom": "Data formats",
        "statistics": "Mathematics",
        "unittest.case": "Testing and debugging",
        "tkinter.ttk": "User interfaces",
    }
    assert (ran.status, labels[list(expected)].to_dict()) == (0, expected)
    assert len(labels) > 200


def test_the_summary_shows_new_classes_and_what_the_llm_added(cli, server):
    Path("known.csv").write_text(tables()[0][:45].query("label != 'Football'").to_csv())
    llm = ["--llm", "openai:m", "--base-url", server.url]
    ran = cli("label", "nodes.csv", "edges.csv", "--labels", "known.csv", "--num-classes", 3, *llm)
    assert all(part in ran.out for part in ("1 new", "cross-validated", "% without the LLM"))


def test_the_python_examples_in_the_docs_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        "graphlabel.runtime.resources.user_cache_path", lambda _: tmp_path / "cache"
    )
    page = (Path(__file__).parents[1] / "docs/python.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert float(capsys.readouterr().out) > 0.9


def test_the_tutorials_commands_run(tmp_path):
    """But for `review` and `audit`, which need a person: test_page.py plays one."""
    page = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
    lines = re.findall(r"^\$ (?!graphlabel (?:review|audit))(.*)", page, re.MULTILINE)
    cache = 'case $1 in label|predict) set -- "$@" --cache-dir cache;; esac'
    script = "\n".join([f'graphlabel() {{ {cache}; "$PYTHON" -m graphlabel "$@"; }}', *lines])
    subprocess.run(["sh", "-ec", script], check=True, env=os.environ | {"PYTHON": sys.executable})
    labels = pd.read_csv("stdlib/run/labels.csv", index_col="id")
    assert labels.loc["csv", ["label", "source"]].tolist() == ["Data formats", "given"]
    assert (
        len(pd.read_csv("stdlib/new/labels.csv")) == len(pd.read_csv("stdlib/new_nodes.csv")) > 20
    )
    assert Path("stdlib/labels.graphml").exists()
