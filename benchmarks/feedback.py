"""AskGNN's feedback: whether the retriever learns from it, and how fast it is gathered.

Usage: python benchmarks/feedback.py SET_DIR SHARE MODEL [--budget N] [--queries N] [--seeds N]

SHARE of the training nodes are labelled. Utility (Eq. 5) is the mean over the three examples
retrieved for each of some unlabelled queries. The plain side takes one pass an example and label.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scoring import plain_score

import graphlabel as gl
from graphlabel.annotate.templates import PromptInputs
from graphlabel.benchmark.cases import Case
from graphlabel.benchmark.datasets import read_dataset
from graphlabel.benchmark.splits import draw_split
from graphlabel.llm.protocols import Question
from graphlabel.methods.askgnn.feedback import utility
from graphlabel.methods.incontext.prompt import STYLES, label_prompt


def trials(data, llm, pairs):
    graph, chars = data.graph, llm.traits.text_chars
    inputs = PromptInputs(graph.ids, graph.texts, data.classes, False, None, llm.traits)
    shown = ((graph.texts[q], [([graph.texts[e]], graph.labels[e])]) for q, e in pairs)
    prompts = (label_prompt(inputs, STYLES["plain"], *pair, chars) for pair in shown)
    return [Question("", prompt, inputs.names) for prompt in prompts]


def utilities(data, llm, share, queries, seed, variants, **options):
    """For each variant of the settings."""
    case = Case("in-context", "", "askgnn", "", labels=share, test=queries)
    split, graph = draw_split(data, case, np.random.default_rng(seed)), data.graph
    graph = replace(
        graph, labels=[x * k for x, k in zip(graph.labels, split.given.tolist(), strict=True)]
    )
    position, known = {node: index for index, node in enumerate(graph.ids)}, {}
    names = {item.name: "" for item in data.classes}
    for settings in variants:
        retriever = gl.Retriever.fit(
            graph, names, llm=llm, seed=seed, method_settings=settings, **options
        )
        found = retriever.examples(np.array(graph.ids)[split.test])
        pairs = [
            (position[q], position[e]) for q, e in zip(found["query"], found["id"], strict=True)
        ]
        new = [pair for pair in pairs if pair not in known]
        for pair, reply in zip(new, llm.answer(trials(data, llm, new)) if new else [], strict=True):
            known[pair] = utility(reply, data.truth[pair[0]])
        yield np.mean([known[pair] for pair in pairs])


def speed(data, llm):
    questions, model = trials(data, llm, [(0, example) for example in range(1, 21)]), llm.model
    llm.answer(trials(data, llm, [(30, 31), (32, 33)]))
    started = time.perf_counter()
    llm.answer(questions[:10]), llm.answer(questions[10:])
    fast, started = (time.perf_counter() - started) / 20, time.perf_counter()
    for row in model.chat.prompts([question.prompt for question in questions[:2]]):
        for label in model.chat.labels(questions[0].labels):
            plain_score(model.network, row, label)
    slow = (time.perf_counter() - started) / 2
    print(
        f"{len(data.classes)} classes: {fast:.3f} s a pair, plain {slow:.2f} s, {slow / fast:.0f}x"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("folder", "share", "model"):
        parser.add_argument(name)
    for name, default in {"budget": 1000, "queries": 200, "seeds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    data, llm = read_dataset(Path(given.folder)), gl.load_llm(f"local:{given.model}")
    speed(data, llm)
    for seed in range(given.seeds):
        found = utilities(
            data, llm, given.share, given.queries, seed, [{"beta": 0}, {}], budget=given.budget
        )
        print("utility without feedback {:.4f}, and with it {:.4f}".format(*found), flush=True)


if __name__ == "__main__":
    main()
