"""Accuracy of the default method on public graphs, through the public API.

Usage: python benchmarks/accuracy.py DATA_DIR SUITE... [--work DIR]

Each finished run is appended to WORK/accuracy.jsonl, and is not repeated. Delete the folder to
measure afresh. docs/results.md describes DATA_DIR.
"""

import argparse
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import graphlabel as gl

LOCAL_MODELS = [
    "google/flan-t5-small",
    "google/flan-t5-base",
    "google/flan-t5-large",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
]
TEXT_SETS = ["cora", "citeseer", "arxiv_2023"]
FEATURE_SETS = ["planetoid_citeseer", "coauthor_cs", "coauthor_physics"]
FEATURE_SETS += ["amazon_computers", "amazon_photo"]
RECORDINGS = [("cora", "gpt-3.5-turbo-tape"), ("citeseer", "gpt-3.5-turbo")]
RECORDINGS += [("cora", "gpt-4o"), ("citeseer", "gpt-4o")]
CASE = ["set", "llm", "budget", "labels a class"]

# Each suite's cases, and its number of seeds.
SUITES = {
    "no-labels": (
        [(name, "none", 0, 0) for name in TEXT_SETS]
        + [(n, f"recorded:{m}", b, 0) for n, m in RECORDINGS for b in (70, 140, 5000)],
        5,
    ),
    "few-labels": ([(n, "none", 0, k) for n in TEXT_SETS + FEATURE_SETS for k in (3, 20)], 10),
    "local": ([(n, f"local:{m}", None, 0) for m in LOCAL_MODELS for n in TEXT_SETS[:2]], 1),
}


@cache
def read(folder):
    features = folder / "features.npz"
    return gl.read_graph(
        folder / "nodes.parquet",
        folder / "edges.parquet",
        features=features if features.exists() else None,
    )


def hide_labels(graph, per_class, seed):
    labels = pd.Series(graph.labels).sample(frac=1, random_state=seed)
    kept = labels.groupby(labels).head(per_class).reindex(range(len(graph)), fill_value="")
    return replace(graph, labels=kept.tolist())


def measure(data, work, name, spec, budget, per_class, seed):
    graph = read(data / name)
    truth = pd.Series(graph.labels, graph.ids)
    llm = gl.load_llm(spec.replace("recorded:", f"recorded:{data / name}/llm_answers.parquet#"))
    if spec.startswith("local"):  # Time the questions: not loading, and no cached answer.
        llm.score(["Warm up."], ["yes", "no"])
        (work / "answers.sqlite").unlink(missing_ok=True)
    hidden, classes = hide_labels(graph, per_class, seed), sorted(set(graph.labels) - {""})
    result = gl.label(hidden, classes, llm=llm, budget=budget, seed=seed, cache_dir=work)
    scores, calls = gl.evaluate(result, truth), result.usage.llm_calls
    answers = result.to_frame().set_index("id")["llm_answer"].dropna()
    return {
        "accuracy": 100 * scores.accuracy,
        "macro-F1": 100 * scores.macro_f1,
        "calibration error": 100 * scores.calibration_error,
        "questions": calls,
        "answers right": 100 * (answers == truth[answers.index]).mean(),
        "s a question": result.seconds["ask"] / calls if calls else np.nan,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--work", type=Path, default=Path("benchmarks/results"))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    log = arguments.work / "accuracy.jsonl"
    log.touch()
    done = {tuple(key): row for key, row in map(json.loads, log.read_text().splitlines())}
    for suite in arguments.suites:
        cases, seeds = SUITES[suite]
        keys = [(*case, seed) for case in cases for seed in range(seeds)]
        for key in keys:
            if key not in done:
                done[key] = measure(arguments.data, arguments.work, *key)
                with log.open("a") as file:
                    print(json.dumps([key, done[key]]), file=file)
        runs = pd.DataFrame([dict(zip(CASE, key, strict=False)) | done[key] for key in keys])
        groups = runs.groupby(CASE, sort=False, dropna=False)
        table = groups.mean()
        table.insert(1, "deviation", groups["accuracy"].std())
        print(f"{suite}, {seeds} seed(s)\n{table.round(2).reset_index().to_string(index=False)}\n")


if __name__ == "__main__":
    main()
