"""Several labels a node, hierarchies and attributes, as means of 5 seeds.

Usage: python benchmarks/structured.py DATA_DIR SUITE... [--seeds N]

tags        micro-F1 on `netflix`, from labels and from recorded answers
paths       accuracy on `beauty`'s hierarchy, beside the same classes as a flat list
shortlist   tokens a question with 195 classes, and how often the true class is offered
attributes  what single labels gain from real attributes, and what one of pure noise costs
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import graphlabel as gl

ATTRIBUTES = ["type", "country", "rating"]


class Data:
    """A data set, of whose labels a run is given only some random ones."""

    def __init__(self, folder, depth=None):
        self.folder, self.nodes = folder, pd.read_parquet(folder / "nodes.parquet")
        self.edges = pd.read_parquet(x) if (x := folder / "edges.parquet").exists() else None
        if depth:
            self.nodes["label"] = self.nodes["path"].str.split(" > ").str[:depth].str.join(" > ")
        self.nodes = self.nodes.drop(columns="path", errors="ignore")

    def graph(self, count, seed, **options):
        shown = np.random.default_rng(seed).permutation(len(self.nodes)) < count
        nodes = self.nodes.assign(label=self.nodes["label"].where(shown, ""))
        return gl.Graph.from_pandas(nodes, self.edges, label="label", **options)

    def scored(self, graph, classes=None, llm=None, **options):
        result = gl.label(graph, classes, llm=llm, **options)
        return gl.evaluate(result, self.nodes[["id", "label"]])


def show(title, runs, seeds, **figures):
    found = [runs(seed) for seed in range(seeds)]
    means = (f"{k} {100 * np.mean([pick(x) for x in found]):.1f}" for k, pick in figures.items())
    print(f"{title}: {', '.join(means)}", flush=True)


def tags(folder, seeds):
    data, classes = Data(folder / "netflix"), folder / "netflix/llm_classes.jsonl"
    figures = {
        "micro-F1": lambda x: x.micro_f1,
        "macro-F1": lambda x: x.macro_f1,
        "calibration error": lambda x: x.calibration_error,
    }

    def run(seed, count, attributes, **options):
        graph = data.graph(count, seed, attributes=attributes, multi_label=True)
        return data.scored(graph, seed=seed, **options)

    llm = f"recorded:{folder}/netflix/llm_answers.parquet#large"
    for columns in (ATTRIBUTES, None):
        for count, more in ((200, {}), (1000, {}), (0, {"classes": classes, "llm": llm})):
            title = f"{count} labels, {400 * bool(more)} answers, attributes {columns}"
            show(title, partial(run, count=count, attributes=columns, **more), seeds, **figures)


def paths(folder, seeds):
    figures = {"accuracy": lambda x: x.accuracy, "calibration error": lambda x: x.calibration_error}
    two, flat, three = (Data(folder / "beauty", depth) for depth in (2, 2, 3))
    flat.nodes["label"] = flat.nodes["label"].str.replace(" > ", ", ")

    def run(seed, data, count, **options):
        return data.scored(data.graph(count, seed), seed=seed, **options)

    def with_parents(seed):
        """Give 200 whole paths, and the top level alone for 800 more nodes."""
        whole, more = two.graph(200, seed), two.graph(1000, seed)
        labels = [x or y.split(" > ")[0] for x, y in zip(whole.labels, more.labels, strict=True)]
        return two.scored(replace(whole, labels=labels), seed=seed)

    for count in (200, 1000):
        for name, data in {"two levels": two, "flat": flat}.items():
            show(f"{name}, {count} labels", partial(run, data=data, count=count), seeds, **figures)
    show("two levels, 200 labels and 800 at the top", with_parents, seeds, **figures)
    law = Data(folder / "german_code", 2)
    plain = Data(folder / "german_code", 2)
    plain.nodes["label"] = plain.nodes["label"].str.replace(" > ", ", ")
    for name, data in {"two levels": law, "flat": plain}.items():
        show(
            f"german_code, {name}, 200 labels", partial(run, data=data, count=200), seeds, **figures
        )
    show("three levels, 1000 labels", partial(run, data=three, count=1000), seeds, **figures)
    show(
        "three levels, 1000 labels, --min-confidence 0.8",
        partial(run, data=three, count=1000, min_confidence=0.8),
        seeds,
        right=lambda x: x.precision,
        **{f"level {at + 1}": lambda x, at=at: x.levels[at].coverage for at in range(3)},
    )


class Oracle:
    """A simulated LLM that gives the true class if it is offered, and keeps the prompts."""

    def __init__(self, data):
        pairs = zip(data.nodes["title"].fillna(""), data.nodes["label"], strict=True)
        self.truth = {" ".join(title.replace('"', " ").split()): label for title, label in pairs}
        self.prompts, self.offered = [], []

    def generate(self, prompts):
        return list(map(self.reply, prompts))

    def reply(self, prompt):
        title = " ".join(
            prompt.rpartition("Text: ")[2].partition("\n")[0].replace('"', " ").split()
        )
        names = [line[2:] for line in prompt.splitlines() if line.startswith("- ")]
        self.prompts.append(prompt)
        self.offered.append(self.truth.get(title) in names)
        return self.truth[title] if self.offered[-1] else names[0]


def shortlist(folder, seeds):
    from transformers import AutoTokenizer

    data, tokenizer = (
        Data(folder / "beauty", 3),
        AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM3-3B"),
    )
    classes, tokens, shares = sorted(set(data.nodes["label"])), [], {"asked": [], "random": []}
    for seed in range(seeds):
        graph, asked, sampled = data.graph(1000, seed), Oracle(data), Oracle(data)
        gl.label(graph, classes, llm=asked, budget=200, seed=seed)
        unlabelled = np.array(graph.ids)[np.array(graph.labels) == ""]
        some = np.random.default_rng(seed).permutation(unlabelled)[:500].tolist()
        options = {"budget": 500, "ask_about": some, "method_settings": {"first_round": 500}}
        gl.label(graph, classes, llm=sampled, seed=seed, **options)
        tokens += map(len, tokenizer(asked.prompts)["input_ids"])
        shares["asked"] += asked.offered
        shares["random"] += sampled.offered
    print(f"{len(classes)} classes: {np.mean(tokens):.0f} tokens a question, {max(tokens)} at most")
    for name, offered in shares.items():
        print(f"the true class is offered for {np.mean(offered):.1%} of {name} nodes")


def attributes(folder, seeds):
    films = Data(folder / "netflix")
    films.nodes["label"] = films.nodes["label"].str.split("; ").str[0]
    for columns in (None, ATTRIBUTES):

        def run(seed, columns=columns):
            return films.scored(films.graph(200, seed, attributes=columns), seed=seed)

        title = f"netflix, first genre, 200 labels, attributes {columns}"
        show(title, run, seeds, accuracy=lambda x: x.accuracy)
    for name in ("cora", "slackbuilds", "german_code"):
        data, rng = Data(folder / name), np.random.default_rng(0)
        size = len(data.nodes)
        data.nodes["kind"], data.nodes["amount"] = rng.choice(list("abcd"), size), rng.random(size)
        for count in (50, 200):
            scores = {
                column: 100
                * np.mean(
                    [
                        data.scored(data.graph(count, x, attributes=column), seed=x).accuracy
                        for x in range(seeds)
                    ]
                )
                for column in (None, "kind", "amount")
            }
            print(
                f"{name}, {count} labels:", *(f"{k} {x:.1f}" for k, x in scores.items()), flush=True
            )


if __name__ == "__main__":
    suites = {x.__name__: x for x in (tags, paths, shortlist, attributes)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for suite in arguments.suites:
        suites[suite](arguments.data, arguments.seeds)
