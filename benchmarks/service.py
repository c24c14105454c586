"""`auto` against a loopback server that replays recorded answers, in place of a hosted model.

Usage: python benchmarks/service.py DATA_DIR WORK_DIR SUITE...

tokens       input tokens for each answer on `banking`, in batches and one at a time
concurrency  400 questions at 200 ms a request, beside what eight requests in flight allow
ahead        accuracy with and without the questions that are sent ahead of each fit
relabel      the new questions after one more label, with and without reuse
live         batches beside single records, on a real server: give --llm SPEC and any --base-url
"""

import argparse
import json
import sys
import tempfile
import time
import uuid
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import graphlabel as gl
from graphlabel.llm.quoting import quoted

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chat_server import ChatServer, answering, prompt_of

RECORDINGS = {"banking": "gpt-4", "cora": "gpt-3.5-turbo-tape"}
LARGE = ["german_code", "webkb", "slackbuilds", "beauty"]
LATENCY, IN_FLIGHT = 0.2, 8


class Replay:
    """A data set with its labels hidden, and a server that has its recorded answers by text."""

    def __init__(self, folder, cache_dir):
        self.cache_dir = cache_dir
        files = [x for name in ("nodes", "edges") if (x := folder / f"{name}.parquet").exists()]
        self.whole, self.classes = gl.read_graph(*files), folder / "llm_classes.jsonl"
        self.graph = replace(self.whole, labels=[""] * len(self.whole))
        rows = pd.read_parquet(folder / "llm_answers.parquet")
        rows = rows[rows["model"] == RECORDINGS.get(folder.name, "large")]
        rows = rows.reindex(columns=["id", "answer", "confidence"]).astype({"id": str})
        texts = dict(zip(self.whole.ids, self.whole.texts, strict=True))
        said = {quoted(texts[x], 2000)[3:-3]: rest for x, *rest in rows.to_numpy().tolist()}
        self.ids, self.server = list(rows["id"]), ChatServer()
        self.respond = self.server.respond = answering(said.get)

    def label(self, llm=None, graph=None, **options):
        self.server.requests.clear()
        llm = llm or self.llm()
        options = {"ask_about": self.ids, "cache_dir": self.cache_dir, **options}
        return gl.label(graph or self.graph, self.classes, llm=llm, **options)

    def llm(self, **options):
        """A model with a new name, so that nothing is cached for it."""
        return gl.load_llm(f"openai:{uuid.uuid4()}", base_url=self.server.url, **options)

    def accuracy(self, result):
        truth = pd.DataFrame({"id": self.whole.ids, "label": self.whole.labels})
        return 100 * gl.evaluate(result, truth).accuracy

    def with_labels(self, count):
        shown = set(np.random.default_rng(0).permutation(len(self.whole))[:count].tolist())
        return replace(
            self.whole, labels=[x * (i in shown) for i, x in enumerate(self.whole.labels)]
        )


def tokens(replay, _):
    from transformers import AutoTokenizer

    tokenizer, data = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM3-3B"), replay("banking")
    for labels, budget in ((0, 100), (0, 400), (385, 400)):
        figures = []
        for size in (1, None):
            result = data.label(data.llm(batch_size=size), data.with_labels(labels), budget=budget)
            sent = [prompt_of(x) + json.dumps(x["response_format"]) for x in data.server.requests]
            figures.append(sum(map(len, tokenizer(sent)["input_ids"])) / result.usage.llm_calls)
        print(
            f"{labels} labels, {budget} questions: {figures[0]:.0f} tokens an answer alone, "
            f"{figures[1]:.0f} in batches ({len(sent)} requests): {figures[0] / figures[1]:.1f}x"
        )


def concurrency(replay, _):
    cases = [("cora", 1), ("banking", 1), ("beauty", 1), ("banking", None)]
    for name, size in cases:
        data, times = replay(name), []

        def slowly(request, data=data, times=times):
            times.append(time.perf_counter())
            time.sleep(LATENCY)
            return data.respond(request)

        data.server.respond, shares = slowly, []
        for ahead in ({"ahead": 0}, {}):
            times.clear()
            result = data.label(data.llm(batch_size=size), budget=400, method_settings=ahead)
            seconds = times[-1] + LATENCY - times[0]
            shares.append(result.usage.llm_calls * LATENCY / IN_FLIGHT / seconds)
        print(
            f"{name}, {'one at a time' if size else 'in batches'}: {result.usage.llm_calls} "
            f"questions in {len(times)} requests and {seconds:.1f} s, {shares[1]:.0%} of one "
            f"question a slot; {shares[0]:.0%} with ahead=0"
        )
        data.server.respond = data.respond


def ahead(replay, _):
    for name in (*LARGE, "banking", "cora"):
        data = replay(name)
        for budget in (100, 400):
            means = [
                np.mean(
                    [
                        data.accuracy(data.label(budget=budget, seed=x, method_settings=settings))
                        for x in range(5)
                    ]
                )
                for settings in ({"ahead": 0}, {})
            ]
            print(f"{name}, {budget} questions: {means[1]:.1f}; {means[0]:.1f} with ahead=0")


def relabel(replay, _):
    data = replay("cora")
    for settings in ({"reuse": False}, {}):
        llm = data.llm()
        for count in (35, 36):
            usage = data.label(llm, data.with_labels(count), method_settings=settings).usage
        new = usage.llm_calls - usage.cached_calls
        print(f"{settings or 'default'}: {new} of {usage.llm_calls} questions are new")


def live(replay, given):
    data = replay("banking")
    truth = dict(zip(data.whole.ids, data.whole.labels, strict=True))
    for size in (10, 1):
        llm = gl.load_llm(
            given.llm, base_url=given.base_url, batch_size=size, concurrency=1, timeout=900
        )
        with tempfile.TemporaryDirectory() as empty:
            result = data.label(llm, budget=given.budget, cache_dir=empty)
        answers, usage = result.to_frame().dropna(subset="llm_answer"), result.usage
        right = np.mean(answers["llm_answer"] == answers["id"].map(truth))
        print(
            f"--batch-size {size}: {usage.input_tokens / usage.llm_calls:.0f} tokens an answer, "
            f"{right:.0%} of answers right, {usage.unusable_answers} unusable, accuracy "
            f"{data.accuracy(result):.1f}"
        )


if __name__ == "__main__":
    suites = {x.__name__: x for x in (tokens, concurrency, ahead, relabel, live)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--llm")
    parser.add_argument("--base-url")
    parser.add_argument("--budget", type=int, default=100)
    arguments = parser.parse_args()
    for suite in arguments.suites:
        suites[suite](cache(lambda name: Replay(arguments.data / name, arguments.work)), arguments)
