"""The last step of a fit: the answers are laid over it, and each label's evidence is gathered."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from graphlabel.annotate import merging
from graphlabel.arrays import Bools, Floats, Ints, shares, unit
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.agreement import held_out_agreement
from graphlabel.methods.auto.learner import Learned, Learner
from graphlabel.methods.auto.supervision import Supervision, copies
from graphlabel.methods.auto.tagging import Tagged, Tagging
from graphlabel.methods.auto.teaching import less_bias
from graphlabel.methods.auto.trust import overruling_pays
from graphlabel.methods.auto.views import SHARED, SMOOTH
from graphlabel.methods.support import supporters
from graphlabel.methods.task import Outcome, Task
from graphlabel.run.evidence import Evidence
from graphlabel.run.record import Diagnostics

_WEAK_ACCURACY = 0.72
"""An LLM that is not trusted at all is presumed to be this accurate."""
_PRIOR_PROBES = 20
"""The LLM's presumed accuracy counts as much as this many probes."""
_ENOUGH_TO_CHECK = 10


def concluded(task: Task, learner: Learner, supervision: Supervision, learned: Learned) -> Outcome:
    """Turn a fit into the method's outcome, with its evidence and diagnostics.

    The fit's beliefs become the outcome's probabilities, and are changed in place.
    """
    learned = learned if supervision.sets is None else _tagged(learner, supervision, learned)
    answers, given, beliefs = supervision.answers, supervision.given, learned.beliefs
    tagging = learned.model.tagging
    agreement = None if tagging else held_out_agreement(learned, answers, given)
    disputed, overruling = _lay_answers_over(learner, supervision, learned)
    labelled = np.flatnonzero(given != UNKNOWN)
    labels, choices = np.where(given == UNKNOWN, beliefs.argmax(1), given), answers.scores.argmax(1)
    if tagging:
        choices = supervision.choices_beside(labels[answers.nodes])
    upheld = (choices == labels[answers.nodes]) & (choices < supervision.listed)
    candidates = np.r_[labelled, answers.nodes[upheld & (given[answers.nodes] == UNKNOWN)]]
    embeddings, members = unit(learned.space.reduced), supervision.members
    held_out, training = _of_labels(learned.held_out, learned.tested, given), learned.training
    evidence = Evidence(
        answers=answers,
        embeddings=embeddings.astype(np.float16),
        supporters=supporters(embeddings, labels, candidates),
        members=members.by_node(len(given)) if len(members.nodes) else None,
        disputed=disputed,
        held_out=held_out,
        held_out_without_llm=_of_labels(learned.held_out_without_llm, learned.tested, given),
        label_shares=None if held_out is None else training.counts[: len(labelled)],
    )
    diagnostics = Diagnostics(
        damping=learned.space.smoothing.damping,
        weights=learned.blend,
        view_weights=dict(learned.weights.views),
        link_worth=_link_worth(learner, learned),
        confidence_checked_on=_checked_on(supervision, learned),
        llm_trust=training.trust * training.teaching.signal,
        llm_probes=training.llm_stats.probes,
        llm_probes_right=training.llm_stats.probes - training.llm_stats.errors,
        overruling=overruling,
        held_out_agreement=agreement,
    )
    thresholds = tagging.thresholds if tagging else None
    return Outcome(task, beliefs, learned.model, evidence, diagnostics, thresholds=thresholds)


def _tagged(learner: Learner, supervision: Supervision, learned: Learned) -> Learned:
    """Turn a fit's shares of several labels into each class's own probability."""
    assert supervision.sets is not None
    answers, nodes, attributes = supervision.answers, learned.tested, learner.views.attributes
    truth, rows = supervision.sets[nodes], pd.Index(answers.nodes).get_indexer(pd.Index(nodes))
    answered = (rows >= 0) & ~truth.any(1)
    truth[answered] = answers.named[rows[answered], : truth.shape[1]]
    known = Tagged(learned.held_out, [x[nodes] for x in attributes], truth, learned.counts)
    tagging = Tagging.fit(known)
    chances = tagging.chances(learned.beliefs, attributes)
    return replace(
        learned,
        beliefs=chances,
        model=replace(learned.model, tagging=tagging.with_thresholds(chances)),
        held_out=Tagging.cross_fitted(known),
        held_out_without_llm=None,
    )


def _lay_answers_over(
    learner: Learner, supervision: Supervision, learned: Learned
) -> tuple[Bools | None, bool]:
    """Merge each answer into the beliefs about its own node, in place.

    This gives whether each node's answer is disputed, and whether answers could be overruled.
    """
    answers, beliefs, teaching = supervision.answers, learned.beliefs, learned.training.teaching
    if not len(answers.nodes):
        return None, False
    numbers = copies(learner.task, learned.space.own, answers.nodes)
    originals = answers.nodes[np.unique(numbers, return_index=True)[1][numbers]]
    # The prior is what the model would believe of each node without that node's answer.
    prior, rows = beliefs[answers.nodes], pd.Index(learned.tested).get_indexer(pd.Index(originals))
    prior[rows >= 0] = learned.held_out[rows[rows >= 0]]
    disputed, is_open = np.zeros(len(beliefs), bool), supervision.given[answers.nodes] == UNKNOWN
    if tagging := learned.model.tagging:
        stand = not supervision.small_llm
        beliefs[answers.nodes] = merging.merged_sets(
            prior, answers, tagging.thresholds, stand=stand
        )
        disputed[answers.nodes] = is_open & merging.disputes_sets(prior, answers)
        return disputed, not stand
    named = merging.named_classes(
        supervision.choices, beliefs.shape[1], supervision.tree, supervision.endings
    )
    named[supervision.choices == UNKNOWN] = supervision.discovered
    can_stand = named.any(1) & is_open

    overruling = not learner.task.agreement and _may_overrule(supervision, learned, prior)
    if not overruling:
        before, choices = prior[can_stand], named[can_stand]
        sure = merging.sureness(answers)[can_stand]
        right = merging.chance_right(before, choices, sure, _accuracy(learned))
        beliefs[answers.nodes[can_stand]] = merging.standing(before, choices, right)
    elif (kept := np.isin(originals, teaching.examples.nodes)).any():
        listed = supervision.listed
        said = less_bias(answers, supervision.small_llm, learner.settings)[kept, :listed]
        said = np.pad(shares(said), [(0, 0), (0, beliefs.shape[1] - listed)])
        if supervision.tree:
            said = merging.shared_under_parents(said, named[kept], prior[kept])
        beliefs[answers.nodes[kept]] = merging.weighed_against(prior[kept], said, teaching.shared)
    disputed[answers.nodes] = can_stand & merging.disputes(prior, named)
    return disputed, overruling


def _may_overrule(supervision: Supervision, learned: Learned, prior: Floats) -> bool:
    """Tell whether answers may be overruled: if the LLM is small, or labels show that it pays."""
    nodes, stats = supervision.answers.nodes, learned.training.llm_stats
    # A label that could not be held out would vouch for the model unfairly.
    choices = supervision.choices_beside(supervision.given[nodes])
    choices = np.where(np.isin(nodes, learned.tested), choices, UNKNOWN)
    if (endings := supervision.endings) is not None:
        choices[~endings[choices]] = UNKNOWN
    given, corrected = supervision.given[nodes], np.isin(nodes, supervision.corrected)
    return supervision.small_llm or overruling_pays(stats, choices, prior, given, corrected)


def _accuracy(learned: Learned) -> float:
    """Estimate the LLM's accuracy, from how far it is trusted and from any probes."""
    training, chance = learned.training, 1 / learned.beliefs.shape[1]
    stats, teaching = training.llm_stats, training.teaching
    usual = _WEAK_ACCURACY + training.trust * (merging.USUAL_ACCURACY - _WEAK_ACCURACY)
    if merging.can_judge(learned.beliefs) > 0.5 and len(teaching.examples.nodes) >= _PRIOR_PROBES:
        usual = chance + teaching.signal**0.5 * (usual - chance)
    return (_PRIOR_PROBES * usual + stats.probes - stats.errors) / (_PRIOR_PROBES + stats.probes)


def _of_labels(rows: Floats | None, tested: Ints, given: Ints) -> Floats | None:
    """Rearrange rows about the `tested` nodes into a row for each labelled node.

    A row is NaN if its node was not held out, and the result is None if none was.
    """
    labelled, kept = np.flatnonzero(given != UNKNOWN), given[tested] != UNKNOWN
    if rows is None or not kept.any():
        return None
    found = np.full((len(labelled), rows.shape[1]), np.nan, np.float32)
    found[np.searchsorted(labelled, tested[kept])] = rows[kept]
    return found


def _checked_on(known: Supervision, learned: Learned) -> Literal["labels", "answers", "nothing"]:
    """Tell what was held out to scale the confidences."""
    labels, training = np.sum(known.given[learned.tested] != UNKNOWN), learned.training
    if len(known.members.nodes):
        return "nothing"
    if labels >= _ENOUGH_TO_CHECK and training.labels_check:
        return "labels"
    answers = training.trust * (len(learned.tested) - labels)
    return "answers" if answers >= _ENOUGH_TO_CHECK else "nothing"


def _link_worth(learner: Learner, learned: Learned) -> dict[str, float]:
    """Give the share of the views' weight that rests on the edges, and on each `--link-by` column.

    The smoothed vectors' weight is divided as the kinds of link are weighted in smoothing.
    """
    smoother, views = learner.smoother, learned.weights.views
    kinds = map(smoother.weighted, np.diag(smoother.strengths))
    volumes = np.array([x.degrees.sum() for x in (kinds if smoother.groups else [smoother.links])])
    damping = learned.space.smoothing.damping
    smoothing = (views.get(SMOOTH, 0) + views.get("smooth_radial", 0)) * damping
    of_edges, *of_columns = (smoothing * volumes / max(volumes.sum(), 1e-9)).tolist()
    worth = {}
    if volumes[0]:
        worth["edges"] = of_edges + views.get("neighbours", 0) + views.get("degrees", 0)
        worth |= {x.replace("_", " "): views[x] for x in ("links_in", "links_out") if x in views}
    for column, share in zip(smoother.groups, of_columns, strict=True):
        worth[f"shared {column}"] = share + views.get(SHARED + column, 0)
    return worth
