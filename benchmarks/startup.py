"""Whole commands with an empty cache, each beside its baseline. The models are already fetched.

Usage: python benchmarks/startup.py DATA_DIR WORK_DIR [ENCODER]

`label` stands beside a script that only encodes the same texts with sentence-transformers, and
`predict` of ten new records beside `evaluate`. Both have five labels a class, and no LLM.
"""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
from speed import timed

PLAIN = """import sys, pandas
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("all-MiniLM-L6-v2", local_files_only=True)
model.encode(pandas.read_csv(sys.argv[1])["text"].tolist())"""


def seconds(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return timed(partial(subprocess.run, command, capture_output=True, check=True))[1]


def measure(nodes, edges, options):
    for folder in ("cache", "run", "predicted"):
        shutil.rmtree(folder, ignore_errors=True)
    old, graphlabel = nodes[10:], partial(seconds, "-m", "graphlabel")
    old.assign(label=old["label"].where(old.groupby("label").cumcount() < 5)).to_csv(
        "nodes.csv", index=False
    )
    old.to_csv("truth.csv", index=False)
    nodes[:10].drop(columns="label").to_csv("new.csv", index=False)
    files, cache = ["nodes.csv", *edges], ["--cache-dir", "cache"]
    row = {"encode alone": seconds("-c", PLAIN, "nodes.csv")}
    row["label"] = graphlabel("label", *files, "--llm", "none", *cache, *options)
    row["times faster"] = row["encode alone"] / row["label"]
    row["evaluate"] = min(graphlabel("evaluate", "run", "--truth", "truth.csv") for _ in range(3))
    row["predict"] = graphlabel("predict", "run", "new.csv", *cache)
    return row | {"times as long": row["predict"] / row["evaluate"]}


def main(data, work, *encoder):
    data, options = Path(data).resolve(), [part for x in encoder for part in ("--encoder", x)]
    Path(work).mkdir(exist_ok=True)
    os.chdir(work)
    cora = pd.read_parquet(data / "cora/nodes.parquet")
    titles = cora.assign(text=cora["title"])[["id", "text", "label"]]
    papers = titles.assign(text=cora["title"] + "\n" + cora["abstract"])
    rows = {
        "200 titles": measure(titles[:210], [], options),
        "Cora": measure(papers, [data / "cora/edges.parquet"], options),
    }
    print("Seconds", pd.DataFrame(rows).T.round(1).to_string(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
