"""Small generated graphs, and an encoder and an LLM that need no download."""

import json
import re
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

import graphlabel as gl
from graphlabel.methods.baselines.openworld.method import OpenWorldBaseline
from graphlabel.methods.registry import METHODS
from graphlabel.review.service import ReviewService

WORDS = {
    "Astronomy": ["astronomy", "star", "galaxy", "telescope", "planet", "orbit", "comet"],
    "Cooking": ["cooking", "recipe", "oven", "flour", "butter", "sauce", "roast"],
    "Football": ["football", "goal", "striker", "referee", "league", "penalty", "stadium"],
}
RUSSIAN = {
    "Astronomy": ["звезда", "галактика", "телескоп", "планета", "орбита", "комета"],
    "Cooking": ["рецепт", "духовка", "мука", "масло", "соус", "жаркое"],
    "Football": ["гол", "нападающий", "судья", "лига", "пенальти", "стадион"],
}
CLASSES = list(WORDS)
DESCRIBED = {name: words[1] for name, words in WORDS.items()}
"""With these, `auto` asks for no descriptions, so every question is about a node."""
CODES = dict(zip(CLASSES, ["xa", "xb", "xc"], strict=True))
"""Class names that say nothing about the text."""

_SMALL = {"width": 16, "heads": 2, "epochs": 12, "learning_rate": 0.02}
QUICK = {
    name: _SMALL if isinstance(method, OpenWorldBaseline) else {}
    for name, method in METHODS.items()
}
QUICK["lano"] = {"epochs": 10, "warm_up": 2, "tokens": 2}
QUICK |= {name: {"width": 32, "epochs": 30} for name in ("askgnn", "graphsage")}
QUICK["graphsaint"] = {"width": 32, "epochs": 40, "learning_rate": 0.01}
"""Each method's settings for graphs of a hundred nodes."""


def tables(count=90, seed=0, noise=0.2, homophily=0.9):
    """Nodes with id, text and label, and edges. `noise` is the share of words from any topic."""
    rng = np.random.default_rng(seed)
    labels = [CLASSES[index % 3] for index in range(count)]

    def word(label):
        return rng.choice(WORDS[rng.choice(CLASSES) if rng.random() < noise else label])

    texts = [f"{' '.join(word(label) for _ in range(6))} {i}" for i, label in enumerate(labels)]
    ids = [f"n{index}" for index in range(count)]
    sources = np.repeat(np.arange(count), 3)
    alike = 3 * rng.integers(count // 3, size=len(sources)) + sources % 3
    anyone = rng.integers(count, size=len(sources))
    targets = np.where(rng.random(len(sources)) < homophily, alike, anyone)
    return (
        pd.DataFrame({"id": ids, "text": texts, "label": labels}),
        pd.DataFrame({"source": np.take(ids, sources), "target": np.take(ids, targets)}),
    )


def russian_nodes(count=90):
    """Nodes with id, text and label, whose words the default models cannot read."""
    rng, labels = np.random.default_rng(0), [CLASSES[index % 3] for index in range(count)]
    texts = [" ".join(rng.choice(RUSSIAN[label], 4, replace=False)) for label in labels]
    return pd.DataFrame({"id": range(count), "text": texts, "label": labels})


def graph_and_truth(given=0, **options):
    """The first `given` nodes keep their labels."""
    nodes, edges = tables(**options)
    hidden = nodes.assign(label=nodes["label"].where(nodes.index < given, ""))
    return gl.Graph.from_pandas(hidden, edges), nodes[["id", "label"]]


class WordEncoder:
    """A sum of one fixed random vector for each word."""

    def __init__(self, identity=None):
        self.identity, self.texts = identity, []

    def encode(self, texts):
        self.texts += texts
        return np.array([sum(map(_vector, re.findall(r"[^\W\d]+|^", t.lower()))) for t in texts])


def _vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=64) * bool(word)


def subject_of(prompt):
    """The text asked about; in a prompt of another kind, the last one quoted."""
    found = re.findall(r'^Text: """(.*)"""$', prompt, re.MULTILINE)
    return (found or ["", *prompt.split('"""')[1::2]])[-1]


def topic_of(prompt):
    text = subject_of(prompt).split()
    return max(CLASSES, key=lambda name: sum(word in WORDS[name] for word in text))


class WordLLM:
    """A simulated LLM that answers `reply(prompt)`, and keeps the prompts."""

    def __init__(self, reply=topic_of, identity=None):
        self.reply, self.identity, self.prompts = reply, identity, []

    def generate(self, prompts):
        self.prompts += prompts
        return list(map(self.reply, prompts))


def act(action, folder="run", node=None, **fields):
    """Do in a newly opened review of a folder what its page does, and give the reply."""
    service = ReviewService(Path(folder))
    state = json.loads(service.first_state())["review"]
    if action == "undo":
        fields.setdefault("step", (state["latest"] or {"step": ""})["step"])
    if node:
        fields["nodes"] = [service.review.run.ids.index(node)]
    request = {"action": action, "version": state["version"], "seen": state["seen"], **fields}
    reply = json.loads(service.respond(json.dumps(request).encode()))
    return reply | {"outcome": SimpleNamespace(**reply["outcome"])}
