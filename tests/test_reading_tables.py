"""Every format, and every way of saving one, gives the same graph."""

import csv
import io
import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse
from torch_geometric.data import Data

import graphlabel as gl
from graphlabel.io.tables import read_table

IDS = ["007", "NA", "1e5", "9007199254740993"]
TEXTS = ['Café "crème", brûlée; déjà vu', "Über die Größe", "A tab and a | bar", "None"]
LABELS = ["None", "", "Théorie", ""]
NODES = pd.DataFrame({"id": IDS, "text": TEXTS, "label": LABELS})
EDGES = pd.DataFrame({"source": ["007", "NA"], "target": ["NA", "9007199254740993"]})


def contents(graph):
    upper = sparse.triu(graph.adjacency)
    edges = sorted(zip(upper.row.tolist(), upper.col.tolist(), strict=True))
    return graph.ids, graph.texts, graph.labels, edges


EXPECTED = IDS, TEXTS, LABELS, [(0, 1), (1, 3)]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}
AS_SAVED = {
    "semicolons": lambda f: f.to_csv(index=False, sep=";").encode(),
    "bars": lambda f: f.to_csv(index=False, sep="|").encode(),
    "Excel's hint": lambda f: b"sep=;\r\n" + f.to_csv(index=False, sep=";").encode(),
    "byte order mark": lambda f: f.to_csv(index=False).encode("utf-8-sig"),
    "UTF-16": lambda f: f.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows-1252": lambda f: f.to_csv(index=False).encode("cp1252"),
    "copied from a chat": lambda f: f"```csv\n{f.to_csv(index=False)}```\n".encode(),
    "old Mac lines": lambda f: f.to_csv(index=False, lineterminator="\r").encode(),
    "capitals": lambda f: f.rename(columns=lambda c: f" {c.upper()}").to_csv(index=False).encode(),
    "title": lambda f: b"Export of March\n\n" + f.to_csv(index=False).encode(),
    "empty rows": lambda f: f.to_csv(index=False, lineterminator="\n,\n\n").encode(),
    "all quoted": lambda f: f.to_csv(index=False, quoting=csv.QUOTE_ALL).encode(),
    "pandas index": lambda f: f.to_csv().encode(),
    "columns reversed": lambda f: f.iloc[:, ::-1].to_csv(index=False).encode(),
}


def as_networkx():
    graph = nx.DiGraph()
    graph.add_nodes_from(
        (i, {"text": text, "class": label}) for i, text, label in NODES.itertuples(index=False)
    )
    graph.add_edges_from(EDGES.itertuples(index=False))
    return graph


@pytest.mark.parametrize("suffix", WRITERS)
def test_table_formats(suffix):
    WRITERS[suffix](NODES, f"nodes.{suffix}")
    WRITERS[suffix](EDGES, f"edges.{suffix}")
    assert contents(gl.read_graph(f"nodes.{suffix}", f"edges.{suffix}")) == EXPECTED


@pytest.mark.parametrize("way", AS_SAVED)
def test_csv_as_people_save_it(way):
    Path("nodes.csv").write_bytes(AS_SAVED[way](NODES))
    Path("edges.csv").write_bytes(AS_SAVED[way](EDGES))
    assert contents(gl.read_graph("nodes.csv", "edges.csv")) == EXPECTED


@pytest.mark.parametrize(
    ("suffix", "write"), [("graphml", nx.write_graphml), ("gexf", nx.write_gexf)]
)
def test_network_formats(suffix, write):
    write(as_networkx(), f"graph.{suffix}")
    assert contents(gl.read_graph(f"graph.{suffix}")) == EXPECTED


def test_pandas_and_networkx():
    assert contents(gl.Graph.from_pandas(NODES, EDGES)) == EXPECTED
    assert contents(gl.Graph.from_pandas(NODES.set_index("id"), EDGES)) == EXPECTED
    assert contents(gl.Graph.from_networkx(as_networkx())) == EXPECTED


def test_pyg_shows_only_training_labels():
    data = Data(
        x=torch.eye(4),
        edge_index=torch.tensor([[0, 1], [1, 3]]),
        y=torch.tensor([0, 1, 1, -1]),
        train_mask=torch.tensor([True, False, True, True]),
    )
    graph = gl.Graph.from_pyg(data, ids=IDS, texts=TEXTS, classes=["None", "Théorie"])
    assert contents(graph) == EXPECTED
    assert np.array_equal(graph.features, np.eye(4))


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_an_edge_list_without_a_header_loses_no_edge(separator):
    NODES.to_csv("nodes.csv", index=False)
    EDGES.to_csv("edges.txt", index=False, header=False, sep=separator)
    assert contents(gl.read_graph("nodes.csv", "edges.txt")) == EXPECTED


def test_a_workbook_gives_the_sheet_that_fits():
    with pd.ExcelWriter("both.xlsx") as book:
        pd.DataFrame({"Notes": ["Read me"]}).to_excel(book, sheet_name="About", index=False)
        EDGES.to_excel(book, sheet_name="Links", index=False)
        NODES.to_excel(book, sheet_name="Papers", index=False, startrow=2, startcol=1)
    assert contents(gl.read_graph("both.xlsx", "both.xlsx")) == EXPECTED


@given(st.lists(st.text(st.characters(exclude_categories=["C"]) | st.sampled_from('\n\t",;|'))))
def test_any_text_survives_csv_and_json(texts):
    texts = [text.strip() for text in ["first", *texts]]
    records = [{"id": f"n{index}", "text": text} for index, text in enumerate(texts)]
    pd.DataFrame(records).to_csv("nodes.csv", index=False)
    Path("nodes.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert gl.read_graph("nodes.csv").texts == gl.read_graph("nodes.jsonl").texts == texts


@given(st.text('ab,"\n', max_size=12))
@example('a,"open\nb,two')
@example('a,"x,"y')
def test_csv_is_split_as_pythons_strict_reader_splits_it_or_is_refused(ending):
    text = "id,text\nn1,star\nn2,oven\n" + ending
    Path("nodes.csv").write_text(text)
    try:
        rows = [row for row in csv.reader(io.StringIO(text), strict=True) if "".join(row).strip()]
    except csv.Error:
        rows = None
    if rows and max(map(len, rows)) == 2:
        found = read_table("nodes.csv", ["id", "text"]).frame.to_numpy().tolist()
        assert found == [[*row, ""][:2] for row in rows[1:]]
    else:
        with pytest.raises(gl.InputError, match=r"stray quote|more cells"):
            read_table("nodes.csv", ["id", "text"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "has no nodes"),
        ("a.csv", "id,text\n1,x\n1,y\n", "duplicate ids .*'1'"),
        ("a.csv", "id,text\n1,x\n,y\n", "blank id"),
        ("a.csv", "id,text\n1,x\n2,y,z\n3,w\n", "Row 2 .* more cells"),
        ("a.csv", 'id,text\n1,"x\n2,y\n', "stray quote"),
        ("a.csv", "id,year\n1,1999\n", "has no text"),
        ("a.jsonl", '{"id": 1, "text": "x", "label": [[0, 1, "A"]]}', "other than the names"),
        ("a.jsonl", '{"id": 1, "text": "x"}\n{"id": 2,', "Line 2"),
        ("a.parquet", "not parquet", "cannot be read as Parquet"),
        ("a.xlsx", "not a workbook", "cannot be read as a workbook"),
        ("a.graphml", "<graphml", "cannot be read as GraphML"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, cause):
    Path(name).write_text(content)
    with pytest.raises(gl.InputError, match=cause):
        gl.read_graph(name)


def test_features_files():
    NODES.to_csv("nodes.csv", index=False)
    np.save("dense.npy", np.eye(4))
    sparse.save_npz("sparse.npz", sparse.csr_array(np.eye(4)))
    np.save("short.npy", np.eye(3))
    np.save("pickled.npy", np.array([{}] * 4))
    assert np.array_equal(gl.read_graph("nodes.csv", features="dense.npy").features, np.eye(4))
    assert gl.read_graph("nodes.csv", features="sparse.npz").features.nnz == 4
    with pytest.raises(gl.InputError, match="one row for each of the 4 nodes"):
        gl.read_graph("nodes.csv", features="short.npy")
    with pytest.raises(gl.InputError, match="cannot be read as features"):
        gl.read_graph("nodes.csv", features="pickled.npy")
