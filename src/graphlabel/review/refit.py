"""A run with corrections in it: learned from by `auto`'s model, or only laid over its labels."""

import logging
from dataclasses import asdict, replace
from functools import cached_property, partial

import numpy as np

from graphlabel.arrays import Floats, Ints, indicator, shares
from graphlabel.cache import Cache
from graphlabel.classes import UNKNOWN, first_of
from graphlabel.encode.text import Encoder, encode_texts
from graphlabel.hierarchy import Tree
from graphlabel.methods.auto.refit import Refitter
from graphlabel.review.replay import Replay
from graphlabel.run.corrections import Correction, CorrectionLog
from graphlabel.run.data import Run
from graphlabel.run.label_sets import LabelSets
from graphlabel.run.verdicts import OFF_THE_LIST
from graphlabel.runtime.encoders import check_encoder, open_encoder, saved_encoder
from graphlabel.runtime.labelling import as_run, make_certain

log = logging.getLogger(__name__)


class Corrector:
    """Applies logs of corrections to a run. It starts from the original, so any can be undone."""

    def __init__(self, run: Run, encoder: Encoder | None = None) -> None:
        """`encoder` is needed only for new descriptions, if the run used the user's own."""
        self._run, self._encoder, self._edited = run.original, encoder, dict(run.encoding.edited)
        self.can_learn = bool(run.graph) and not run.record.predicted

    def corrected(self, corrections: CorrectionLog, *, learn: bool = True) -> Run:
        """Give the run with this log. Without `learn`, the model is not fitted again."""
        run, active = self._run, corrections.active
        change = Replay(run, active)
        relabelled = {run.ids[node] for node in change.labels}
        if lost := [x for x in change.set_aside if getattr(x, "node", None) not in relabelled]:
            log.warning(
                "%d of the %d corrections are about other records or classes, and are set aside. "
                "If the records have only been edited, refit with --labels RUN/corrections.json.",
                len(lost),
                len(active),
            )
        if len(change.set_aside) < len(active):
            given = np.append(change.class_map, UNKNOWN)[run.given]
            given[list(change.labels)] = [classes[0] for classes in change.labels.values()]
            merge = indicator(change.class_map, len(change.classes)).T.toarray()
            if sets := run.sets and _moved_sets(run.sets, merge, change):
                given = first_of(sets.given)
            apply = self._refitted if learn and self.can_learn else self._laid_over
            answers = np.r_[change.class_map, OFF_THE_LIST, UNKNOWN][run.answers]
            run = replace(apply(change, given, sets, merge), answers=answers, uncorrected=run)
        record = replace(run.record, corrections=active, earlier_audit=None)
        return replace(run, record=record, log=corrections)

    def encoded(self, change: Replay) -> dict[int, tuple[str, Floats]]:
        """Give the text and vector of each class with an edited description, by its index."""
        run, texts = self._run, {index: change.classes[index].text for index in change.described}
        if run.record.encoder is None or not self.can_learn:
            return {}
        if missing := [text for text in texts.values() if text not in self._edited]:
            encoder = open_encoder(saved_encoder(run.record, self._encoder), saved=run.record)
            encode = partial(encode_texts, encoder=encoder, cache=Cache(None))
            check_encoder(encode, run.require_graph())
            self._edited |= zip(missing, encode(missing), strict=True)
        return {index: (text, self._edited[text]) for index, text in texts.items()}

    def prepare(self) -> Refitter | None:
        """Do the slow part of a first refit ahead of time."""
        return self._refitter if self.can_learn else None

    @cached_property
    def _refitter(self) -> Refitter:
        return Refitter(self._run)

    def _refitted(self, change: Replay, given: Ints, sets: LabelSets | None, merge: Floats) -> Run:
        run, marks = self._run, sets.given if sets else None
        outcome = self._refitter(change.classes, given, marks, merge, self.encoded(change))
        constants = asdict(self._refitter.settings)
        record = replace(
            run.record, method="auto", constants=constants, diagnostics=outcome.diagnostics
        )
        refitted = as_run(outcome, record, run.usage, run.seconds)
        return replace(refitted, encoding=replace(run.encoding, edited=dict(self._edited)))

    def _laid_over(self, change: Replay, given: Ints, sets: LabelSets | None, merge: Floats) -> Run:
        run, summed = self._run, self._run.probabilities @ merge
        chances = summed.clip(max=1) if sets else shares(summed + 1e-9)
        make_certain(chances, given, sets, Tree.of(change.classes) if run.tree else None)
        evidence = replace(
            run.evidence, held_out=None, held_out_without_llm=None, label_shares=None
        )
        return replace(
            run,
            classes=change.classes,
            probabilities=chances,
            given=given,
            evidence=evidence,
            model=None,
            class_map=change.class_map,
            sets=sets,
        )


def renamed(run: Run, corrections: tuple[Correction, ...]) -> Run | None:
    """Give the run with these corrections in the place of its own, if that changes only names.

    No probability moves then, so an audit of the run still holds.
    """
    then, now = Replay(run, run.record.corrections), Replay(run, corrections)
    if (
        len(now.classes) != len(run.classes)
        or [x.description for x in now.classes] != [x.description for x in then.classes]
        or not np.array_equal(now.class_map, then.class_map)
        or now.labels != then.labels
        or (run.tree and not np.array_equal(Tree.of(now.classes).paths, run.tree.paths))
    ):
        return None
    if not corrections:
        return replace(run.original, log=run.log)
    pairs = zip(run.classes, now.classes, strict=True)
    classes = tuple(replace(item, name=other.name) for item, other in pairs)
    record = replace(run.record, corrections=corrections)
    return replace(run, classes=classes, record=record, uncorrected=run.original)


def _moved_sets(sets: LabelSets, merge: Floats, change: Replay) -> LabelSets:
    """Carry several labels a node over to the changed classes, and put in the corrected ones."""
    given = sets.given @ merge > 0
    for node, classes in change.labels.items():
        given[node] = np.isin(np.arange(merge.shape[1]), classes)
    thresholds = np.where(merge.any(0), shares(merge.T) @ sets.thresholds, sets.thresholds.mean())
    return LabelSets(given, sets.answered @ merge > 0, thresholds)
