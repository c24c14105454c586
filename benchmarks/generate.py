"""A random labelled graph as files: by default, of ogbn-products' size.

Usage: python benchmarks/generate.py OUT_DIR [SHARE_OF_FULL_SIZE] [parquet|csv]

Classes are uneven, degrees are skewed, 70% of the edges stay inside a class, nodes are in random
order, and 8% are labelled.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

NODES, EDGES, FEATURES, CLASSES = 2_450_000, 62_000_000, 100, 47


def generate(folder, share=1.0, kind="parquet"):
    rng, count, links = np.random.default_rng(0), int(share * NODES), int(share * EDGES)
    sizes = 1 / np.arange(3, CLASSES + 3)
    truth = rng.choice(CLASSES, count, p=sizes / sizes.sum())
    members, starts = np.argsort(truth), np.r_[0, np.cumsum(np.bincount(truth, minlength=CLASSES))]
    sources = rng.integers(count, size=links)
    groups = truth[np.where(rng.random(links) < 0.7, sources, rng.integers(count, size=links))]
    targets = members[
        starts[groups] + (np.diff(starts)[groups] * rng.random(links) ** 2).astype(int)
    ]
    features = rng.standard_normal((count, FEATURES), np.float32)
    features += 0.12 * rng.standard_normal((CLASSES, FEATURES), np.float32)[truth]

    folder.mkdir(parents=True, exist_ok=True)
    names, ids = np.char.add("class ", truth.astype(str)), np.arange(count)
    write = {"parquet": parquet.write_table, "csv": csv.write_csv}[kind]
    known = np.where(rng.random(count) < 0.08, names, "")
    write(pa.table({"id": ids, "label": known}), folder / f"nodes.{kind}")
    write(pa.table({"id": ids, "label": names}), folder / f"truth.{kind}")
    write(pa.table({"source": sources, "target": targets}), folder / f"edges.{kind}")
    np.save(folder / "features.npy", features)


if __name__ == "__main__":
    generate(Path(sys.argv[1]), *map(float, sys.argv[2:3]), *sys.argv[3:])
