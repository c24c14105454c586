"""What review and predict give on a labelled set.

Usage: python benchmarks/review.py SET_DIR LABELS [LLM] [SEEDS]

LABELS is a number for each class, or a share such as 1%. Corrections are answered from the truth,
with a refit after every ten. A gain is in points of accuracy, on the nodes that the run inferred.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import graphlabel as gl
from graphlabel.benchmark.cases import Case
from graphlabel.benchmark.runner import Runner
from graphlabel.classes import class_indices
from graphlabel.review.editing import relabel
from graphlabel.review.queue import review_queue
from graphlabel.review.refit import Corrector


def right(result, data):
    truth = class_indices(result.classes, data.graph.labels)
    return 100 * (result.probabilities.argmax(1) == truth)


def corrections(first, data, seed):
    corrector, inferred = Corrector(first), first.given < 0

    def corrected(nodes):
        labels = {first.ids[node]: data.graph.labels[node] for node in nodes}
        return corrector.corrected(first.log.extended(relabel(first, labels, "The truth")))

    def gain(result):
        return (right(result, data) - right(first, data))[inferred].mean()

    picked, result, seconds = np.zeros(0, np.int64), first, []
    for _ in range(5):
        picked = np.r_[picked, review_queue(result, picked, 10)]
        started, result = time.perf_counter(), corrected(picked)
        seconds.append(time.perf_counter() - started)
    rng = np.random.default_rng(seed)
    chance = [gain(corrected(rng.permutation(np.flatnonzero(inferred))[:50])) for _ in range(3)]
    times = {"first refit, s": seconds[0], "later, s": seconds[-1]}
    return {"queue's gain": gain(result), "random's": np.mean(chance), **times}


def audits(result, data):
    truth, covered = right(result, data)[result.given < 0].mean() / 100, []
    labels = dict(zip(data.graph.ids, data.graph.labels, strict=True))
    for seed in range(200):
        again = replace(result, record=replace(result.record, seed=seed))
        low, high = again.audit({node: labels[node] for node in again.audit_sample(100)}).interval
        covered.append(low <= truth <= high)
    return {"audits covering": 100 * np.mean(covered)}


def prediction(whole, data, seed):
    """The fifth that is left out holds no given label. Only without an LLM are the fits alike."""
    graph, names = whole.graph, {item.name: "" for item in whole.classes}
    nodes = pd.DataFrame({"id": graph.ids, "text": graph.texts, "label": graph.labels})
    edges = pd.DataFrame(np.array(graph.ids)[np.transpose(graph.adjacency.nonzero())])
    rest = np.random.default_rng(seed).permutation(np.flatnonzero(whole.given < 0))[
        : len(nodes) // 5
    ]
    touching = edges.isin(set(nodes["id"][rest])).any(axis=1)
    part = gl.label(
        gl.Graph.from_pandas(nodes.drop(rest), edges[~touching]), names, llm=None, seed=seed
    )
    new = part.predict(gl.Graph.from_pandas(nodes.loc[rest], edges[touching], saved_ids=part.ids))
    truth = np.array(data.graph.labels)[rest]
    again = whole.predict(replace(graph, features=None)).to_frame()["label"]
    return {
        "fitted": right(whole, data)[rest].mean(),
        "predicted": 100 * np.mean(new.to_frame()["label"] == truth),
        "same again": 100 * np.mean(again == whole.to_frame()["label"]),
    }


def saving(result):
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        result.save(folder)
        size = Path(folder, "report.html").stat().st_size
        return {"save, s": time.perf_counter() - started, "report, MB": size / 1e6}


def main(folder, labels, llm="none", seeds="3"):
    runner, rows = Runner(Path(), None, None), []
    for seed in range(int(seeds)):
        result, data, _ = runner.label(Case("few-labels", folder, "auto", llm, labels=labels), seed)
        rows.append(saving(result) | corrections(result, data, seed) | audits(result, data))
        rows[-1] |= prediction(result, data, seed) if llm == "none" else {}
    print(pd.DataFrame(rows).mean().round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
