"""Several labels a node, classes in a tree, and attributes, through the whole job."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chat_server import answering, prompt_of, records_of
from samples import CLASSES, WORDS, WordLLM, subject_of, tables
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import graphlabel as gl


def tagged(count=150):
    """Nodes about one topic or two."""
    rng = np.random.default_rng(0)
    sets = [sorted(rng.choice(CLASSES, 1 + i % 2, replace=False).tolist()) for i in range(count)]
    texts = [" ".join(x for name in s for x in rng.choice(WORDS[name], 5)) for s in sets]
    texts = [f"{text} {i}" for i, text in enumerate(texts)]
    return pd.DataFrame({"id": range(count), "text": texts, "label": list(map("; ".join, sets))})


def topics_of(text):
    return [name for name in CLASSES if set(WORDS[name]) & set(text.split())]


def given(nodes, count):
    return nodes.assign(label=nodes["label"].where(nodes.index < count, ""))


def as_sets(cells):
    return [set(cell.split("; ")) if isinstance(cell, str) else set() for cell in cells]


TAGGED = tagged()
PATHS = {"Astronomy": "Science > Astronomy", "Cooking": "Leisure > Cooking"}
PATHS["Football"] = "Leisure > Football"
NESTED = tables(150, noise=0.55)[0].replace({"label": PATHS})


@pytest.mark.parametrize(
    "written",
    [lambda x: x, "; ".join, "|".join, str, json.dumps],
    ids=["list", "semicolons", "bars", "printed", "JSON"],
)
def test_several_labels_are_read_in_any_form_but_only_with_the_flag(label, written):
    cells = [written(x.split("; ") if i < 30 else []) for i, x in enumerate(TAGGED["label"])]
    nodes = TAGGED.assign(label=cells)
    with pytest.raises(gl.InputError, match="--multi-label"):
        label(nodes)
    frame = label(nodes, multi_label=True).to_frame()
    assert as_sets(frame["label"][:30]) == as_sets(TAGGED["label"][:30])
    assert (frame["source"] == "given").sum() == 30


def test_each_class_has_its_own_probability_and_threshold_and_f1_is_scikit_learns(label):
    result = label(given(TAGGED, 40), multi_label=True)
    frame, table = result.to_frame()[40:], result.class_table()
    reaching = result.probabilities[40:] >= table["threshold"].to_numpy()
    assert as_sets(frame["label"]) == [set(table["name"][row]) for row in reaching]
    assert table["nodes"].sum() == sum(map(len, as_sets(result.to_frame()["label"])))
    truth = TAGGED.assign(label=TAGGED["label"].mask(TAGGED.index % 7 == 0, "Cooking"))
    binary = MultiLabelBinarizer(classes=CLASSES).fit_transform
    pairs = binary(as_sets(truth["label"][40:])), binary(as_sets(frame["label"]))
    for run in (result, result.save("run") and "run"):
        found = gl.evaluate(run, truth)
        assert found.micro_f1 == pytest.approx(f1_score(*pairs, average="micro"))
        assert found.macro_f1 == pytest.approx(f1_score(*pairs, average="macro"))
    assert gl.evaluate(result, TAGGED).micro_f1 > 0.93
    assert result.cross_validation()["cv_micro_f1"] > 0.85


def test_a_least_confidence_drops_the_unsure_labels(label):
    frame = label(given(TAGGED, 12), multi_label=True, min_confidence=0.85).to_frame()
    for row in frame.itertuples():
        parts = zip(row.best_guess.split("; "), row.confidences.split("; "), strict=True)
        assert as_sets([row.label]) == [{name for name, chance in parts if float(chance) >= 0.85}]
    assert (frame["label"] != frame["best_guess"]).any()


REPLIES = {
    "semicolons": "; ".join,
    "prose": lambda names: f"Answer: {' and '.join(names)}\n\nNothing in it is about Law.",
    "bullets": lambda names: "".join(f"- {name}\n" for name in names) + "Confidence: 0.9",
    "JSON": lambda names: json.dumps({"labels": [*names, "Music"]}),
}


@pytest.mark.parametrize("style", REPLIES)
def test_the_llm_is_asked_once_for_all_of_a_nodes_labels_and_they_stand(label, style):
    llm = WordLLM(lambda prompt: REPLIES[style](topics_of(subject_of(prompt))))
    classes = dict.fromkeys([*CLASSES, "Law"], "a topic")
    result = label(given(TAGGED, 0), classes, multi_label=True, llm=llm, budget=30)
    asked = result.to_frame().dropna(subset="llm_answer")
    assert len(asked) == len(llm.prompts) == 30
    assert (
        as_sets(asked["label"])
        == as_sets(asked["llm_answer"])
        == as_sets(TAGGED["label"][asked.index])
    )
    assert set(asked["source"]) == {"llm"}
    result.save("run")
    again = label(given(TAGGED, 0), classes, multi_label=True, llm="recorded:run/labels.csv")
    assert as_sets(again.to_frame()["llm_answer"]) == as_sets(result.to_frame()["llm_answer"])


def test_a_service_lists_the_labels_alone_and_in_batches(label, server):
    server.respond = answering(lambda text: (topics_of(text), 0.9))
    classes = dict.fromkeys(CLASSES, "about this topic " * 12)
    options = {"llm": "openai:m", "base_url": server.url, "budget": 50, "multi_label": True}
    assert label(given(TAGGED, 0), classes, dry_run=True, **options).questions == 50
    asked = label(given(TAGGED, 0), classes, **options).to_frame().dropna(subset="llm_answer")
    assert as_sets(asked["llm_answer"]) == as_sets(TAGGED["label"][asked.index])
    assert (len(asked), sum(map(bool, map(records_of, server.requests))) > 2) == (50, True)
    assert all('"array"' in json.dumps(x["response_format"]) for x in server.requests)
    assert all("one or more" in prompt_of(x) for x in server.requests)


def test_a_model_that_only_scores_names_gives_those_near_the_best(label):
    class Scorer:
        def score(self, prompts, names):
            return [[0 if x in topics_of(subject_of(p)) else -9 for x in names] for p in prompts]

    frame = label(given(TAGGED, 0), CLASSES, multi_label=True, llm=Scorer(), budget=9).to_frame()
    asked = frame.dropna(subset="llm_answer")
    assert as_sets(asked["llm_answer"]) == as_sets(TAGGED["label"][asked.index])


def test_several_labels_go_through_every_command(cli):
    given(TAGGED, 30)[:120].to_csv("nodes.csv", index=False)
    given(TAGGED, 122)[120:].to_csv("new.csv", index=False)
    TAGGED.to_csv("truth.csv", index=False)
    options = "--llm", "none", "--encoder", "fast", "--min-confidence", 0.8
    assert "--multi-label" in cli("label", "nodes.csv", *options).err
    assert "Micro-F1" in cli("label", "nodes.csv", *options, "--multi-label").out
    assert "Micro-F1" in cli("evaluate", "run", "--truth", "truth.csv").out
    assert cli("predict", "run", "new.csv").status == 0
    assert gl.evaluate("predicted", "truth.csv").given == 2
    assert gl.load("predicted").refit({125: "Cooking|Law"}).to_frame()["label"][5] == "Cooking; Law"

    assert cli("audit", "run", "--sample", "a.csv", "--count", 20).status == 0
    sample = pd.read_csv("a.csv").assign(true_label=["ok; new: Law"] + ["ok"] * 19)
    sample.to_csv("a.csv", index=False)
    assert "Accuracy   95.0%" in cli("audit", "run", "--labels", "a.csv").out
    edited = pd.read_csv("run/labels.csv")
    row = edited.index[(edited["source"] != "given") & ~edited["id"].isin(sample["id"])][0]
    edited.loc[row, "label"] = "Football; Cooking; Astronomy"
    edited.to_csv("edited.csv", index=False)
    assert "has 1 correction" in cli("refit", "run", "--labels", "edited.csv").err
    run = gl.load("run")
    assert as_sets(run.to_frame()["label"][[row]]) == [set(CLASSES)]
    assert "Law" in run.to_frame()["label"][sample["id"][0]]

    for name in ("a.json", "a.xlsx", "a.graphml", "a.parquet"):
        assert cli("export", "run", name).status == 0
    task = json.loads(Path("a.json").read_text())[row]
    assert set(task["predictions"][0]["result"][0]["value"]["choices"]) == set(CLASSES)
    assert run.to_pyg().pred[row].sum() == 3


@pytest.mark.parametrize("method", ["gcn", "lano", "askgnn"])
def test_other_methods_refuse_each_of_the_three(label, method):
    for nodes, options, cause in [
        (given(TAGGED, 30), {"multi_label": True}, "--multi-label"),
        (given(NESTED, 30), {}, "a hierarchy"),
        (given(tables()[0], 30).assign(price=1), {"attributes": "price"}, "--attributes"),
    ]:
        with pytest.raises(gl.InputError, match=f"{method} cannot take {cause}"):
            label(nodes, method=method, **options)


def test_a_label_falls_back_to_the_deepest_ancestor_that_is_sure_enough(label):
    result = label(given(NESTED, 30), min_confidence=0.8).save("run")
    frame = gl.load("run").to_frame()
    assert set(frame["best_guess"]) == set(PATHS.values())
    assert "Leisure" in set(frame["label"])
    for row in frame.itertuples():
        chances = list(map(float, row.confidences.split(" > ")))
        depth = sum(chance >= 0.8 for chance in chances)
        assert chances == sorted(chances, reverse=True)
        assert (row.label if depth else "") == " > ".join(row.best_guess.split(" > ")[:depth])
        assert row.confidence == chances[depth - 1]
    found, rest = gl.evaluate(result, NESTED), frame["label"][30:].fillna("?")
    holds = [true.startswith(x) for x, true in zip(rest, NESTED["label"][30:], strict=True)]
    assert found.levels[0].accuracy == pytest.approx(
        np.mean(rest.str.split(" > ").str[0] == NESTED["label"][30:].str.split(" > ").str[0])
    )
    assert found.levels[1].accuracy == found.accuracy
    assert found.precision == pytest.approx(sum(holds) / (rest != "?").sum())
    with pytest.raises(gl.InputError, match="has no corrections"):
        result.refit("run/labels.csv")


def test_a_label_or_an_answer_may_stop_at_any_level(label):
    nodes = tables(150)[0].replace({"label": PATHS})
    tops = nodes["label"].str.split(" > ").str[0]
    shown = nodes.assign(
        label=nodes["label"].where(nodes.index < 9, tops).where(nodes.index < 60, "")
    )
    llm = WordLLM(
        lambda prompt: "Science" if "Astronomy" in topics_of(subject_of(prompt)) else "Leisure"
    )
    result = label(shown, dict.fromkeys(PATHS.values(), "a topic"), llm=llm, budget=20)
    for run in (result, result.refit({"n100": "Leisure"}), result.predict(shown)):
        frame = run.to_frame()
        assert frame["label"][:60].tolist() == shown["label"][:60].tolist()
        assert set(frame["source"][:60]) == {"given"}
        assert np.mean(frame["best_guess"] == nodes["label"]) > 0.8
        assert all(map(str.startswith, frame["best_guess"][:60], shown["label"][:60]))
        assert "overrules the LLM" not in set(frame["note"]) or run.record.diagnostics.overruling
    assert "- Leisure:" not in llm.prompts[0]
    assert "- Leisure\n" not in llm.prompts[0]


def test_a_parent_that_keeps_most_of_its_members_is_a_class_of_its_own(label):
    nodes = tables(150)[0].replace({"label": {"Cooking": "Food", "Football": "Sport > Football"}})
    nodes["label"] = nodes["label"].replace("Astronomy", "Science > Astronomy")
    frame = label(given(nodes, 45), ["Food > Sushi"]).to_frame()
    assert np.mean(frame["label"] == nodes["label"]) > 0.9


def test_hundreds_of_classes_are_offered_as_a_shortlist_and_not_paid_for_twice(label):
    class Scorer(WordLLM):
        def score(self, prompts, names):
            self.prompts += prompts
            truths = (PATHS[topics_of(subject_of(prompt))[0]] for prompt in prompts)
            return [[0 if name == truth else -9 for name in names] for truth in truths]

    nodes = tables(150, noise=0)[0].replace({"label": PATHS})
    classes = {f"Shelf {i % 9} > Things of the kind {i}": "word " * 20 for i in range(200)}
    first, second = Scorer(identity="a"), Scorer(identity="a")
    for llm, count in ((first, 12), (second, 15)):
        frame = label(given(nodes, count), classes, llm=llm, budget=25).to_frame()
        asked = frame.dropna(subset="llm_answer")
        assert asked["llm_answer"].tolist() == nodes["label"][asked.index].tolist()
    assert max(map(len, first.prompts)) < 2400
    assert (len(first.prompts), len(second.prompts) <= 3) == (25, True)


def priced(count=240):
    """The text tells only the topic. Whether a dish is cheap shows in its price and its shop."""
    nodes, rng = tables(count)[0], np.random.default_rng(0)
    cheap = rng.random(count) < 0.5
    nodes["label"] = nodes["label"].mask(cheap & (nodes["label"] == "Cooking"), "Snacks")
    prices = np.where(cheap, rng.uniform(1, 900, count), rng.uniform(1000, 5000, count))
    return nodes.assign(
        price=[f"${x:,.2f}" for x in prices], shop=np.where(cheap, "Kiosk, Cart", "Hall")
    )


@pytest.mark.parametrize("column", ["price", "shop"])
def test_an_attribute_is_evidence_for_the_model_and_for_predict(label, column):
    nodes = priced()
    plain, informed = (label(given(nodes, 80)[:200], attributes=x) for x in (None, column))
    assert gl.evaluate(plain, nodes).accuracy < 0.9 < 0.93 < gl.evaluate(informed, nodes).accuracy
    informed.save("run")
    new = nodes[200:].drop(columns="label")
    for rows in (new, gl.Graph.from_pandas(new)):
        assert (
            gl.evaluate(gl.load("run").predict(rows, encoder=informed.encoder), nodes).accuracy
            > 0.9
        )
    with pytest.raises(gl.InputError, match=f"no {column} column"):
        informed.predict(new.drop(columns=column))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%B %d, %Y", "%d %b %Y"])
def test_dates_are_evidence_however_they_are_written(label, form):
    nodes = priced()
    days = nodes["price"].str.replace("[$,]", "", regex=True).astype(float).round()
    dates = pd.to_datetime(days, unit="D", origin="2000-01-01").dt
    iso, typed = (
        label(given(nodes, 80).assign(day=dates.strftime(x)), attributes="day")
        for x in ("%Y-%m-%dT10:00Z", form)
    )
    assert typed.to_frame()["label"].tolist() == iso.to_frame()["label"].tolist()
    assert gl.evaluate(typed, nodes).accuracy > 0.93


def test_an_attribute_of_noise_changes_no_label(label):
    nodes = given(tables(150, noise=0.55)[0], 30)
    nodes["luck"] = np.random.default_rng(0).random(150)
    plain, noisy = (label(nodes, attributes=x).to_frame()["label"] for x in (None, "luck"))
    assert plain.tolist() == noisy.tolist()


def test_the_llm_sees_the_attributes_inside_the_quotation(label):
    llm, nodes = WordLLM(), tables(9)[0].assign(label="", shop='A """ B', note="secret")
    label(nodes, dict.fromkeys(CLASSES, "a topic"), attributes="SHOP", llm=llm, budget=1)
    assert subject_of(llm.prompts[0]).startswith('(shop: A "" " B) ')
    assert "secret" not in llm.prompts[0]


@pytest.mark.parametrize("column", ["label", "again", "code"])
@pytest.mark.parametrize("ignored", [None, "none"])
def test_an_attribute_that_copies_the_labels_is_refused(label, column, ignored):
    nodes = tables()[0]
    nodes = nodes.assign(
        again=nodes["label"].str.upper(), code=nodes["label"].str.len() + nodes.index % 3
    )
    for graph, more in (
        (given(nodes, 12), {"label": ignored}),
        (gl.Graph.from_pandas(nodes, label=ignored), {}),
    ):
        with pytest.raises(gl.InputError, match="leave it out of --attributes"):
            label(graph, CLASSES, attributes=column, **more)


@pytest.mark.parametrize("spell", [str, lambda x: x.replace(" > ", ">"), "{} > ".format])
def test_a_path_is_the_same_however_it_is_spaced(label, spell):
    clean, nodes = label(given(NESTED, 30)), NESTED.assign(label=NESTED["label"].map(spell))
    mixed = nodes.assign(label=nodes["label"].where(nodes.index % 2 == 0, NESTED["label"]))
    for typed in (nodes, mixed):
        result = label(given(typed, 30))
        assert result.classes == clean.classes
        assert result.to_frame()["label"].tolist() == clean.to_frame()["label"].tolist()
        assert gl.evaluate(clean, typed).levels == gl.evaluate(clean, NESTED).levels
    assert clean.refit({"n99": spell("Leisure > Cooking")}).classes == clean.classes


def test_a_comparison_is_no_path(label):
    names = ["age>50", "age>20", "a->b", "a->c"]
    assert [x.name for x in label(given(NESTED, 0), names).classes] == names


@pytest.mark.parametrize("count", [6, 30])
def test_one_deeper_label_does_not_take_its_parents_place_and_gets_its_ancestors(label, count):
    nodes = given(tables(150, noise=0)[0].replace({"label": PATHS}), count)
    deeper = {"n100": "Leisure > Cooking > Soup > Leek"}
    corrected = label(nodes).refit(deeper)
    nodes.loc[100, "label"] = deeper["n100"]
    for result in (corrected, label(nodes)):
        frame = result.to_frame()
        assert (frame["label"] == "Leisure > Cooking").sum() > 25
        assert frame["confidences"][100].count(" > ") == 3


@pytest.mark.parametrize("reply", ["Cooking", "Leisure>Cooking", "leisure / cooking, 0.9"])
def test_a_reply_may_give_a_paths_tail_or_other_marks(label, reply):
    classes = dict.fromkeys(PATHS.values(), "a topic")
    frame = label(given(NESTED, 0), classes, llm=WordLLM(lambda _: reply), budget=3).to_frame()
    assert set(frame["llm_answer"].dropna()) == {"Leisure > Cooking"}


def test_a_name_that_a_reply_rates_as_unlikely_is_no_label(label):
    llm, classes = WordLLM(lambda _: "Food and Drink: 0.9\nLaw: 0.1"), ["Food & Drink", "Law"]
    frame = label(given(TAGGED, 0), classes, multi_label=True, llm=llm, budget=3).to_frame()
    assert set(frame["llm_answer"].dropna()) == {"Food & Drink"}


def test_labels_are_scored_only_as_deep_as_the_truth_goes(label):
    result = label(given(NESTED, 30))
    tops = NESTED.assign(label=NESTED["label"].str.split(" > ").str[0])
    found = gl.evaluate(result, tops)
    assert found.accuracy == found.precision == gl.evaluate(result, NESTED).levels[0].accuracy


def test_a_table_of_labels_may_go_deeper_or_less_deep_than_the_column():
    nodes = pd.DataFrame({"id": [1, 2], "text": "some words", "label": ["A", "A > C"]})
    known = pd.DataFrame({"id": [1, 2], "label": ["A > B", "A"]})
    assert gl.Graph.from_pandas(nodes, labels=known).labels == ["A > B", "A > C"]


def test_parents_do_not_count_as_classes(label):
    with pytest.raises(gl.InputError, match="only one class, 'A > B'"):
        label(given(NESTED, 0), ["A > B"])
    nodes = given(tables(150, noise=0)[0].replace({"label": PATHS}), 30)
    result = label(nodes.replace("Science > Astronomy", ""), num_classes=3)
    assert sum(x.new for x in result.classes) == 1


def test_a_row_for_each_label_is_read_like_a_list(label):
    rows = TAGGED[["id"]].assign(label=TAGGED["label"].str.split("; ")).explode("label")
    bare, known = TAGGED.drop(columns="label"), rows[rows["id"] < 30]
    with pytest.raises(gl.InputError, match="--multi-label"):
        gl.Graph.from_pandas(bare, labels=known)
    result = label(gl.Graph.from_pandas(bare, labels=known, multi_label=True))
    assert result.graph.labels == given(TAGGED, 30)["label"].tolist()
    assert gl.evaluate(result, rows) == gl.evaluate(result, TAGGED)


@pytest.mark.parametrize(("mark", "flag"), [("; ", False), ("|", False), (", ", True)])
def test_labels_that_would_be_misread_as_one_class_are_refused(label, mark, flag):
    nodes = given(TAGGED, 0)
    nodes.loc[:1, "label"] = [f"Art{mark}Law", f"Law{mark}Music"]
    with pytest.raises(gl.InputError, match="put ; between them"):
        label(nodes, multi_label=flag)
    with pytest.raises(gl.InputError, match="put ; between them"):
        label(given(TAGGED, 0), CLASSES, multi_label=flag).refit({3: mark.join(CLASSES)})


def test_a_row_that_is_added_to_labels_csv_is_a_correction(label):
    result = label(given(TAGGED, 30), multi_label=True).save("run")
    added = pd.DataFrame({"id": [149], "label": ["Law; Cooking"]})
    pd.concat([pd.read_csv("run/labels.csv")[:149], added]).to_csv("edited.csv", index=False)
    assert as_sets(result.refit("edited.csv").to_frame()["label"][149:]) == [{"Law", "Cooking"}]


def test_an_attribute_that_respells_the_labels_is_refused(label):
    backwards = TAGGED["label"].str.split("; ").str[::-1].str.join("|")
    leaves = [f"Kind {i}" for i in range(150)]
    for nodes, flag in [
        (TAGGED.assign(copy=backwards), True),
        (TAGGED.assign(label=[f"All > {x}" for x in leaves], copy=leaves), False),
    ]:
        with pytest.raises(gl.InputError, match="leave it out of --attributes"):
            label(given(nodes, 5), attributes="copy", multi_label=flag)


def test_the_classifier_takes_attributes_but_not_lists_of_labels():
    nodes, options = priced(), {"encoder": "fast", "text": "text"}
    rows, truth = nodes[["text", "shop"]], nodes["label"]
    model = gl.Classifier(attributes="shop", **options).fit(
        rows[:200], given(nodes, 80)["label"][:200]
    )
    assert model.score(rows[200:], truth[200:]) > 0.9
    with pytest.raises(gl.InputError, match="multi_label=True"):
        model.fit(rows[:2], [["a"], ["a", "b"]])


@pytest.mark.parametrize(("nodes", "flag"), [(TAGGED[1::2], True), (NESTED, False)])
def test_with_features_only_a_class_that_no_label_names_is_warned_of(label, caplog, nodes, flag):
    features = np.random.default_rng(0).normal(size=(len(nodes), 4))
    graph = gl.Graph.from_pandas(given(nodes, 40), features=features, multi_label=flag)
    label(graph, [*nodes["label"].str.split("; ").explode().unique(), "Law"], encoder=None)
    assert "needs a label: 'Law' has none" in caplog.text
