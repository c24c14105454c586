"""Answers that were paid for: after a change of labels, and in a cache that is damaged."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from samples import CLASSES, WordEncoder, WordLLM, graph_and_truth, subject_of, tables
from test_released import RELEASED

import graphlabel as gl

PAGE = 16384
ANSWERS = Path("cache/answers.sqlite")


def run(label, given=0, budget=60, count=300, noise=0.6, **options):
    """Give the result, and the texts that were asked about anew."""
    llm, graph = WordLLM(identity="a"), graph_and_truth(given, count=count, noise=noise)[0]
    result = label(graph, CLASSES, llm=llm, budget=budget, **options)
    return result, list(map(subject_of, llm.prompts))


@pytest.mark.parametrize(("before", "after"), [(0, 1), (9, 10), (10, 9), (30, 60)])
def test_a_change_of_labels_pays_for_no_answer_again(label, before, after):
    first, asked = run(label, before)
    second, new = run(label, after)
    assert (len(asked), second.usage.llm_calls) == (60, 60)
    assert len(new) <= max(after - before, 0)
    for given, earlier in ((after, second), (before, first)):
        again, more = run(label, given)
        assert (again.to_frame().equals(earlier.to_frame()), more) == (True, [])
    further = run(label, after, budget=80)[1]
    assert len(further) == 20
    assert not set(further) & {*asked[1:], *new}


def test_answers_that_a_user_has_corrected_do_not_count_against_the_llm(label):
    nodes, edges = tables(300)
    nodes["label"] = nodes["label"].where(nodes.index < 9, "")

    def labelled():
        llm = WordLLM(identity="a")
        return label(gl.Graph.from_pandas(nodes, edges), CLASSES, llm=llm, budget=40).to_frame()

    first = labelled()
    corrected = first.index[first["source"] == "llm"][:5]
    nodes.loc[corrected, "label"] = np.where(
        first["label"][corrected] == "Cooking", "Football", "Cooking"
    )
    assert labelled()["llm_answer"][corrected].isna().all()


def test_one_more_label_leaves_the_budget_for_a_fresh_test_of_agreement(label):
    options = {"count": 1500, "noise": 0.4, "agreement": 0.85}
    first = run(label, 9, budget=400, **options)[0]
    second, new = run(label, 10, budget=first.usage.llm_calls, **options)
    assert second.record.diagnostics.agreement_shown >= 0.85
    assert 0 < len(new) < first.usage.llm_calls


def test_other_options_choose_their_own_nodes_whatever_is_cached(label):
    run(label, 9)
    for options in ({"seed": 1}, {"method_settings": {"reuse": False}}, {"count": 303}):
        shared, clean = (run(label, 10, cache_dir=x, **options)[0] for x in ("cache", str(options)))
        assert shared.to_frame().equals(clean.to_frame())


def overwrite(start, size, byte=b"\xff"):
    def damage(file):
        with file.open("r+b") as opened:
            opened.seek(start)
            opened.write(byte * size)

    return damage


def execute(statement):
    def damage(file):
        with closing(sqlite3.connect(file)) as db, db:
            db.execute(statement)

    return damage


def flip_a_letter(file):
    file.write_bytes(file.read_bytes().replace(b"Cooking", b"Cookinh", 1))


DAMAGES = {  # Each with the most answers that it may cost.
    "header": (overwrite(0, 100), 0),
    "schema": (overwrite(100, PAGE - 100), 0),
    "index": (overwrite(2 * PAGE, PAGE, b"\0"), 0),
    "a page of answers": (overwrite(4 * PAGE, PAGE), 90),
    "cut short": (lambda file: os.truncate(file, file.stat().st_size - PAGE - 99), 150),
    "one letter": (flip_a_letter, 1),
    "one value": (execute("UPDATE items SET value = 'x', checksum = NULL WHERE rowid = 9"), 1),
    "another file": (lambda file: file.write_text("Not a database. " * 99), 250),
}


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_damaged_cache_gets_one_line_and_keeps_its_good_answers(label, caplog, kind):
    (damage, most_lost), clean = DAMAGES[kind], run(label, budget=250, method="zero-shot")[0]
    damage(ANSWERS)
    result, asked = run(label, budget=250, method="zero-shot")
    assert result.to_frame().equals(clean.to_frame())
    assert len(asked) <= most_lost
    assert run(label, budget=250, method="zero-shot")[1] == []
    assert [" damaged" in line for line in caplog.messages] == [True]


@pytest.mark.parametrize("start", [0, 2 * PAGE, 4 * PAGE + 9000])
def test_damaged_vectors_are_made_again(label, caplog, start):
    graph = graph_and_truth(count=300)[0]
    clean = label(graph, CLASSES, encoder=WordEncoder("a"))
    overwrite(start, 100, b"\x3f")(Path("cache/vectors.sqlite"))
    assert label(graph, CLASSES, encoder=WordEncoder("a")).to_frame().equals(clean.to_frame())
    assert [" damaged" in line for line in caplog.messages] == [True]


def test_a_cache_that_cannot_be_written_names_the_cause(label):
    Path("cache").write_text("")
    with pytest.raises(gl.InputError, match="may write and lock files there, or name another"):
        run(label)


@pytest.mark.parametrize("released", [False, True])
def test_no_cache_needs_the_shared_memory_that_a_network_disk_lacks(label, released):
    if released:
        shutil.copytree(RELEASED / "0.2.0/cache", "cache")
        assert ANSWERS.read_bytes()[18] == 2  # The header's mark of a write-ahead log.
    Path("cache/answers.sqlite-shm").mkdir(parents=True)
    run(label)
    assert ANSWERS.read_bytes()[18] == 1
    assert run(label)[1] == []


@pytest.mark.parametrize(
    ("fault", "asked_again"),
    [
        ("broken off by the server", 10),
        ("cut short by the token limit, as when a model cannot be told not to think", 10),
        (None, 10),
        ("stopped by a content filter", 0),
    ],
)
def test_passing_faults_in_a_cache_of_version_1_are_asked_again(label, fault, asked_again):
    run(label, method="zero-shot")
    reply = {"text": None, "scores": None, "input_tokens": 9, "output_tokens": 0, "fault": fault}
    value = json.dumps({"reply": reply, "cost": None}).encode().hex()
    execute(f"UPDATE items SET value = x'{value}', checksum = NULL WHERE rowid <= 10")(ANSWERS)
    assert len(run(label, method="zero-shot")[1]) == asked_again
