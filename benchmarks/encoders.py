"""The accuracy of encoders on the sets with English or German text, with no LLM.

Usage: python benchmarks/encoders.py DATA_DIR ENCODER...

Each set is labelled by its class names, and by five labels a class in three seeds.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

import graphlabel as gl
from graphlabel.benchmark.datasets import read_dataset

SETS = "german_code webkb slackbuilds beauty banking offers cora citeseer arxiv_2023"


def accuracy(graph, encoder, each, seed):
    truth = pd.Series(graph.labels, graph.ids)
    shuffled = truth.sample(frac=1, random_state=seed)
    shown = truth.where(shuffled.groupby(shuffled).cumcount() < each, "")
    hidden, names = replace(graph, labels=shown.tolist()), sorted(set(truth))
    result = gl.label(hidden, names, llm=None, encoder=encoder, seed=seed)
    return 100 * gl.evaluate(result, truth.to_dict()).accuracy


def main(data, *encoders):
    rows = {}
    for name in SETS.split():
        graph = read_dataset(Path(data, name)).graph
        rows[name] = {}
        for encoder in encoders:
            few = [accuracy(graph, encoder, 5, seed) for seed in range(3)]
            rows[name][encoder, "names"] = accuracy(graph, encoder, 0, 0)
            rows[name][encoder, "5 a class"] = sum(few) / len(few)
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
