"""Accuracy against questions, from the runs that `graphlabel benchmark label-free` has kept.

Usage: python benchmarks/plot.py RUNS_DIR OUT.png
"""

import json
import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

PANELS = {"cora": "recorded:gpt-3.5-turbo-tape", "citeseer": "recorded:gpt-3.5-turbo"}

records = (json.loads(file.read_text()) for file in Path(sys.argv[1]).glob("*.json"))
runs = pd.DataFrame([record["case"] | record["figures"] for record in records])
runs = runs[(runs["protocol"] == "label-free") & (runs["settings"].str.len() == 0)]
runs = runs[~runs["described"]]
figure = Figure(figsize=(9, 3.4), layout="constrained")
for axes, (name, llm) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
    own = runs[runs["folder"].map(lambda folder: Path(folder).name) == name]
    for method, rows in own[own["llm"] == llm].groupby("method"):
        points = rows.groupby("budget")[["questions", "accuracy"]].agg(["mean", "std"])
        asked, _, mean, deviation = points.sort_values(("questions", "mean")).to_numpy().T
        axes.errorbar(asked, mean, deviation, marker="o", label=method)
    alone = own[own["llm"] == "none"]["accuracy"].mean()
    axes.axhline(alone, color="grey", linestyle="--", label="auto, no LLM")
    axes.set(xscale="log", xlabel="questions", ylabel="accuracy (%)", title=f"{name}, {llm}")
    axes.legend()
figure.savefig(sys.argv[2], dpi=100)
