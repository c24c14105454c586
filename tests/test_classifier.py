"""The scikit-learn classifier, under scikit-learn's own checks and in its tools."""

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, WordEncoder, WordLLM, tables
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

import graphlabel as gl

NODES = tables()[0]


class Numbers:
    """It encodes the texts that `Spelled` makes as the numbers that they spell."""

    def encode(self, texts):
        rows = [[float(x) for x in text.split()[1:]] for text in texts]
        padded = np.array([[*row, *[0] * 12][:12] for row in rows])
        return np.hstack([np.cos(padded), np.sin(padded)])


class Spelled(gl.Classifier):
    """scikit-learn's checks have only numbers, so this writes each row of them as a text."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.no_validation = True, True
        return tags

    def fit(self, X, y=None):
        return super().fit(self._texts(X), y)

    def predict_proba(self, X):
        return super().predict_proba(self._texts(X))

    def _texts(self, X):
        return [" ".join(["row", *(f"{x:.3f}" for x in row)]) for row in np.asarray(X, float)]


CHECKS = [check for _, check in estimator_checks_generator(Spelled(encoder=Numbers()))]
NOT_FOR_TEXT = ("sparse", "n_features_in", "complex", "dtype_object", "fit1d", "fit2d", "empty")


def name_of(check):
    return getattr(check, "func", check).__name__


@pytest.mark.parametrize(
    "check",
    [x for x in CHECKS if not any(word in name_of(x) for word in NOT_FOR_TEXT)],
    ids=name_of,
)
def test_scikit_learns_checks_pass_on_texts(check):
    check(Spelled(encoder=Numbers(), cache_dir="cache"))


@pytest.mark.filterwarnings("ignore:Can't test estimator")
def test_the_classifier_itself_passes_check_estimator():
    assert {x["status"] for x in check_estimator(gl.Classifier())} == {"passed"}


def classifier(*classes, **options):
    return gl.Classifier(*classes, encoder=WordEncoder(), cache_dir="cache", **options)


def test_it_works_in_a_pipeline_on_a_frame_or_on_texts():
    lower = FunctionTransformer(lambda texts: [text.lower() for text in texts])
    for model, rows in ((make_pipeline(lower, classifier()), NODES["text"]), (classifier(), NODES)):
        assert cross_val_score(model, rows, NODES["label"], cv=2).min() > 0.9


@pytest.mark.parametrize("unknown", [None, np.nan, "", -1, pd.NA])
def test_rows_may_be_unlabelled(unknown):
    model = classifier().fit(NODES["text"], [*NODES["label"][:6], *[unknown] * 84])
    assert model.classes_.tolist() == CLASSES
    assert model.score(NODES["text"], NODES["label"]) > 0.9


def test_it_learns_from_names_and_an_llm_alone():
    model = classifier(CLASSES[::-1], llm=WordLLM(), budget=9).fit(NODES["text"])
    assert model.result_.usage.llm_calls == 9
    assert model.predict(["oven recipe", "goal striker"]).tolist() == ["Cooking", "Football"]


@pytest.mark.parametrize("classes", ["Cooking: food, Football", ["Cooking: food", "Football"]])
def test_classes_are_read_as_for_label_and_any_name_in_y_is_a_class(classes):
    model = classifier(classes).fit(NODES["text"][:4], ["a", "b", "a,b", "NULL"])
    assert model.classes_.tolist() == ["Cooking", "Football", "NULL", "a", "a,b", "b"]
    assert (model.result_.given >= 0).all()
