"""Two labelled sets that chose none of the defaults, from files that a Debian system can fetch.

Usage: python benchmarks/new_sets.py DATA_DIR

debian   the packages of twelve sections, by name and summary, linked by their dependencies
emoji    the names of the emoji, in Unicode's groups, with no links

They need `apt-get update` and `apt-get install unicode-data`.
"""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

SECTIONS = "database editors electronics fonts games graphics hamradio mail math sound tex video"
EMOJI = Path("/usr/share/unicode/emoji/emoji-test.txt")


def debian():
    nodes, edges = {}, []
    for entry in subprocess.check_output(["apt-cache", "dumpavail"], text=True).split("\n\n"):
        fields = dict(re.findall(r"^(\S+): (.*)", entry, re.MULTILINE))
        if fields.get("Section") in SECTIONS.split():
            name = fields["Package"]
            nodes[name] = name, f"{name}: {fields['Description']}", fields["Section"]
            needed = ",".join(fields.get(key, "") for key in ("Depends", "Recommends", "Suggests"))
            edges += [(name, other) for other in re.findall(r"(?:^|[,|]) ?([\w.+-]+)", needed)]
    return list(nodes.values()), [edge for edge in edges if edge[1] in nodes]


def emoji():
    nodes, group = [], None
    for line in EMOJI.read_text("utf-8").splitlines():
        group = line.removeprefix("# group: ") if line.startswith("# group: ") else group
        found = re.search(r"; fully-qualified +# \S+ E\S+ (.*)", line)
        if found and "skin tone" not in found[1]:
            nodes.append((len(nodes), found[1], group))
    return nodes, []


for build in (debian, emoji):
    nodes, edges = build()
    folder = Path(sys.argv[1], build.__name__)
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(nodes, columns=["id", "text", "label"]).to_parquet(folder / "nodes.parquet")
    if edges:
        pd.DataFrame(edges, columns=["source", "target"]).to_parquet(folder / "edges.parquet")
    print(f"{folder}: {len(nodes):,} nodes, {len(edges):,} edges")
