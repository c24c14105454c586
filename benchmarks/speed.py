"""Every command and Python call by stage, with peak memory; and each speed beside its baseline.

Usage: python benchmarks/speed.py DATA_DIR WORK_DIR SUITE...

commands   each command and call, on Citeseer and on a generated graph of 245,000 nodes
scale      `auto` from files to files, on a generated graph of 245,000 nodes and of 2.45 million
training   `lano` and `askgnn` likewise, for a few epochs
openima    `auto` beside OpenIMA, in process; its second epoch is timed and stands for the other 18
encoding   beside a plain `SentenceTransformer.encode`, and the fast encoder, with their accuracy
rerun      a run of Cora with everything cached
"""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import graphlabel as gl

sys.path.append(str(Path(__file__).parents[1] / "tests"))
FEATURE_SETS = "planetoid_citeseer amazon_photo amazon_computers coauthor_cs coauthor_physics"
# A process counts its parent's memory in its own peak, so a small one stands between.
MEASURING = """import resource as r, subprocess as s, sys
s.run(sys.argv[1:], stdout=s.DEVNULL, stderr=s.DEVNULL, check=True)
print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"""


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def command(*arguments, out=None):
    """In a process of its own."""
    arguments = [*map(str, arguments), *(["--out", out, "--cache-dir", "cache"] if out else [])]
    launch = [sys.executable, "-c", MEASURING, sys.executable, "-m", "graphlabel", *arguments]
    report, seconds = timed(partial(subprocess.check_output, launch))
    peak = int(report) * 1024 / 1e9
    record = Path(out or ".", "run.json")
    stages = json.loads(record.read_text())["seconds"] if record.exists() else ""
    print(
        f"{arguments[0]:<9} {out or '':<14} {seconds:7.1f} s {peak:5.2f} GB  {stages}", flush=True
    )
    return seconds, peak


def generated(share, kind="parquet"):
    folder = Path(f"graph-{share}-{kind}")
    if not folder.exists():
        script = Path(__file__).resolve().with_name("generate.py")
        subprocess.run([sys.executable, script, folder, str(share), kind], check=True)
    files = [folder / f"{name}.{kind}" for name in ("nodes", "edges", "truth")]
    return [*files[:2], "--features", folder / "features.npy"], files[2]


def commands(data):
    from chat_server import ChatServer, completion

    text = [data / "citeseer" / f"{name}.parquet" for name in ("nodes", "edges")]
    graph, server = gl.read_graph(*text), ChatServer()
    server.respond = lambda _: completion("More words.")
    Path("ids.txt").write_text("\n".join(graph.ids[:100]))
    pd.read_parquet(text[0])[["id", "label"]][::30].to_csv("known.csv")
    command("--help")
    service = ["--llm", "openai:m", "--base-url", server.url]
    command("complete", *text, "--ids", "ids.txt", "--opening", 0.1, *service, out="texts")
    small = [*text, "--label", "none"], text[0], ["--labels", "known.csv"], "small"
    for files, truth, known, out in (small, (*generated(0.1), [], "large")):
        shutil.rmtree(out, ignore_errors=True)
        command("label", *files, *known, "--llm", "none", "--dry-run", out=f"{out}-dry")
        command("label", *files, *known, "--llm", "none", out=out)
        command("evaluate", out, "--truth", truth)
        command("predict", out, *files, out=f"{out}-new")
        command("export", out, f"{out}.parquet")
        command("links", *files[: 2 if known else 4], "--llm", "none", out=f"{out}-links")
        result, seconds = timed(partial(gl.load, out))
        first = result.ids[-1], result.classes[0].name
        calls = {
            "to_frame": result.to_frame,
            "save": partial(result.save, f"{out}-copy"),
            "review_queue": result.review_queue,
            "refit": partial(result.refit, dict([first])),
            "evaluate": partial(gl.evaluate, result, truth),
        }
        print(
            f"load {seconds:.2f} s",
            *(f"{k} {timed(x)[1]:.2f} s" for k, x in calls.items()),
            sep=", ",
        )
        Path("one.csv").write_text("id,label\n" + ",".join(first))
        command("refit", out, "--labels", "one.csv")


def scale(_):
    for kind in ("parquet", "csv"):
        spent = []
        for share in (0.1, 1.0):
            files, truth = generated(share, kind)
            spent.append(command("label", *files, "--llm", "none", out=f"{kind}-{share}"))
        times, memory = np.divide(spent[1], spent[0])
        accuracy = gl.evaluate(f"{kind}-1.0", truth).accuracy
        print(f"{times:.1f}x the time, {memory:.1f}x the memory; accuracy {accuracy:.1%}")


def training(_):
    for method, epochs in (("askgnn", 20), ("lano", 2)):
        for share in (0.1, 1.0):
            options = ["--method", method, "--setting", f"epochs={epochs}", "--llm", "none"]
            command("label", *generated(share)[0], *options, out=f"{method}-{share}")


def note_time(times, *_):
    times.append(time.perf_counter())


def openima(data):
    from graphlabel.benchmark.datasets import read_dataset

    for name in FEATURE_SETS.split():
        found, rng = read_dataset(data / name), np.random.default_rng(0)
        seen = rng.permutation(len(found.classes))[: round(len(found.classes) / 2)]
        given = {n for c in seen for n in rng.permutation(np.flatnonzero(found.truth == c))[:50]}
        graph = replace(
            found.graph, labels=[x * (i in given) for i, x in enumerate(found.graph.labels)]
        )
        run = partial(gl.label, graph, llm=None, num_classes=len(found.classes))
        run(), run(method="openima", method_settings={"epochs": 1, "batches": 1})
        ends = []
        two = {"method_settings": {"epochs": 2}, "progress": partial(note_time, ends)}
        ours, theirs = timed(run)[1], timed(partial(run, method="openima", **two))[1]
        theirs += 18 * (ends[1] - ends[0])
        print(
            f"{name:<19} auto {ours:5.1f} s, openima {theirs:6.1f} s: {theirs / ours:.0f}x",
            flush=True,
        )


def encoding(data):
    from sentence_transformers import SentenceTransformer

    from graphlabel.benchmark.datasets import read_dataset
    from graphlabel.cache import Cache
    from graphlabel.encode.minilm import MINILM, MINILM_INT8
    from graphlabel.encode.text import encode_texts

    class Known:
        def __init__(self, encode, texts, vectors):
            self.known, self.rest = dict(zip(texts, vectors, strict=True)), encode

        def encode(self, texts):
            return [self.known[x] if x in self.known else self.rest([x])[0] for x in texts]

    encoders = {"plain": SentenceTransformer(MINILM, device="cpu").encode}
    for name, spec in {"default": MINILM, "int8": MINILM_INT8, "fast": "fast"}.items():
        encoder = gl.load_encoder(spec)
        encoders[name] = lambda texts, encoder=encoder: encode_texts(texts, encoder, Cache(None))
    for folder, each in (("cora", 25), ("arxiv_2023", 100)):
        graph, plain = read_dataset(data / folder).graph, None
        truth, names = dict(zip(graph.ids, graph.labels, strict=True)), sorted(set(graph.labels))
        for name, encode in encoders.items():
            encode(["Warm up."])
            vectors, seconds = timed(partial(encode, graph.texts))
            known, plain, scores = Known(encode, graph.texts, vectors), plain or seconds, []
            for start in (None, 0):
                shown = [x * (i % each == start) for i, x in enumerate(graph.labels)]
                result = gl.label(replace(graph, labels=shown), names, llm=None, encoder=known)
                scores.append(100 * gl.evaluate(result, truth).accuracy)
            print(
                f"{folder:<11} {name:<8} {seconds:6.1f} s, {plain / seconds:5.1f}x; accuracy "
                f"{scores[0]:.1f} by names, {scores[1]:.1f} with 1 label in {each}",
                flush=True,
            )


def rerun(data):
    files = [data / "cora" / f"{name}.parquet" for name in ("nodes", "edges")]
    classes = ",".join(sorted(set(gl.read_graph(*files).labels)))
    for out in ("first", "again", "again"):
        command("label", *files, "--label", "none", "--classes", classes, out=out)


if __name__ == "__main__":
    folder, work = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    suites = {x.__name__: x for x in (commands, scale, training, openima, encoding, rerun)}
    work.mkdir(exist_ok=True)
    os.chdir(work)
    for suite in sys.argv[3:]:
        suites[suite](folder)
