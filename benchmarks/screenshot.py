"""The README's picture: a review of Cora, with 20 labels a class and one class left to discover.

Usage: python benchmarks/screenshot.py DATA_DIR docs/review.png
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from page import chromium, reviewing

import graphlabel as gl


def main(data, picture):
    nodes, edges = (pd.read_parquet(Path(data, "cora", f"{x}.parquet")) for x in ("nodes", "edges"))
    known = nodes.query("label != 'Genetic Algorithms'").groupby("label").sample(20, random_state=0)
    graph = gl.Graph.from_pandas(nodes, edges, label="none", labels=known[["id", "label"]])
    with TemporaryDirectory() as work, chromium() as page:
        gl.label(graph, discover=True, budget=20).save(folder := Path(work, "run"))
        with reviewing(folder) as address:
            page.goto(address)
            page.wait_for_selector("#count")
            page.wait_for_timeout(500)
            page.screenshot(path=picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
