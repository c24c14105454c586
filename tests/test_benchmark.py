"""`graphlabel benchmark`, on a generated set."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chat_server import completion
from samples import WordEncoder, subject_of, tables


@pytest.fixture(autouse=True)
def _data(_own_folder_and_no_key):
    nodes, edges = tables(300)
    Path("data/toy").mkdir(parents=True)
    nodes["split"] = np.repeat(["train", "train", "valid", "test"], 75)
    nodes.to_csv("data/toy/nodes.csv", index=False)
    edges.to_csv("data/toy/edges.csv", index=False)
    nodes.assign(model="m", answer=nodes["label"]).to_csv("data/toy/llm_answers.csv", index=False)
    np.save("data/toy/features.npy", WordEncoder().encode(nodes["text"].tolist()))


def rows(ran):
    assert ran.status == 0, ran.err
    header, _, *body = ([c.strip() for c in line.split("|")] for line in ran.out.splitlines())
    return [dict(zip(header, row, strict=True)) for row in body]


def mean(row):
    return float(row["accuracy"].split(" ± ")[0])


def test_label_free_compares_methods_and_llms(cli):
    llms = ["--llm", "recorded:m", "--llm", "simulated:0.6,1"]
    options = ["--method", "auto,llm-gnn", "--budget", "100", "--seeds", 2]
    table = rows(cli("benchmark", "label-free", "data", *llms, *options))
    assert [(row["method"], row["questions"]) for row in table] == [
        *[("auto", "100")] * 2,
        *[("llm-gnn", "100")] * 2,
    ]
    assert [float(row["answers right"]) for row in table] == pytest.approx([100, 60] * 2, abs=12)
    assert min(mean(table[0]), mean(table[2])) > 90


def test_hidden_labels_reach_no_method_or_prompt(cli, server):
    server.respond = lambda _: completion("Cooking")
    llm = ["--llm", "openai:m", "--base-url", server.url]
    (row,) = rows(cli("benchmark", "label-free", "data/toy", *llm, "--seeds", 1))
    assert mean(row) < 70
    assert not any("Example of" in prompt for prompt in server.prompts)


def test_a_repeated_command_resumes(cli):
    first = rows(cli("benchmark", "few-labels", "data", "--labels", "3,10%", "--seeds", 2))
    files = {file: file.stat().st_mtime_ns for file in Path("benchmark").glob("*.json")}
    min(files).unlink()
    again = rows(cli("benchmark", "few-labels", "data", "--labels", "3,10%", "--seeds", 2))
    assert [row["accuracy"] for row in first] == [row["accuracy"] for row in again]
    assert sum(file.stat().st_mtime_ns == time for file, time in files.items()) == 3


def test_settings_are_chosen_on_the_validation_split(cli):
    options = ["--method", "gcn", "--labels", 5, "--setting", "learning_rate=0,0.01", "--seeds", 1]
    (row,) = rows(cli("benchmark", "few-labels", "data", *options))
    assert row["settings"] == "learning_rate=0.01"


def test_open_world_matches_new_classes_to_hidden_ones(cli):
    (row,) = rows(cli("benchmark", "open-world", "data", "--labels", 10, "--seeds", 2))
    assert min(mean(row), *(float(row[name]) for name in ("seen", "novel", "strict"))) > 90
    names = json.loads(min(Path("benchmark").glob("*.json")).read_text())["figures"]["names"]
    assert [hidden for _, _, hidden in names] == [True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["closed-world", "data"], "protocol must be"),
        (["few-labels", "missing"], "nodes.csv"),
        (["few-labels", "data", "--labels", "some"], "--labels cannot be"),
        (["few-labels", "data", "--setting", "speed=1"], "no setting 'speed'"),
        (["label-free", "data", "--llm", "simulated:good"], "simulated:0.8"),
    ],
)
def test_bad_input(cli, arguments, cause):
    ran = cli("benchmark", *arguments)
    assert ran.status == 2
    assert cause in ran.err


def test_in_context_asks_only_about_the_same_test_nodes(cli, server):
    llm = ["--llm", "openai:m", "--base-url", server.url, "--labels", "10%", "--test", 20]
    methods = ["--method", "zero-shot,few-shot-knn", "--seeds", 1]
    assert [
        r["questions"] for r in rows(cli("benchmark", "in-context", "data", *llm, *methods))
    ] == ["20"] * 2
    subjects = set(map(subject_of, server.prompts))
    assert len(subjects) == 20
    assert min(int(text.split()[-1]) for text in subjects) >= 225


def test_links_and_complete(cli, server):
    Path("data/toy/features.npy").unlink()
    llm = ["--llm", "openai:m", "--base-url", server.url, "--test", 100, "--seeds", 1]
    (row,) = rows(cli("benchmark", "links", "data", *llm, "--method", "cosine"))
    assert 60 < float(row["AUC"]) < 95
    (row,) = rows(cli("benchmark", "complete", "data", *llm, "--method", "zero-shot"))
    assert 5 < float(row["ROUGE-L"]) < 30


@pytest.mark.parametrize("text", ["titleabs.tsv.gz", "Amazon-3M.raw/trn.json.gz", None])
def test_ogb_folders_load_as_they_are_downloaded(cli, text):
    def write(name, frame, header=False):
        Path("ogb", name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(frame).to_csv(f"ogb/{name}.csv.gz", header=header, index=False)

    nodes, edges = tables()
    keys = [f"{900 - index:04}" if text and "json" in text else 900 - index for index in range(90)]
    write("mapping/nodeidx2asin", {"node idx": range(90), "asin": keys}, True)
    write("mapping/labelidx2category", {"label idx": range(3), "category": ["a", "NA", ""]}, True)
    write("raw/node-label", nodes.index % 3)
    write("raw/node-feat", WordEncoder().encode(nodes["text"].tolist()))
    write("raw/edge", edges.map(lambda node: node[1:])[:3])
    for name, members in {
        "train": range(45),
        "valid": range(45, 60),
        "test": range(60, 90),
    }.items():
        write(f"split/time/{name}", members)
    raw = pd.DataFrame({"uid": keys, "title": '"Untitled', "content": nodes["text"]})[::-1]
    if text and "json" in text:
        Path("ogb", text).parent.mkdir()
        raw.to_json(Path("ogb", text), orient="records", lines=True)
    elif text:
        raw.to_csv(Path("ogb", text), sep="\t", header=False, index=False, quoting=3)
    (row,) = rows(cli("benchmark", "few-labels", "ogb", "--labels", 10, "--seeds", 1))
    assert mean(row) > 85
