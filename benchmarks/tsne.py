"""LANO's Figure 4: OpenIMA's and LANO's embeddings by t-SNE, coloured by the true class.

Usage: python benchmarks/tsne.py SET_DIR OUT.png [LLM]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.manifold import TSNE

from graphlabel.benchmark.cases import Case
from graphlabel.benchmark.runner import Runner

folder, out, llm = [*sys.argv[1:], "none"][:3]
figure, panels = pyplot.subplots(1, 2, figsize=(8, 4), layout="constrained")
for panel, method in zip(panels, ("openima", "lano"), strict=True):
    case = Case("open-world", folder, method, llm, labels="50")
    result, data, _ = Runner(Path(), None, None).label(case, seed=0)
    shown = np.random.default_rng(0).permutation(len(data.truth))[:4000]
    points = TSNE(random_state=0).fit_transform(result.embeddings[shown].astype(np.float32))
    panel.scatter(*points.T, c=data.truth[shown], s=4, cmap="tab20", linewidths=0)
    panel.set(title=method, xticks=[], yticks=[])
figure.savefig(out, dpi=90)
