"""How each command's time and memory grow with ten times the nodes, the classes or a hub's degree.

Usage: python benchmarks/scaling.py WORK_DIR [AXIS ...]

The graphs are generated, with features, three edges a node and three labels a class. There is no
LLM. The axis `limit` labels 50,000 nodes with 9,999 classes, and has no smaller case.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from speed import command

# The nodes, the classes and the hub's degree, of the smaller case and of the larger.
AXES = {
    "nodes": [(10_000, 20, 0), (100_000, 20, 0)],
    "classes": [(20_000, 100, 0), (20_000, 1_000, 0)],
    "degree": [(40_001, 20, 4_000), (40_001, 20, 40_000)],
}


def generate(folder, count, classes, degree):
    rng, ids = np.random.default_rng(0), np.arange(count)
    folder.mkdir(exist_ok=True)
    truth = pd.DataFrame({"id": ids, "label": [f"class {node % classes}" for node in ids]})
    truth.to_parquet(folder / "truth.parquet")
    truth.assign(label=truth["label"][: 3 * classes]).to_parquet(folder / "nodes.parquet")
    sources = np.repeat(ids, 3)
    targets = (sources + classes * rng.integers(count // classes, size=len(sources))) % count
    ends = {
        "source": np.r_[sources, np.zeros(degree, int)],
        "target": np.r_[targets, 1 : degree + 1],
    }
    pd.DataFrame(ends).to_parquet(folder / "edges.parquet")
    features = rng.standard_normal((classes, 64))[ids % classes] + rng.standard_normal((count, 64))
    np.save(folder / "features.npy", features.astype(np.float32))
    (folder / "one.csv").write_text(f"id,label\n{count - 1},class 0\n")
    return [
        folder / "nodes.parquet",
        folder / "edges.parquet",
        "--features",
        folder / "features.npy",
    ]


def commands(size):
    folder = Path("-".join(map(str, size)))
    files, run = generate(folder, *size), str(folder / "run")
    Path(run, "corrections.json").unlink(missing_ok=True)
    for suffix in ("csv", "xlsx"):
        Path(f"{run}.{suffix}").unlink(missing_ok=True)
    return {
        "label": command("label", *files, "--llm", "none", out=run),
        "evaluate": command("evaluate", run, "--truth", folder / "truth.parquet"),
        "predict": command("predict", run, *files, out=f"{run}-new"),
        "export": command("export", run, f"{run}.csv"),
        "audit": command("audit", run, "--sample", f"{run}.xlsx"),
        "refit": command("refit", run, "--labels", folder / "one.csv"),
        "links": command("links", *files, "--llm", "none", out=f"{run}-links"),
    }


def main(work, *axes):
    Path(work).mkdir(exist_ok=True)
    os.chdir(work)
    ratios = {}
    for axis in axes or AXES:
        if axis == "limit":
            command(
                "label", *generate(Path(axis), 50_000, 9_999, 0), "--llm", "none", out="limit/run"
            )
            continue
        small, large = map(commands, AXES[axis])
        ratios[axis] = {x: "{:.1f}, {:.1f}".format(*np.divide(large[x], small[x])) for x in small}
    print("Times the time, and the memory", pd.DataFrame(ratios).to_string(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
