"""OGB's ogbn-arxiv and ogbn-products, in the folders that its downloads unpack to."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.io.files import reading


def is_ogb(folder: Path) -> bool:
    return (folder / "mapping").is_dir() and any(folder.glob("raw/node-label.csv*"))


def read_ogb(folder: Path) -> tuple[Graph, NDArray[np.str_]]:
    """Read an OGB folder as a graph and each node's split.

    The graph has the raw text, or OGB's features if the text is not there.
    """

    def table(pattern: str, header: int | None = None) -> pd.DataFrame:
        path = min(folder.glob(f"{pattern}.csv*"), default=folder / pattern)
        with reading(path, "OGB's") as file:
            dtype = "str" if header == 0 else None
            return pd.read_csv(file, header=header, dtype=dtype, keep_default_na=False)

    names = table("mapping/labelidx2*", 0).iloc[:, 1].astype("str").replace("", "Unnamed")
    keys = table("mapping/nodeidx2*", 0).iloc[:, 1].astype("str")
    nodes = pd.DataFrame({"label": names.to_numpy()[table("raw/node-label")[0]]})
    texts, features = _raw_text(folder), None
    if texts is None:
        features = table("raw/node-feat").to_numpy(np.float32)
    elif not keys.isin(texts.index).any():
        raise InputError(f"The raw text in {folder} is of other nodes: fetch it again from OGB.")
    else:
        nodes[["title", "text"]] = texts[~texts.index.duplicated()].reindex(keys).to_numpy()
    split = np.full(len(nodes), "", "<U5")
    for name in ("train", "valid", "test"):
        split[table(f"split/*/{name}")[0]] = name
    edges = table("raw/edge").set_axis(["source", "target"], axis=1)
    return Graph.from_pandas(nodes, edges, features=features, label="label"), split


def _raw_text(folder: Path) -> pd.DataFrame | None:
    """Read titles and bodies by key from `titleabs.tsv` or `Amazon-3M.raw`, gzipped or not."""
    for path in sorted(folder.rglob("titleabs.tsv*"))[:1]:
        with reading(path, "OGB's titles and abstracts") as file:
            options = {"sep": "\t", "quoting": csv.QUOTE_NONE, "keep_default_na": False}
            rows = pd.read_csv(file, names=["key", "title", "text"], dtype="str", **options)  # type: ignore[call-overload]
        return pd.DataFrame(rows.set_index("key"))
    parts = []
    for path in (p for name in ("trn", "tst") for p in sorted(folder.rglob(f"{name}.json*"))[:1]):
        with reading(path, "Amazon-3M's products") as file:
            chunks = pd.read_json(file, lines=True, dtype=False, chunksize=100_000)
            parts += [chunk.set_index("uid")[["title", "content"]] for chunk in chunks]
    return pd.concat(parts) if parts else None
