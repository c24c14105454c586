"""Twelve invented records, as other tools export them. Each case has its right reading."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import networkx as nx
import pandas as pd
import pyarrow as pa
import zstandard
from pyarrow import parquet

CLASSES = ["Astronomy", "Cooking", "Football"]
TITLES = [
    f"{opening} {subject}"
    for opening in ("Notes on the", "A guide to the", "Why we like the", "All about the")
    for subject in ("star and planet", "oven and the crème", "goal and striker")
]
BODIES = [f"This piece looks closely at one thing. {title}." for title in TITLES]
BOTH = [f"{title}\n{body}" for title, body in zip(TITLES, BODIES, strict=True)]
N = range(len(TITLES))
NUMBERS, KEYS = [str(i) for i in N], [f"K{i}" for i in N]
EDGES = [(i, i + 3) for i in range(9)]
MAILS, LINKS = [f"person{i}@example.org" for i in N], [f"https://example.org/p/{i}" for i in N]
SOME_LABELS = CLASSES + [""] * 9


@dataclass
class Case:
    files: dict
    """The content of each file. The first holds the nodes, and any second the edges."""
    ids: list = field(default_factory=NUMBERS.copy)
    texts: list = field(default_factory=TITLES.copy)
    labels: list = field(default_factory=lambda: [""] * 12)
    edges: int = 0
    options: dict = field(default_factory=dict)

    def write(self):
        for name, content in self.files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(dict.fromkeys(Path(name).parts[0] for name in self.files))


def table(columns, **options):
    return pd.DataFrame(columns).to_csv(index=False, **options)


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def as_parquet(columns, **metadata):
    written = io.BytesIO()
    parquet.write_table(pa.table(columns).replace_schema_metadata(metadata), written)
    return written.getvalue()


def zipped(name, content):
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w") as archive:
        archive.writestr(name, content)
    return written.getvalue()


def edge_lines(pattern):
    return "".join(pattern.format(*edge) for edge in EDGES)


def gexf(node, declared="", namespace="http://www.gexf.net/1.3"):
    edges = edge_lines('<edge source="{}" target="{}"/>')
    return (
        f'<gexf xmlns="{namespace}" xmlns:viz="{namespace}/viz"><graph>{declared}'
        f"<nodes>{''.join(map(node, N))}</nodes><edges>{edges}</edges></graph></gexf>"
    )


def graphml(keys, nodes):
    edges = edge_lines('<edge source="{}" target="{}"/>')
    return (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml">'
        f'{keys}<graph edgedefault="directed">{nodes}{edges}</graph></graphml>'
    )


def drawn(node, caption, inside=""):
    shape = f"<y:ShapeNode><y:NodeLabel>{caption}</y:NodeLabel></y:ShapeNode>"
    return f'<node id="{node}"><data key="g">{shape}</data>{inside}</node>'


PLAIN = table({"id": N, "title": TITLES})
RECORDS = [{"id": i, "title": TITLES[i]} for i in N]
NETWORK = nx.Graph(EDGES)
NETWORK = nx.compose(nx.empty_graph(12), NETWORK)
nx.set_node_attributes(NETWORK, dict(enumerate(TITLES)), "title")
WEB_OF_SCIENCE = {
    "PT": "J",
    "AU": "Doe, J; Roe, R",
    "TI": TITLES,
    "ID": [f"PATTERNS; WORD{i}" for i in N],
    "AB": [body.replace("closely", 'closely, "in short",') for body in BODIES],
    "C1": [f"Univ Example, Dept {i}, Sometown" for i in N],
    "EM": MAILS,
    "FX": [f"We thank the example foundation for its grant number {i}." for i in N],
    "UT": [f"WOS:{i:015}" for i in N],
}
LAYOUT = '<viz:position x="1.5" y="2"/><viz:color r="0" g="40" b="60"/>'
STUDIO = {"from_name": "label", "type": "choices"}

CASES = {
    "Zotero": Case(
        {
            "items.csv": table(
                {"Key": KEYS, "Item Type": "article", "Title": TITLES, "DOI": ""}
                | {"Publication Title": BODIES[::-1], "Abstract Note": BODIES, "Url": LINKS},
                quoting=csv.QUOTE_ALL,
            )
        },
        KEYS,
        BOTH,
    ),
    "Web of Science": Case(
        {
            "savedrecs.txt": "\ufeff"
            + table(WEB_OF_SCIENCE, sep="\t", quoting=csv.QUOTE_NONE, quotechar="~")
            .replace("\n", "\t\n")
            .replace("\t\n", "\n", 1)
        },
        WEB_OF_SCIENCE["UT"],
        [f"{a}\n{b}" for a, b in zip(TITLES, WEB_OF_SCIENCE["AB"], strict=True)],
    ),
    "Scopus": Case(
        {
            "scopus.csv": table(
                {"Title": TITLES, "DOI": [f"10.1/{i}" * (i != 5) for i in N], "Link": LINKS}
                | {"Abstract": ["[No abstract available]", *BODIES[1:]], "EID": KEYS}
            )
        },
        KEYS,
        [TITLES[0], *BOTH[1:]],
    ),
    "Jira": Case(
        {
            "jira.csv": "Issue key,Summary,Sprint,Sprint,Labels,Labels\n"
            + "".join(f"K{i},{TITLES[i]},S1,,web,urgent\n" for i in N)
        },
        KEYS,
        options={"label": "none"},
    ),
    "Jira, whose links name the other id": Case(
        {
            "jira.csv": table({"Issue key": KEYS, "Issue id": N, "Summary": TITLES}),
            "links.csv": "a,b\n" + edge_lines("{},{}\n"),
        },
        edges=9,
    ),
    "Shopify": Case(
        {
            "products.csv": table(
                {"Handle": KEYS, "Title": TITLES, "Image Src": LINKS}
                | {
                    "Body (HTML)": [
                        f'<p class="a">{x.replace("è", "&egrave;")}</p>' for x in BODIES
                    ]
                }
            )
        },
        KEYS,
        BOTH,
    ),
    "a contact form": Case(
        {
            "form.csv": table(
                {"Name": [f"Ann Doe{'e' * i}" for i in N], "Email": MAILS, "Message": BODIES}
                | {"Where": [f"{i + 1} Long Acre Street in Sometown" for i in N]}
            )
        },
        texts=BODIES,
    ),
    "a survey, with a second header and a footer": Case(
        {
            "a.csv": "Started,Seconds,Your full name,What did you read?\nDate,Time,Name,Topic\n"
            + "".join(f"2020-01-01,5,Ann Bea Doe{'e' * i},{TITLES[i]}\n" for i in N)
            + "\nConfidential\n"
        }
    ),
    "a shop's variants": Case(
        {
            "a.csv": table(
                {"Handle": [i // 2 for i in N], "Title": [TITLES[i] * (1 - i % 2) for i in N]}
            )
        },
        texts=[TITLES[i - i % 2] for i in N],
    ),
    "prose with a word of origin": Case(
        {"a.csv": table({"id": N, "user_message": TITLES, "channel": ["web", "phone"] * 6})}
    ),
    "Twitter, with a list of users": Case(
        {"a.json": json.dumps({"data": RECORDS, "includes": {"users": [{"name": "Ann"}] * 20}})}
    ),
    "VOSviewer": Case(
        {
            "a.json": json.dumps(
                {
                    "network": {
                        "items": RECORDS,
                        "links": [{"source_id": a, "target_id": b} for a, b in EDGES],
                    }
                }
            )
        },
        edges=9,
    ),
    "nested records": Case({"a.json": json.dumps([RECORDS[0] | {"children": RECORDS[1:]}])}),
    "names in German": Case(
        {"a.csv": table({"Preis": "1,50", "Titel": TITLES, "Inhalt": BODIES}, sep=";")},
        texts=BOTH,
    ),
    "a body of another name": Case(
        {"a.csv": table({"id": N, "title": TITLES, "blurb": BODIES, "notes": BOTH})}, texts=BOTH
    ),
    "neo4j-admin": Case(
        {
            "nodes.csv": table({"paper:ID(P)": N, "title:string": TITLES, ":LABEL": "Article"}),
            "rels.csv": ":END_ID(P),:TYPE,:START_ID(P)\n" + edge_lines("{},CITES,{}\n"),
        },
        edges=9,
    ),
    "APOC's CSV": Case(
        {
            "all.csv": "_id,_labels,title,_start,_end,_type\n"
            + "".join(f"{i},:Article,{TITLES[i]},,,\n" for i in N)
            + edge_lines(",,,{},{},CITES\n")
        },
        edges=9,
    ),
    "APOC's JSON": Case(
        {
            "all.json": lines(
                {"type": "node", "id": i, "labels": ["AB"[i % 2]], "properties": {"title": x}}
                for i, x in enumerate(TITLES)
            )
            + lines(
                {
                    "type": "relationship",
                    "id": a,
                    "label": "C",
                    "start": {"id": a},
                    "end": {"id": b},
                }
                for a, b in EDGES
            )
        },
        edges=9,
    ),
    "APOC's GraphML": Case(
        {
            "a.graphml": graphml(
                '<key id="title" for="node" attr.name="title"/>',
                "".join(
                    f'<node id="{i}"><data key="labels">:Article</data>'
                    f'<data key="title">{TITLES[i]}</data></node>'
                    for i in N
                ),
            )
        },
        edges=9,
    ),
    "yEd, with a folded group": Case(
        {
            "a.graphml": graphml(
                '<key id="g" for="node" yfiles.type="nodegraphics"/>',
                drawn(
                    "box", "Kitchen", f"<graph>{''.join(drawn(i, TITLES[i]) for i in N)}</graph>"
                ),
            )
        },
        ["box", *NUMBERS],
        ["Kitchen", *TITLES],
        [""] * 13,
        edges=9,
    ),
    "GraphML's defaults, and a number that is none": Case(
        {
            "a.graphml": graphml(
                '<key id="t" attr.name="title"/><key id="y" attr.name="year" attr.type="int"/>'
                '<key id="c" for="node" attr.name="class"><default>Cooking</default></key>',
                "".join(
                    f'<node id="{i}"><data key="t">{TITLES[i]}</data><data key="y">n.d.</data>'
                    + '<data key="c"/>' * (i != 1)
                    + "</node>"
                    for i in N
                ),
            )
        },
        labels=["", "Cooking"] + [""] * 10,
        edges=9,
    ),
    "Gephi 0.9, with a layout": Case(
        {"a.gexf": gexf(lambda i: f'<node id="{i}" label="{TITLES[i]}">{LAYOUT}</node>')}, edges=9
    ),
    "Gephi, where some names are the ids": Case(
        {
            "a.gexf": gexf(
                lambda i: f'<node id="{i}" label="{TITLES[i] if i > 1 else i}"/>',
                '<attributes class="node"><attribute id="0" title="class">'
                "<default/></attribute></attributes>",
                "http://www.gexf.net/1.2draft",
            )
        },
        texts=["0", "1", *TITLES[2:]],
        edges=9,
    ),
    "node-link JSON": Case({"g.json": json.dumps(nx.node_link_data(NETWORK), indent=2)}, edges=9),
    "adjacency JSON": Case({"g.json": json.dumps(nx.adjacency_data(NETWORK))}, edges=9),
    "Cytoscape": Case({"g.cyjs": json.dumps(nx.cytoscape_data(NETWORK))}, edges=9),
    "D3, whose links count the nodes": Case(
        {
            "g.json": json.dumps(
                {
                    "nodes": [{"name": title} for title in TITLES],
                    "links": [{"source": a, "target": b} for a, b in EDGES],
                }
            )
        },
        edges=9,
    ),
    **{
        f"SNAP, with {name}": Case(
            {
                "nodes.csv": PLAIN,
                "edges.txt": "# A toy, made in 2020\n# Nodes: 12\n# FromNodeId\tToNodeId\n"
                + edge_lines(pattern),
            },
            edges=9,
        )
        for name, pattern in {
            "tabs": "{}\t{}\n",
            "spaces": "{} {} \n",
            "weights": " {}  {} 1\n",
        }.items()
    },
    "edges by name": Case(
        {
            "nodes.csv": table({"name": TITLES}),
            "edges.csv": table([{"from": TITLES[a], "to": TITLES[b]} for a, b in EDGES]),
        },
        TITLES,
        edges=9,
    ),
    **{
        f"compressed as {suffix}": Case({f"nodes.csv.{suffix}": pack(PLAIN.encode())})
        for suffix, pack in {
            "gz": gzip.compress,
            "bz2": bz2.compress,
            "xz": lzma.compress,
            "zst": zstandard.compress,
        }.items()
    },
    "JSON in a zip": Case({"download.zip": zipped("a.jsonl", lines(RECORDS))}),
    "Spark's parts": Case(
        {f"out/part-{i}.parquet": as_parquet({"id": [i], "title": [TITLES[i]]}) for i in N}
        | {"out/_SUCCESS": "", "out/.part-0.parquet.crc": "x"}
    ),
    "Hugging Face": Case(
        {
            "train.parquet": as_parquet(
                {"text": TITLES, "label": [0, 1, 2] + [-1] * 9},
                huggingface=json.dumps({"info": {"features": {"label": {"names": CLASSES}}}}),
            )
        },
        labels=SOME_LABELS,
    ),
    "Parquet, with dates that pandas lacks": Case(
        {
            "a.parquet": as_parquet(
                {"title": TITLES, "ends": pa.array([2**31 - 1] * 12, pa.date32())}
            )
        }
    ),
    "doccano": Case(
        {"all.jsonl": lines(x | {"label": CLASSES[i : i + 1]} for i, x in enumerate(RECORDS))},
        labels=SOME_LABELS,
    ),
    "lists that pandas printed": Case(
        {"a.csv": table({"title": TITLES, "label": [CLASSES[i : i + 1] for i in N]})},
        labels=SOME_LABELS,
    ),
    "Prodigy": Case(
        {
            "a.jsonl": lines(
                x | {"label": CLASSES[i % 3], "answer": "accept" if i < 3 else "reject"}
                for i, x in enumerate(RECORDS)
            )
        },
        labels=SOME_LABELS,
    ),
    "Label Studio's tasks": Case(
        {
            "a.json": json.dumps(
                [
                    {
                        "id": 100 + i,
                        "data": x,
                        "annotations": [
                            {"result": [STUDIO | {"value": {"choices": [name]}}]}
                            for name in CLASSES[i : i + 1]
                        ],
                    }
                    for i, x in enumerate(RECORDS)
                ]
            )
        },
        labels=SOME_LABELS,
    ),
    "WordPress's API": Case(
        {
            "posts.json": json.dumps(
                [
                    {"id": i, "link": LINKS[i], "title": {"rendered": TITLES[i]}}
                    | {"content": {"rendered": f"<p>{BODIES[i]}</p>\n<script>a()</script>"}}
                    for i in N
                ]
            )
        },
        texts=BOTH,
    ),
    "Elasticsearch": Case(
        {
            "a.json": json.dumps(
                {"hits": {"hits": [{"_id": KEYS[i], "_source": {"title": TITLES[i]}} for i in N]}}
            )
        },
        KEYS,
    ),
    "MongoDB": Case(
        {"a.json": lines({"_id": {"$oid": KEYS[i]}, "title": TITLES[i]} for i in N)}, KEYS
    ),
    **{
        f"pandas' JSON by {orient}": Case({"a.json": pd.DataFrame(RECORDS).to_json(orient=orient)})
        for orient in ("columns", "index", "split", "table")
    },
    "R": Case(
        {
            "a.csv": '"","title","label"\n'
            + "".join(
                f'"{i}","{TITLES[i]}",{json.dumps(x) if x else "NA"}\n'
                for i, x in enumerate(SOME_LABELS)
            )
        },
        labels=SOME_LABELS,
    ),
}
