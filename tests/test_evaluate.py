"""evaluate(), against scikit-learn and figures worked by hand."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import graph_and_truth
from sklearn import metrics

import graphlabel as gl


def run_of(**columns):
    pd.DataFrame(columns).to_csv("labels.csv", index_label="id")
    return "labels.csv"


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("ABD")), min_size=1))
def test_figures_equal_scikit_learns(pairs):
    truth, guess = zip(*pairs, strict=True)
    ours = gl.evaluate(run_of(label=guess), dict(enumerate(truth)))
    theirs = metrics.precision_recall_fscore_support(truth, guess, zero_division=0)
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(truth, guess))
    assert ours.macro_f1 == pytest.approx(theirs[2].mean())
    for item, row in zip(ours.per_class, zip(*theirs, strict=True), strict=True):
        assert (item.precision, item.recall, item.f1, item.nodes) == pytest.approx(row)


def test_calibration_and_blank_labels():
    run = run_of(label=["A", "A", "a", "B", ""], confidence=[0.95, 0.95, 0.55, 0.55, 0.3])
    ours = gl.evaluate(run, dict(enumerate("AAAAA")))
    assert (ours.accuracy, ours.coverage) == (0.6, 0.8)
    assert ours.calibration_error == pytest.approx(0.05)


def test_given_labels_are_left_out(label):
    graph, truth = graph_and_truth(given=30)
    result = label(graph)
    result.save("run")
    assert gl.evaluate("run", truth) == gl.evaluate(result, truth)
    assert (gl.evaluate("run", truth).nodes, gl.evaluate("run", truth).given) == (60, 30)
    with pytest.raises(gl.InputError, match="nothing is left to score"):
        gl.evaluate(result, truth[:30])
    with pytest.raises(gl.InputError, match="same ids"):
        gl.evaluate(result, {"elsewhere": "Cooking"})
