"""One run's figures, with shares as percentages."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from graphlabel.api.result import Result
from graphlabel.arrays import Ints
from graphlabel.benchmark.datasets import Dataset
from graphlabel.benchmark.splits import Split
from graphlabel.classes import UNKNOWN, class_indices
from graphlabel.evaluation.metrics import score
from graphlabel.llm.recorded import RecordedLLM
from graphlabel.run.output import Output
from graphlabel.runtime.llms import LLMSpec
from graphlabel.threads import one_thread

_SURE = 0.95


def figures(result: Result, data: Dataset, split: Split, open_world: bool) -> dict[str, Any]:
    """Measure a run's accuracy and related figures, with shares as percentages.

    In the open-world protocol, the run's classes are first matched to the true classes by the
    Hungarian method.
    """
    best, truth, test = result.probabilities.argmax(1), data.truth, split.test
    meaning = class_indices(data.classes, [item.name for item in result.classes])
    found: dict[str, Any] = {}
    if open_world:
        listed, novel = len(split.seen), np.setdiff1d(np.arange(len(data.classes)), split.seen)
        counts = np.zeros((len(result.classes), len(data.classes)))
        np.add.at(counts, (best[test], truth[test]), 1)
        # The published matching may swap seen classes, which no user could do. Strict pins them.
        meaning = _matched(counts, np.arange(len(data.classes)))
        strict = np.r_[split.seen, _matched(counts[listed:], novel)]
        seen = np.isin(truth, split.seen)
        for name, nodes in (("seen", test & seen), ("novel", test & ~seen)):
            if nodes.any():
                found[name] = 100 * np.mean(meaning[best[nodes]] == truth[nodes])
        found["strict"] = 100 * np.mean(strict[best[test]] == truth[test])
        found["in new classes"] = 100 * np.mean(best >= listed)
        found["classes"] = len(result.classes)
        found["names"] = [
            [item.name, data.classes[row.argmax()].name, bool(row.argmax() in novel)]
            for item, row in zip(result.classes[listed:], counts[listed:], strict=True)
        ]
    confidence, labels = result.probabilities.max(1), meaning[best]
    predicted, expected = labels[test].astype(str).tolist(), truth[test].astype(str).tolist()
    scores = score(predicted, expected, confidence[test], given=0)
    found |= {"macro-F1": 100 * scores.macro_f1} if not open_world else {}
    found["calibration error"] = 100 * (scores.calibration_error or 0)
    if split.valid.any() and not open_world:
        found["validation"] = 100 * np.mean(labels[split.valid] == truth[split.valid])
    if not open_world and (sure := test & (confidence >= _SURE)).any():
        found["sure and right"] = 100 * np.mean(labels[sure] == truth[sure])
    if not open_world and "cv_accuracy" in (checked := result.cross_validation()):
        found["cross-validated"] = 100 * checked["cv_accuracy"]
    if (annotations := result.evidence.annotations) is not None and len(annotations):
        found |= _annotation_figures(result, annotations, meaning, truth, split)
    if (fit := result.record.diagnostics).validation_accuracy is not None:
        found["validation"] = 100 * (fit.validation_accuracy + (fit.silhouette or 0)) / 2
    return {"accuracy": 100 * scores.accuracy, **found}


def answer_figures(result: Result, data: Dataset, split: Split, llm: LLMSpec) -> dict[str, float]:
    """Measure how right the LLM's answers were, and what simpler methods would make of them."""
    meaning = class_indices(data.classes, [item.name for item in result.classes])
    labels, truth = meaning[result.probabilities.argmax(1)], data.truth
    answers = np.where(result.answers >= 0, meaning[result.answers], UNKNOWN)
    asked, found = (answers != UNKNOWN) & ~split.given & (truth != UNKNOWN), {}
    if asked.any():
        found["answers right"] = np.mean(answers[asked] == truth[asked])
        found["labels right there"] = np.mean(labels[asked] == truth[asked])
    if result.record.method == "auto":
        taught = _logistic_regression(result, np.where(split.given, truth, answers))
        found["logistic regression"] = np.mean((taught == truth)[split.test])
        if estimate := result.record.diagnostics.held_out_agreement:
            found["held-out agreement"] = estimate
    if isinstance(llm, RecordedLLM):
        recorded = np.array([node in llm.answers for node in result.ids]) & ~split.given
        said = class_indices(data.classes, [llm.answers.get(node, "") for node in result.ids])
        found["LLM alone"] = np.mean((said == truth)[recorded])
        if (wanted := result.record.agreement) is not None:
            found["agreement"] = np.mean((said == labels)[recorded])
            found["agreement held"] = found["agreement"] >= wanted
        elif (others := recorded & ~asked).any():
            found["agreement elsewhere"] = np.mean((said == labels)[others])
    return {name: 100 * float(share) for name, share in found.items()}


def _logistic_regression(result: Result, known: Ints) -> Ints:
    """Give each node's known class, or else the one that logistic regression predicts for it.

    The model is fitted on the encoder's vectors of the nodes whose class is known.
    """
    from sklearn.linear_model import LogisticRegression

    assert result.graph
    rows: Any = result.graph.features
    nodes = np.flatnonzero(known != UNKNOWN)
    if len(set(known[nodes])) < 2:
        return np.full(len(known), known.max())
    with one_thread():
        model = LogisticRegression(C=20, max_iter=300).fit(rows[nodes], known[nodes])
    return np.where(known == UNKNOWN, model.predict(rows), known)


def spent(run: Result | Output) -> dict[str, float]:
    """Give the number of questions that a run asked, and the seconds it took to ask and fit."""
    return {"questions": run.usage.llm_calls, "seconds": run.seconds["ask"] + run.seconds["fit"]}


def _annotation_figures(
    result: Result, annotations: Ints, meaning: Ints, truth: Ints, split: Split
) -> dict[str, float]:
    """Measure the accuracy of the LLM's annotations as LANO's Appendix C does.

    A malformed reply counts as wrong, and a reply of [-1] is left out.
    """
    nodes, said = annotations.T
    known = truth[nodes] != UNKNOWN
    nodes, said = nodes[known], said[known]
    named = np.r_[split.seen, meaning[len(split.seen) :], UNKNOWN]
    right, seen = named[said] == truth[nodes], np.isin(truth[nodes], split.seen)
    return {
        "answers right": 100 * right.sum() / max(len(nodes) + result.usage.unusable_answers, 1),
        "on seen": 100 * right[seen].sum() / max(seen.sum(), 1),
    }


def _matched(counts: Any, classes: Ints) -> Ints:
    """Match each row of `counts` to one of `classes` by the Hungarian method, or to -1."""
    rows, columns = linear_sum_assignment(-counts[:, classes])
    meaning = np.full(len(counts), UNKNOWN)
    meaning[rows] = classes[columns]
    return meaning
