"""Labels by English class names, and by five labels a class, on texts in other languages.

Usage: python benchmarks/languages.py [ENCODER ...]

The texts are up to 600 of Debian's package descriptions in each language, by its translators, and
the classes are Debian's sections. `default` stands for naming no encoder. It needs:

    apt-get update -o Acquire::Languages=en,de,fr,pl,ru,ja
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

import graphlabel as gl

LISTS = Path(os.environ.get("APT_LISTS", "/var/lib/apt/lists"))
LANGUAGES = "en", "de", "fr", "pl", "ru", "ja"
SECTIONS = "fonts", "games", "graphics", "mail", "math", "sound"


def entries(pattern):
    file = max(LISTS.glob(pattern), key=lambda path: path.stat().st_size)
    text = subprocess.check_output(["/usr/lib/apt/apt-helper", "cat-file", file], text=True)
    return (
        dict(re.findall(r"^(\S+): (.*(?:\n .*)*)", x, re.MULTILINE)) for x in text.split("\n\n")
    )


def packages(language, sections):
    texts = {
        x["Package"]: x[f"Description-{language}"]
        for x in entries(f"*Translation-{language}*")
        if x
    }
    rows = [(name, text[:300], sections.get(name)) for name, text in texts.items()]
    frame = pd.DataFrame(rows, columns=["id", "text", "label"]).drop_duplicates("text")
    return frame[frame["label"].isin(SECTIONS)].sample(frac=1, random_state=0)[:600]


def main(*encoders):
    sections, table = {x["Package"]: x["Section"] for x in entries("*_Packages*") if x}, {}
    for language in LANGUAGES:
        nodes = packages(language, sections)
        for encoder in encoders or ["default"]:
            for each in (0, 5):
                shown = nodes["label"].where(nodes.groupby("label").cumcount() < each, "")
                named = {"encoder": encoder} if encoder != "default" else {}
                result = gl.label(nodes.assign(label=shown), SECTIONS, llm=None, **named)
                right = gl.evaluate(result, nodes[["id", "label"]]).accuracy
                sure = result.frame.query("source != 'given'")["confidence"].mean()
                cell = f"{100 * right:.0f} at {100 * sure:.0f}"
                table.setdefault((encoder[-24:], each), {})[language] = cell
    print(
        "Accuracy at mean confidence, by encoder and labels a class", pd.DataFrame(table), sep="\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
