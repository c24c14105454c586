"""Runs and corrections in version 1 of the formats, brought up to date as they are opened."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from graphlabel.arrays import Arrays
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import locate
from graphlabel.packing import pack, unpack
from graphlabel.run.corrections import checksum, entry_id, fingerprints

Json = dict[str, Any]

_RENAMED_SETTINGS = {"follow": "damping", "hidden": "width"}
_RESCALED_SETTINGS = "answer_weight", "second_opinion"
"""These settings of `auto` now weigh only untrusted answers, so their old values are dropped."""


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Pick the arrays whose names have this prefix, and remove it."""
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def run_from_version_1(
    record: Json, arrays: Arrays, graph: Graph | None, prefix: str
) -> tuple[Json, Arrays]:
    """Convert run.json and model.npz. The run without its corrections goes under `prefix`."""
    settings, fitted = _settings(record["settings"], graph), under("model.", arrays)
    ids, count = unpack(arrays, "ids", list), len(arrays["given"])
    evidence: Json = {x: arrays.get(x) for x in ("supporters", "held_out", "held_out_without_llm")}
    evidence |= {x: fitted.get(x) for x in ("members", "annotations")}
    evidence |= {"embeddings": fitted.get("places"), "outliers": arrays.get("strange")}
    if (asked := arrays.get("asked")) is not None:
        stated = np.full(len(asked), np.nan)
        evidence["answers"] = {"nodes": asked, "scores": arrays["said"], "stated": stated}
    reducer = {name: x for name, x in under("features.", fitted).items() if len(x)}
    encoding = {
        "reducer": reducer if "features.rarity" in fitted or settings["encoder"] else None,
        "class_vectors": fitted.get("names"),
    }
    details = {"ids": ids[:count], "cited": ids[count:], "class_map": fitted.get("moves")}
    converted = {name: arrays[name] for name in ("probabilities", "given", "answers")}
    converted |= pack(details | {"evidence": evidence, "encoding": encoding}, "details")
    if "moves" not in fitted and (model := _model(settings, fitted)):
        converted |= pack(model | {"settings": settings[settings["method"]]}, "model")
    if first := under("unreviewed.", arrays):
        about, first = run_from_version_1(unpack(first, "record", dict), first, graph, prefix)
        converted |= {prefix + name: x for name, x in (first | pack(about, "record")).items()}
    return record | {"settings": settings}, converted


def corrections_from_version_1(
    decisions: list[dict[str, str]], graph: Graph | None, encoder: str | None
) -> list[Json]:
    """Give each decision an id, and tie it to what its nodes hold in the graph stored beside it."""
    members = [json.loads(decision.get("members", "{}")) for decision in decisions]
    ids = {x["node"] for x in decisions if "node" in x}.union(
        *(y for x in members for y in x.values())
    )
    nodes = locate(graph.ids if graph else [""], pd.Series(list(ids), dtype="str")).tolist()
    node_of = {id: node for id, node in zip(ids, nodes, strict=True) if node >= 0}
    marks = dict(zip(node_of, fingerprints(graph, encoder, list(node_of.values())), strict=True))
    entries = []
    for turn, (old, noted) in enumerate(zip(decisions, members, strict=True)):
        named = {
            part: {"name": old[part], "members": {x: marks.get(x, "") for x in noted.get(part, ())}}
            for part in old.keys() & {"label", "rename", "to", "dismiss"}
        }
        entry: Json = {"kind": "dismiss", "target": named.get("dismiss")}
        if "node" in old:
            node, mark = old["node"], old["text"]
            if graph and node in marks:
                unchanged = mark == checksum(graph.texts[node_of[node]].encode(errors="replace"))
                mark = marks[node] if unchanged else mark
            entry = {"kind": "relabel", "node": node, "fingerprint": mark, "to": named["label"]}
        elif "rename" in old:
            entry = {"kind": "rename", "target": named["rename"], "to": named["to"]}
        entries.append(entry | {"id": entry_id(turn, checksum(json.dumps(old).encode()))})
    return entries


def _settings(old: Mapping[str, Any], graph: Graph | None) -> Json:
    own = old[old["method"]].items()
    return {
        **old,
        old["method"]: {
            _RENAMED_SETTINGS.get(k, k): x
            for k, x in own
            if k not in _RESCALED_SETTINGS or old["method"] != "auto"
        },
        "small_llm": old["llm"].startswith("local:"),  # Its size was not recorded.
        "corrections": corrections_from_version_1(
            old.get("corrections", []), graph, old["encoder"]
        ),
    }


def _model(settings: Json, old: Arrays) -> Json | None:
    """Lay a model out as its method's dataclass now has it, but for its settings."""
    if "on_smooth" in old:
        return _auto_model(old, columns=len(settings["columns"].get("link_by") or ()))
    if "readout" in old:
        listed, threshold = old["threshold"].tolist()
        classifier = {
            "centre": old.get("centre") if old["dense"] else None,
            "encoder": under("encoder.", old),
            "readout": {"weights": old["readout"], "listed": int(listed), "threshold": threshold},
            "scaling": old["scaling"].tolist(),
            "columns": old["columns"],
        }
        return {"classifier": classifier, "name": settings["method"]}
    if "w1" in old:
        weights = {f"layers.near.{n}.weight": old[f"w{n + 1}"] for n in range(2)}
        weights |= {f"layers.near.{n}.bias": old[f"b{n + 1}"] for n in range(2)}
        return {"gcn": True, "centre": np.zeros(len(old["w1"]), "f"), "weights": weights}
    if weights := under("network.", old):
        return {"gcn": False, "centre": old["centre"], "weights": weights}
    return {"settings": {}} if settings["method"] == "propagation" else None


def _auto_model(old: Arrays, columns: int) -> Json:
    """Split `auto`'s two weight matrices, each ending in a row of biases, into today's views."""
    smooth, own, width, topics = old["on_smooth"], old["on_own"], len(old["centre"]), None
    if len(old.get("words.axes", ())):
        topics = under("words.", old) | {"terms": unpack(old, "words.terms", list)}
    return {
        "preprocessing": {
            "centre": old["centre"],
            "topics": topics,
            "topic_centre": old.get("words.centre"),
            "link_strengths": np.ones(1 + columns),
        },
        "smoothing": {
            "damping": float(old["follow"]),
            "text_links": bool(old["text_links"]),
            "centre": old["smooth_centre"],
        },
        "views": {},
        "linear": {
            "on_views": {"smooth": smooth[:-1], "encoder": own[:width], "topics": own[width:-1]},
            "bias": smooth[-1] + own[-1],
            "on_links": float(old["on_links"]),
        },
        "points": {},
        "slip": 0.0,
        "seeds": old.get("members"),
    }
