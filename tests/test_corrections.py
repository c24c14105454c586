"""Corrections and the audit, through Python and the commands."""

import json
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, CODES, QUICK, WordLLM, act, graph_and_truth, tables

import graphlabel as gl


def given_labels(result):
    return dict(result.to_frame().query("source == 'given'")[["id", "label"]].to_numpy())


def decide(*decisions):
    """Write corrections.json as release 0.2.0 did."""
    Path("run/corrections.json").write_text(
        json.dumps({"format_version": 1, "decisions": decisions})
    )


def test_a_refit_learns_from_a_few_corrections_and_asks_nothing(label):
    graph, truth = graph_and_truth(count=600)
    truth, llm = truth.assign(label=truth["label"].map(CODES)), WordLLM(lambda _: "xa")
    result = label(graph, CODES.values(), llm=llm, budget=5)
    better = result.refit(truth.set_index("id")["label"][result.review_queue(15)])
    assert gl.evaluate(result, truth).accuracy < 0.7 < 0.9 < gl.evaluate(better, truth).accuracy
    assert len(llm.prompts) == better.usage.llm_calls == 5


@pytest.mark.parametrize("method", ["auto", "lano"])
def test_decisions_survive_later_runs_and_can_all_be_undone(label, cli, method):
    nodes, edges = tables(150)
    graph = gl.Graph.from_pandas(
        nodes, edges, label="none", labels=nodes[:30].query("label != 'Football'")
    )
    result = label(
        graph, num_classes=3, method=method, method_settings=QUICK[method], llm=WordLLM(), budget=9
    )
    result.save("run")
    original = Path("run/labels.csv").read_bytes()
    decide(
        {"rename": result.classes[2].name, "to": "Sport"},
        {"node": "n33", "label": "Cooking", "text": f"{zlib.crc32(nodes.text[33].encode()):08x}"},
        {"node": "n36", "label": "Of another graph", "text": "another"},
        {"node": "gone", "label": "Cooking", "text": "0"},
        {"rename": "Cooking", "to": "Food"},
    )
    for again in (lambda: cli("refit", "run"), lambda: result.save("run")):
        again()
        saved = gl.load("run")
        frame, expected = (
            saved.to_frame(),
            nodes["label"].replace({"Football": "Sport", "Cooking": "Food"}),
        )
        assert [item.name for item in saved.classes] == ["Astronomy", "Food", "Sport"]
        assert frame.loc[33, ["label", "source"]].tolist() == ["Food", "given"]
        assert np.mean(frame["label"] == expected) > 0.9
        new = saved.predict(
            gl.Graph.from_pandas(pd.DataFrame({"text": ["oven flour"]})), encoder=result.encoder
        )
        assert new.to_frame()["label"][0] == "Food"
    decide()
    assert cli("refit", "run").status == 0
    assert Path("run/labels.csv").read_bytes() == original


def test_corrections_from_every_source_add_up(label, cli):
    label(graph_and_truth()[0], CLASSES).save("run")
    gl.load("run").refit({"n0": "Cooking"}).save("run")
    act("rename", name="Cooking", to="Food")
    act("relabel", node="n3", label="Mistyped")
    act("relabel", node="n3", label="Food")
    gl.load("run").refit({"n6": "Cooking"}).refit({"n9": "food"}).save("run").save("run")
    edited = pd.read_csv("run/labels.csv")
    edited.loc[2, "label"] = "Food"
    edited.to_csv("run/labels.csv", index=False)
    assert cli("refit", "run", "--labels", "run/labels.csv").status == 0
    given = gl.load("run").to_frame().query("source == 'given'")
    assert dict(given[["id", "label"]].to_numpy()) == {f"n{i}": "Food" for i in (0, 2, 3, 6, 9)}
    assert (len(gl.load("run").classes), len(gl.load("run").record.corrections)) == (3, 7)


def test_a_discovered_class_is_known_by_its_nodes_in_a_later_run(label):
    nodes = tables(150, noise=0)[0]

    def discover(kept):
        graph = gl.Graph.from_pandas(nodes.loc[kept, ["id"]], features=features[kept])
        return label(graph, num_classes=3, encoder=None)

    features = np.eye(3)[nodes.index % 3] + np.random.default_rng(0).normal(0, 0.05, (150, 3))
    first = discover(nodes.index).save("run").to_frame()["label"]
    for name, true in zip(first[:3], CLASSES, strict=True):
        act("rename", name=name, to=true)
    for smallest in range(3):  # New classes are numbered by size, so they change names.
        kept = nodes.index[(nodes.index % 3 != smallest) | (nodes.index < 120)]
        saved = discover(kept).save("run").to_frame()
        assert np.mean(saved["label"] == nodes["label"][kept].array) > 0.95
    features = features[::-1]
    assert not {item.name for item in discover(nodes.index).save("run").classes} & set(CLASSES)


def test_renaming_keeps_another_methods_labels_and_a_refit_keeps_the_audit(label, cli):
    graph = graph_and_truth(given=6, noise=0.8)[0]
    result = label(graph, method="propagation").save("run")
    act("rename", name="Cooking", to="Food")
    expected = result.to_frame()["label"].replace("Cooking", "Food")
    assert gl.load("run").to_frame()["label"].equals(expected)
    for node in result.audit_sample(8):
        act("relabel", node=node, label=expected[int(node[1:])])
    act("refit")
    assert gl.load("run").record.method == "auto"
    assert "Accuracy   100.0%" in cli("audit", "run").out


@pytest.mark.parametrize("method", ["auto", "askgnn", "gcn", "openima", "propagation"])
@pytest.mark.parametrize("refitted", [False, True])
def test_a_rename_changes_nothing_but_the_name(label, method, refitted):
    graph, names = graph_and_truth(given=12, noise=0.6)[0], {"Cooking": "Food"}
    llm = WordLLM() if method == "askgnn" else None
    result = label(graph, method=method, method_settings=QUICK[method], llm=llm)
    result = (result.refit({"n20": "Cooking"}) if refitted else result).save("run")
    written, new = Path("run/labels.csv").read_bytes(), ["oven flour", "star goal"]
    act("relabel", node="n30", label="Cooking")
    act("rename", name="Cooking", to="Food")
    saved = gl.load("run")
    assert saved.frame.equals(result.frame.replace(names))
    assert (saved.pending, saved.audit_sample(20)) == (1, result.audit_sample(20))
    before, after = (x.predict(new, encoder=result.encoder, cache_dir="c") for x in (result, saved))
    assert after.frame.equals(before.frame.replace(names))
    assert given_labels(saved.refit())["n30"] == "Food"
    act("undo")
    assert Path("run/labels.csv").read_bytes() == written


@pytest.mark.parametrize("action", ["rename", "merge", "dismiss"])
def test_a_change_of_classes_that_misses_the_files_is_told_and_finished_later(
    label, monkeypatch, action
):
    def locked(*_):
        raise gl.RunError("labels.csv is locked.")

    label(graph_and_truth(given=9)[0]).save("run")
    with monkeypatch.context() as patch:
        patch.setattr("graphlabel.run.storage.write", locked)
        reply = act(action, name="Cooking", to="Food" if action == "rename" else "Football")
    assert re.match("Saved: Cooking .* not in labels.csv yet", reply["outcome"].message)
    assert "Cooking" in set(gl.load("run").frame["label"])
    act("state")
    assert "Cooking" not in set(gl.load("run").frame["label"])


def test_a_rename_is_not_undone_from_under_a_later_use_of_the_name(label):
    label(graph_and_truth(given=9)[0]).save("run")
    step = act("rename", name="Cooking", to="Food")["outcome"].step
    act("relabel", node="n30", label="Food")
    assert "undo its corrections first" in act("undo", step=step)["outcome"].message
    assert len(gl.load("run").log.active) == 2


def test_a_merge_is_undone_though_its_class_was_used_since_and_claims_no_corrections(label):
    label(graph_and_truth(given=9)[0]).save("run")
    merged = act("merge", name="Cooking", to="Football")["outcome"]
    assert "your own" not in merged.message
    act("relabel", node="n30", label="Football")
    assert act("undo", step=merged.step)["outcome"].undone
    assert [item.name for item in gl.load("run").classes] == CLASSES


@pytest.mark.parametrize("action", ["merge", "dismiss"])
def test_removing_a_class_that_no_refit_has_seen_applies_the_waiting_corrections(label, action):
    label(graph_and_truth(given=9)[0]).save("run")
    for node, name in (("n30", "Law"), ("n33", "Cooking")):
        act("relabel", node=node, label=name)
    assert act(action, name="Law", to="Football")["review"]["pending"] == 0
    assert given_labels(gl.load("run"))["n33"] == "Cooking"


@pytest.mark.parametrize(
    ("action", "name", "fields", "outcome"),
    [
        ("rename", "New", {"to": "Old"}, "Old > Leaf"),
        ("merge", "New", {"to": "All"}, "All > Leaf"),
        ("describe", "New", {"description": "Things"}, "describe those"),
        ("rename", "All", {"to": "All > Things"}, "lies under"),
        ("merge", "All", {"to": "All > Cooking"}, "lies under"),
    ],
)
def test_a_change_to_a_parent_is_either_made_or_refused(label, action, name, fields, outcome):
    nodes = tables()[0]
    label(nodes.assign(label=("All > " + nodes["label"])[:30])).save("run")
    act("relabel", node="n40", label="New > Leaf")
    reply = act(action, name=name, **fields)["outcome"]
    assert outcome in (
        reply.message if reply.failed else given_labels(gl.load("run").refit())["n40"]
    )


def test_the_refit_command_says_what_changed(label, cli):
    before = label(graph_and_truth(given=3, noise=0.7)[0]).save("run").frame
    wrong = next(name for name in CLASSES if name != before["label"][30])
    Path("fixes.csv").write_text(f"id,label\nn30,{wrong}\n")
    out = cli("refit", "run", "--labels", "fixes.csv").out
    changed = sum(before["label"] != gl.load("run").frame["label"])
    assert re.search(f"Changes +{changed} labels? changed, 1 of them by your own", out)


@pytest.mark.parametrize("given", [11, 12])
def test_review_goes_on_to_the_last_node(label, given):
    label(graph_and_truth(given=given, count=12, noise=0)[0]).save("run")
    state = act("relabel", node="n11", label="Football")["review"]
    assert (state["queue"], state["sample"]) == (None, None)


def test_classes_are_merged_and_dismissed(label):
    result = label(graph_and_truth(given=6)[0], [*CLASSES, "Law"], llm=WordLLM(), budget=20)
    result.save("run")
    decide({"rename": "Football", "to": "cooking"}, {"dismiss": "Law"})
    table = result.save("run").class_table()
    assert table[["name", "given"]].to_numpy().tolist() == [["Astronomy", 2], ["cooking", 4]]
    assert table["nodes"].tolist() == pytest.approx([30, 60], abs=4)


@pytest.mark.parametrize("by", ["text", "features", "features beside a title", "links"])
@pytest.mark.parametrize("name", ["Astronomy", "Law"])
def test_a_correction_never_reaches_another_record_with_its_id(label, cli, caplog, by, name):
    def run(seed):
        nodes, edges = tables(seed=seed)
        features = np.eye(3)[nodes.index % 3] + np.random.default_rng(seed).normal(0, 0.1, (90, 3))
        if by == "links":
            nodes.loc[7, "text"] = ""
        if "features" not in by:
            return label(gl.Graph.from_pandas(nodes, edges, label="none", labels=nodes[:6]))
        bare = nodes[["id"]].assign(text="A sample" * ("title" in by))
        graph = gl.Graph.from_pandas(bare, edges, labels=nodes[:6], features=features)
        return label(graph, encoder=None)

    run(0).refit({"n7": name}).save("run")
    other = run(1)
    assert other.save("run").to_frame().equals(other.to_frame())
    assert [item.name for item in gl.load("run").classes] == CLASSES
    assert "1 of the 1 corrections" in caplog.text
    assert given_labels(run(0).save("run"))["n7"] == name
    other.save("run")
    again = cli("refit", "run", "--labels", "run/corrections.json")
    assert (given_labels(gl.load("run"))["n7"], "set aside" in again.err) == (name, False)


def test_set_aside_corrections_come_back_with_later_changes_to_their_classes(label, cli):
    nodes = tables()[0][["id", "text"]]
    label(gl.Graph.from_pandas(nodes), CLASSES).refit({"n7": "Tpyo", "n8": "Cooking"}).save("run")
    for name, to in (("Tpyo", "Typo"), ("Cooking", "Food"), ("Football", "Cooking")):
        act("rename", name=name, to=to)
    nodes.loc[7, "text"] += " edited"
    label(gl.Graph.from_pandas(nodes), CLASSES).save("run")
    assert cli("refit", "run", "--labels", "run/corrections.json").status == 0
    assert given_labels(gl.load("run")) == {"n7": "Typo", "n8": "Food"}


def test_a_version_1_correction_waits_for_its_node_to_come_back(label):
    nodes = tables()[0][["id", "text"]].assign(text=lambda rows: rows["text"].str.title())
    label(gl.Graph.from_pandas(nodes.drop(7)), CLASSES).save("run")
    decide({"node": "n7", "label": "Football", "text": f"{zlib.crc32(nodes.text[7].encode()):08x}"})
    saved = label(gl.Graph.from_pandas(nodes), CLASSES).save("run")
    assert given_labels(saved) == {"n7": "Football"}


@pytest.mark.parametrize(("before", "after"), [(0, 0.9), (0.6, 0.9), (0.9, 0), (0.9, 0.9)])
def test_only_edited_rows_count_in_the_table_of_an_earlier_run(label, cli, before, after):
    graph = graph_and_truth(noise=0.7)[0]
    frame = label(graph, CLASSES, min_confidence=before).save("run").to_frame()
    frame.loc[0, "label"] = "Law"
    frame.to_csv("run/labels.csv", index=False)
    label(graph, CLASSES, min_confidence=after).save("run")
    assert cli("refit", "run", "--labels", *Path("run").glob("labels.edited-*")).status == 0
    assert given_labels(gl.load("run")) == {"n0": "Law"}


def test_a_correction_outlasts_a_change_of_case_or_spacing(label):
    nodes = tables()[0][["id", "text"]]
    label(gl.Graph.from_pandas(nodes), CLASSES).refit({"n7": "Football"}).save("run")
    retyped = nodes.assign(text=nodes["text"].str.upper().str.replace(" ", "\r\n"))
    saved = label(gl.Graph.from_pandas(retyped), CLASSES).save("run")
    assert given_labels(saved) == {"n7": "Football"}


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("then", ["relabel", "rename", "dismiss", "merge"])
def test_a_class_can_be_used_after_any_merge_with_a_discovered_one(label, direction, then):
    nodes = tables(300, noise=0)[0]
    nodes = nodes[(nodes["label"] != "Football") | (nodes.index < 120)]
    graph = gl.Graph.from_pandas(
        nodes, label="none", labels=nodes[:30].query("label != 'Football'")
    )
    found = label(graph, ["Astronomy", "Cooking", "Law", "Art"], num_classes=5).save("run")
    merged, kept = ["Cooking", found.classes[4].name][::direction]
    act("merge", name=merged, to=kept)
    act(then, name=kept, to="Law" if then == "merge" else "Life", node="n33", label=kept)
    act("refit")
    saved = gl.load("run")
    names = {"relabel": {kept}, "rename": {"Life"}}.get(then, set())
    assert {item.name for item in saved.classes} == {"Astronomy", "Law", "Art"} | names
    assert given_labels(saved).get("n33") == (kept if then == "relabel" else None)


@pytest.mark.parametrize("dress", [{}, {"sep": ";", "decimal": ",", "float_format": "%.2f"}])
def test_filling_a_blank_label_with_its_best_guess_gives_it(label, cli, dress):
    label(graph_and_truth(noise=0.7)[0], CLASSES, min_confidence=0.8).save("run")
    frame = pd.read_csv("run/labels.csv")
    blank = frame.index[frame["label"].isna()][:2]
    frame.loc[blank, "label"] = frame["best_guess"][blank]
    frame.rename(columns=str.upper if dress else str).to_csv("edited.csv", index=False, **dress)
    assert cli("refit", "run", "--labels", "edited.csv").status == 0
    assert given_labels(gl.load("run")) == dict(frame.loc[blank, ["id", "label"]].to_numpy())


@pytest.mark.parametrize(
    "text",
    [
        "Mine",
        '{"format_version": 1, "decisions": [{"node": "a"}]}',
        '{"format_version": 2, "entries": [{"kind": "dismiss", "target": {"name": "A"}}]}',
    ],
)
def test_corrections_that_cannot_be_read_are_never_overwritten(label, text):
    Path("run").mkdir()
    Path("run/corrections.json").write_text(text)
    with pytest.raises(gl.InputError, match="mend it"):
        label(graph_and_truth()[0], CLASSES).save("run")


def test_audits_cover_the_accuracy_and_their_thresholds_hold(label):
    graph, truth = graph_and_truth(given=60, count=3000, noise=0.6, homophily=0)
    result, labels = label(graph), dict(truth.to_numpy())
    frame, audits = result.to_frame()[60:], []
    right = frame["label"] == truth["label"][60:]
    for seed in range(1000):
        again = replace(result, record=replace(result.record, seed=seed))
        audits.append(again.audit({node: labels[node] for node in again.audit_sample(150)}, 0.8))
    assert np.mean([x.interval[0] <= right.mean() <= x.interval[1] for x in audits]) >= 0.93
    assert max(x.interval[1] - x.interval[0] for x in audits) < 0.17
    held = [right[frame["confidence"] >= x.threshold].mean() >= 0.8 for x in audits if x.threshold]
    assert len(held) > 500
    assert np.mean(held) >= 0.95
    assert result.audit(dict(truth[60:70].to_numpy())).checked <= 1
