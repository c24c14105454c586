"""Files as other tools export them are read rightly, or refused with their cause."""

import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import torch
from exports import BODIES, CASES, CLASSES, EDGES, MAILS, PLAIN, TITLES, N, edge_lines, table
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

import graphlabel as gl


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tool", CASES)
def test_each_export_has_its_right_reading(tool):
    case = CASES[tool]
    graph = gl.read_graph(*case.write(), **case.options)
    assert (graph.ids, graph.texts) == (case.ids, case.texts)
    assert (graph.labels, graph.edge_count) == (case.labels, case.edges)


def test_prose_that_is_left_out_is_named(caplog):
    gl.read_graph(*CASES["Web of Science"].write())
    assert "not read as text: FX." in caplog.text


def read(content, name="a.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return gl.read_graph(name, **options)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,text,label\na,star,A\nc,butter, flour and sugar,\nd,comet,\n", "Row 2 .*'c'"),
        ("id,text,label\nc,1,000 ways,\nb,2,000 ways,\nd,comet,\n", "Row 1 .*'c'"),
        (table({"id": N, "title": TITLES}, header=False), "no header"),
        ("\n".join(TITLES), "no header"),
        (table({"id": N, "contact": MAILS}), "has no text"),
        (table({"paper_id": [0, *N[:-1]], "title": TITLES}), "duplicate ids"),
        (PLAIN.encode() + "12,déjà vu\n".encode("cp1252"), "mixes UTF-8 .* line 14"),
        ("TY  - JOUR\nTI  - A star\nER  - \n", "RIS"),
        ("FN Clarivate\nVR 1.0\nPT J\nTI A star\n", "tagged fields"),
        ("@article{doe,\n  title = {A star}\n}\n", "BibTeX"),
        ('<?xml version="1.0"?>\n<rss></rss>', "XML"),
        ("%%MatrixMarket matrix\n3 3 1\n1 2 1\n", "Matrix Market"),
        (json.dumps({"cards": [{"name": "a"}], "actions": [{"id": 1}]}), "several lists"),
        ("graph [\n  node [ id 1 ]\n]\n", "GraphML"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(gl.InputError, match=cause):
        read(content, "a.txt")


def test_a_guessed_id_is_no_secret_and_moves_no_label():
    secret = [f"a{i}f" for i in N]
    frame = pd.DataFrame({"api_key": secret, "line_no": range(1, 13), "title": TITLES})
    graph = gl.Graph.from_pandas(frame, labels=pd.DataFrame({"id": [3], "label": "A"}))
    assert graph.labels.index("A") == 3
    assert gl.Graph.from_pandas(frame).columns.id == "line_no"
    assert gl.Graph.from_pandas(frame, id="none").ids[0] == "0"


@pytest.mark.parametrize("hint", ["Plainly {label}, as item {row} shows us all", None])
def test_a_guessed_column_that_was_written_from_the_labels_is_no_text(hint):
    labels = CLASSES * 2 + [""] * 6
    why = [
        hint.format(label=x, row=i) if hint else BODIES[i] * bool(x) for i, x in enumerate(labels)
    ]
    assert read(table({"title": TITLES, "label": labels, "why": why})).texts == TITLES


def test_a_folder_of_other_files_is_no_table():
    CASES["neo4j-admin"].write()
    with pytest.raises(gl.InputError, match="not the parts of one table"):
        gl.read_graph(".")


def test_a_quote_in_tsv_is_an_ordinary_character_unless_it_must_be_more():
    plain = read('id\ttext\na\t"Star atlas\nb\toven\nc\ttelescope 12"\n', "a.tsv")
    assert plain.texts == ['"Star atlas', "oven", 'telescope 12"']
    assert read('id\ttext\na\t"Star\natlas"\nb\toven\n', "a.tsv").texts == ["Star\natlas", "oven"]


@given(st.lists(st.lists(st.text('a ,"\n\t;', max_size=4), min_size=1, max_size=3), max_size=8))
def test_short_rows_keep_their_places_and_their_cells(rows):
    rows = [[f"n{at}", *row] for at, row in enumerate([["a", "b", "c"], *rows])]
    quoted = (",".join('"{}"'.format(x.replace('"', '""')) for x in row) for row in rows)
    found = read("\n".join(["id,text,b,c", *quoted]), keep="all").table
    assert found.to_numpy().tolist() == [[*row[1:], "", ""][:3] for row in rows]


def test_a_word_in_a_record_is_not_taken_for_the_header():
    kinds = ["Book", "Book", "Review"] * 4
    assert read(table({"Titel": TITLES, "Art": kinds})).texts == TITLES


def test_text_that_only_mentions_markup_stays_whole():
    texts = ["Why is <b> bold, and vector<int> not?", *TITLES]
    assert read(table({"text": texts})).texts == texts
    for whole, plain in {
        "x = a**2 + b**2": "x = a**2 + b**2",
        "<p>why is <script> blocked</p>": "why is <script> blocked",
        "<p>cut</p><img" + ' a="x"' * 60: "cut\n<img" + ' a="x"' * 60,
    }.items():
        assert read(table({"text": [whole]})).texts == [plain]
    assert read(table({"text": ["<p>A vector<int> &amp; more</p>"]})).texts == [
        "A vector<int> & more"
    ]


def test_json_numbers_stay_as_typed():
    records = [f'{{"id": 1.{x}, "text": "star \\ud83d", "label": 3.{x}}}' for x in (1, 10)]
    graph = read("\n".join(records), "a.jsonl")
    assert (graph.ids, graph.labels) == (["1.1", "1.10"], ["3.1", "3.10"])


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        ("a,b,c\n" + "".join(f"{b},{a},{11 - a}\n" for a, b in EDGES), "3 of its columns"),
        ("".join(f"{b} {a % 2} {a}\n" for a, b in EDGES), "3 of its columns"),
        ("".join(f"{b} {a} {a % 2 + 1}\n" for a, b in EDGES), None),
        ("kind,a,b,weight\n" + edge_lines("cites,{0},{1},{0}\n"), None),
    ],
)
def test_an_edge_list_with_three_columns_of_ids_is_not_guessed_at(edges, cause):
    Path("edges.txt").write_text(edges)
    if cause:
        with pytest.raises(gl.InputError, match=cause):
            read(PLAIN, edges="edges.txt")
    else:
        found = read(PLAIN, edges="edges.txt").adjacency.nonzero()
        assert [edge for edge in zip(*found, strict=True) if edge[0] < edge[1]] == EDGES


@pytest.mark.parametrize("option", ["edges", "labels"])
def test_row_numbers_that_may_count_from_one_are_not_guessed_at(option):
    header = {"edges": "source,target\n", "labels": "id,label\n"}[option]
    Path("other.csv").write_text(f"{header}1,2\n")
    with pytest.raises(gl.InputError, match="from 0 or from 1"):
        read(table({"title": TITLES}), **{option: "other.csv"})
    Path("other.csv").write_text(f"{header}0,2\n")
    graph = read(table({"title": TITLES}), **{option: "other.csv"})
    assert graph.edge_count + sum(map(bool, graph.labels)) == 1


def labelled(cells, name="label"):
    return read(table({"id": N, "title": TITLES, name: [*cells, *[""] * 12][:12]}))


@pytest.mark.parametrize(
    ("cells", "classes", "cause"),
    [
        ([f"Name {i}" for i in range(9)], None, "look like names"),
        (["Red", "Blue"] * 6, CLASSES, "None of the labels"),
        (["0", "1", "2"], CLASSES, "None of the labels"),
        *(
            ([f"Cooking{x}Football"], CLASSES, "joins several")
            for x in ("; ", "|", "#", "/", " & ", " and ", " ", "、")
        ),
        (CLASSES + ["None"] * 9, None, "Is 'None' a class"),
        (["0", "1"] + ["-1"] * 10, None, "Is '-1' a class"),
        (CLASSES + ["999"] * 9, CLASSES, "Is '999' a class"),
    ],
)
def test_implausible_labels_are_refused_unless_they_are_listed(label, cells, classes, cause):
    with pytest.raises(gl.InputError, match=cause):
        label(labelled(cells), classes)
    assert label(labelled(cells), [*CLASSES, *cells]).to_frame()["label"][0] == cells[0]


def test_one_class_for_every_node_is_no_labelling(label, caplog):
    assert not any(labelled(["Article"] * 12, "category").labels)
    assert "kind of node ('Article')" in caplog.text
    same = labelled(["Cooking"] * 12)
    assert label(TITLES, CLASSES).predict(same).to_frame()["source"].eq("given").all()
    labelled(["Article"] * 12, "category")
    with pytest.raises(gl.InputError, match="Every node has the label 'Article'"):
        label(gl.read_graph("a.csv", label="category"), CLASSES)


@pytest.mark.parametrize("sign", ["NA", "N/A", "NULL", "nan", "\\N", "#N/A", "<NA>", "-", "?"])
def test_a_tools_sign_for_missing_is_no_class_unless_it_is_listed(label, sign, caplog):
    graph = labelled(CLASSES + [sign] * 9)
    assert (label(graph).given >= 0).sum() == 3
    assert "9 label(s) of a.csv are read as missing" in caplog.text
    listed = label(graph, [sign])
    assert listed.to_frame()["label"].tolist() == CLASSES + [sign] * 9
    assert listed.predict(graph).to_frame()["source"].eq("given").all()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "Person\nName\nDate\n"),
        ("c.csv", "The classes of March\nname\nPerson\nNAME\nDate\n"),
        ("c.json", '["Person", "Name", "Date"]'),
        ("c.json", '{"classes": ["Person", "Name", "Date"]}'),
        ("c.json", '{"Person": "a human", "Name": "a word", "Date": "a day"}'),
    ],
)
def test_no_class_is_taken_for_a_header(label, name, content):
    Path(name).write_text(content)
    assert [x.name.title() for x in label(BODIES, name).classes] == ["Person", "Name", "Date"]


def studio(kind, annotations):
    """Write annotations of one task, given oldest first, as Label Studio exports them."""
    data = {"node_id": "0", "text": TITLES[0]}
    stamped = [
        ({"updated_at": f"2026-01-0{at + 1}T10:00:00Z"}, x) for at, x in enumerate(annotations)
    ]
    if kind == "JSON":
        made = [when | {"result": [{"type": next(iter(x)), "value": x}]} for when, x in stamped]
        Path("export.txt").write_text(json.dumps([{"id": 7, "data": data, "annotations": made}]))
        return
    cells = [x["choices"][0] if "choices" in x else [x] for x in annotations]
    rows = [data | {"id": 7, "annotation_id": 1, "label": x} for x in cells]
    if kind != "CSV with no times":
        rows = [row | when for row, (when, _) in zip(rows, stamped, strict=True)]
    printed = [x | {"label": json.dumps(x["label"]).strip('"')} for x in rows[::-1]]
    Path("export.txt").write_text(json.dumps(rows[::-1]) if kind == "JSON-MIN" else table(printed))


@pytest.mark.parametrize("kind", ["JSON", "JSON-MIN", "CSV", "CSV with no times"])
@pytest.mark.parametrize("tag", ["choices", "labels"])
def test_label_studios_newest_annotation_counts(kind, tag):
    studio(kind, [{tag: [name]} for name in CLASSES])
    assert read(PLAIN, labels="export.txt").labels[0] == "Football"
    studio(kind, [{"rating": 4}])
    with pytest.raises(gl.InputError, match="rating"):
        read(PLAIN, labels="export.txt")


def pyg(**more):
    return gl.Graph.from_pyg(Data(x=torch.eye(4), y=torch.tensor([0, 1, 0, 1]), **more))


@pytest.mark.parametrize(
    "split",
    [
        {"train_mask": torch.tensor([0, 1, 1, 0], dtype=torch.uint8)},
        {"train_mask": torch.tensor([[0.0], [1.0], [1.0], [0.0]])},
        {"train_mask": torch.tensor([1, 2])},
        {"train_idx": [2, 1]},
        {"test_mask": torch.tensor([1, 0, 0, 0]), "val_mask": torch.tensor([3])},
    ],
)
def test_pyg_shows_only_the_training_labels_of_any_split(split):
    assert pyg(**split).labels == ["", "1", "0", ""]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_pygs_adj_t_gives_the_edges_and_what_cannot_be_read_is_refused():
    by_target = torch.sparse_coo_tensor([[1, 3], [0, 1]], [2.0, 5.0], (4, 4))
    graph = pyg(adj_t=by_target.to_sparse_csr())
    assert [x.tolist() for x in graph.direction.nonzero()] == [[0, 1], [1, 3]]
    assert graph.adjacency[1, 3] == 5
    for wrong, cause in [
        ({"train_mask": torch.rand(4)}, "True or False"),
        ({"edge_index": torch.tensor([[0], [-1]])}, "node numbers"),
    ]:
        with pytest.raises(gl.InputError, match=cause):
            pyg(**wrong)


def test_the_defaults_that_networkx_took_from_a_file_apply():
    graph = nx.Graph([(1, 2)], node_default={"text": "star"})
    graph.nodes[2]["text"] = "oven"
    assert gl.Graph.from_networkx(graph).texts == ["star", "oven"]


def test_the_file_that_was_labelled_serves_as_the_truth(label):
    truth = pd.DataFrame({"title": TITLES, "label": CLASSES * 4})
    for frame in (truth, truth.assign(Key=[f"K{i}" for i in N])):
        graph = read(table(frame), label="none")
        result = label(graph, CLASSES)
        right = result.to_frame()["label"] == truth["label"]
        assert gl.evaluate(result, "a.csv").accuracy == right.mean()
