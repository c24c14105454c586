"""The rounds of questions. None depends on the budget, so a larger one asks the same and more."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain, islice

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.merging import can_judge
from graphlabel.annotate.prompts import Hints
from graphlabel.annotate.selection import covering_order, doubtful_order
from graphlabel.annotate.shortlist import is_well_offered, needs_shortlist, offering
from graphlabel.annotate.templates import ClassTemplate
from graphlabel.arrays import Floats, Ints, unit
from graphlabel.classes import BETWEEN_LABELS, UNKNOWN
from graphlabel.graph.table import examples
from graphlabel.methods.auto.agreement import AgreementTest, held_out_agreement
from graphlabel.methods.auto.learner import Learned, Learner
from graphlabel.methods.auto.neglect import neglect
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import Smoothed
from graphlabel.methods.auto.supervision import Supervision
from graphlabel.methods.task import Task

_FEWEST_COMPONENTS = 16
"""The first nodes are chosen on the broadest topics, where the classes are."""
_MOST_EXAMPLES_SEARCHED = 20_000
_GROWTH, _GROWTH_TO_AGREEMENT = 1 / 3, 0.15
"""A round adds this share of the questions so far: usually, and when an agreement is sought."""
_TRUST_TO_SETTLE_DOUBT = 0.4
"""Only an LLM that is trusted more than this is asked about the doubtful nodes."""
_PROBE_EVERY = 3
"""One question in this many is a probe: it is about a labelled node, and measures the LLM."""
_COVERING_IF_UNTRUSTED = 4
"""An LLM that may not settle doubt is asked this many times as many covering questions."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Agreed:
    """This tells how asking for an agreement ended."""

    at_least: float | None = None
    """This is the lower bound on the agreement that was shown, if it reaches the aim."""
    tested: Learned | None = None
    """This fit's labels passed the test, if one was needed. It must not be fitted again."""
    assumes_random: bool = False
    """This is set if the bound takes the nodes that could be asked about for a random sample."""


class Rounds:
    """This is the active learning loop: choose nodes, ask the LLM about them, and fit again."""

    def __init__(
        self, learner: Learner, annotator: Annotator, supervision: Callable[[], Supervision]
    ) -> None:
        """Prepare the prompts and the probes. `supervision` gives all that is known at the time."""
        self._learner, self._annotator, self._supervision = learner, annotator, supervision
        self._task, self._settings = learner.task, learner.settings
        self._rng = np.random.default_rng([self._task.seed, 1])
        self._space, hints, reuse = learner.smoother.by_text, None, self._settings.reuse
        self._endings = supervision().endings
        self._latest: Learned | None = None
        shown = self._task.labelled[annotator.shareable[self._task.labelled]]
        # A shortlist already tells what the labels suggest, and needs the room that hints take.
        if len(shown) and not needs_shortlist(self._endings):
            hints = _hinter(self._task, self._space, shown, self._settings.examples, self._rng)
        offer = offering(annotator.inputs.choices, self._endings, self._beliefs_about)
        self._template = ClassTemplate(
            annotator.inputs, hints, rated=True, reuse=reuse, offer=offer
        )
        task, defaults = self._task, asdict(Settings())
        changed = {name: x for name, x in asdict(self._settings).items() if x != defaults[name]}
        options = task.seed, task.agreement, task.graph.edge_count, changed
        self._history = annotator.history(task.given, *options) if reuse else None
        self._inherited = self._history.inherited() if self._history else np.zeros(0, np.int64)
        labelled = self._rng.permutation(np.intersect1d(task.labelled, annotator.askable))
        # A small model is overruled whatever the probes show, and for an agreement no model is.
        measured = not (annotator.traits.small or task.agreement)
        labelled = labelled[np.argsort(~np.isin(labelled, self._inherited), kind="stable")]
        self._probes = iter(labelled[: self._settings.probes * measured].tolist())

    def until_settled(self) -> None:
        """Ask until the caps are reached, or more answers would change nothing or do harm."""
        annotator, settings = self._annotator, self._settings
        learned, before = None, None
        while count := self._ask(self._after_checks(learned), _GROWTH, settings.ahead):
            learned = self._latest = self._learner.quickly(self._supervision())
            labels = learned.beliefs.argmax(1)
            if annotator.usage.llm_calls >= settings.settling_round and self._should_stop(learned):
                break
            changed = np.sum(labels != before)
            if count >= settings.settling_round / 2 and changed < settings.settled * count:
                log.info("The last %d answers changed almost no label, so asking stops.", count)
                break
            before = labels
        if annotator.pending:
            annotator.ask_all(np.zeros(0, np.int64), self._template)

    def until_agreed(self, wanted: float) -> Agreed:
        """Ask until the labels are shown to agree with the LLM on this share of the nodes.

        The sample of the last test is kept out of the history. A run with other labels needs a
        fresh sample, and could not afford one if it first read this one as training data.
        """
        annotator, given = self._annotator, self._task.given
        has_text = np.fromiter(map(bool, self._task.texts), bool)
        nodes = np.flatnonzero((given == UNKNOWN) & (has_text | annotator.answerable))
        test = AgreementTest(wanted, nodes, annotator, self._template, self._rng)
        # If only some nodes can be asked about, those left must go on standing for all the others.
        at_random, learned = not annotator.answerable[nodes].all(), None
        while not annotator.spent and test.certain_bound() < wanted:
            order = iter(self._rng.permutation(self._unlabelled).tolist()) if at_random else None
            if not self._ask(order or self._order(learned), _GROWTH_TO_AGREEMENT):
                break
            learned = self._latest = self._learner.carefully(self._supervision())
            estimate = held_out_agreement(learned, annotator.answers_with_copies, given)
            if estimate and not self._unused and (size := test.size(estimate)):
                bound = test.run(learned.beliefs.argmax(1), size, estimate)
                if bound >= wanted:
                    return Agreed(bound, learned, at_random)
        if test.certain_bound() >= wanted:
            return Agreed(test.certain_bound())
        log.warning(
            "An agreement of %g was not shown within the caps, or with the nodes that can be asked "
            "about. The same command with a higher --budget or --max-cost goes on from here.",
            wanted,
        )
        return Agreed()

    def _beliefs_about(self, node: int) -> Floats:
        self._latest = self._latest or self._learner.quickly(self._supervision())
        return np.asarray(self._latest.beliefs[node])

    @property
    def _unlabelled(self) -> Ints:
        askable = self._annotator.askable
        return np.asarray(askable[self._task.given[askable] == UNKNOWN])

    @property
    def _unused(self) -> list[int]:
        """Give the nodes whose answers earlier runs paid for, and this one has not yet read."""
        unused: list[int] = self._inherited[
            np.isin(self._inherited, self._annotator.askable)
        ].tolist()
        return unused

    def _ask(self, order: Iterator[int], growth: float, ahead: float = 0) -> int:
        """Ask one round of questions and probes, and give its size, or 0 if it was the last."""
        annotator = self._annotator
        count = max(self._settings.first_round, int(growth * annotator.usage.llm_calls))
        if self._task.agreement and self._unused:
            count = min(count, len(self._unused))  # The earlier run passed its test at this point.
        if len(self._unlabelled):
            inherited = set(self._inherited.tolist())
            fresh = (node for node in self._with_probes(order) if node not in inherited)
            annotator.ask(chain(self._unused, fresh), count, self._template, int(ahead * count))
            self._record()
        return 0 if annotator.spent or not len(self._unlabelled) else count

    def _record(self) -> None:
        if self._history:
            self._history.record(self._annotator.asked)

    def _with_probes(self, order: Iterator[int]) -> Iterator[int]:
        """Put a probe after every second node, while the probes last."""
        for node in order:
            yield node
            yield from chain(islice(order, _PROBE_EVERY - 2), islice(self._probes, 1))

    def _after_checks(self, learned: Learned | None) -> Iterator[int]:
        """Give nodes that would show whether the LLM neglects a class, then the usual order."""
        checks, asked = [], self._annotator.answers.nodes
        if learned and not self._annotator.traits.small and self._supervision().is_flat:
            sample, names = learned.training.sample, learned.training.names
            # The answers of copies come last, and are left out.
            choices = self._supervision().choices[: len(asked)]
            checks = neglect(sample, names, asked, choices, self._unlabelled).to_ask.tolist()
        return chain(checks, (node for node in self._order(learned) if node not in checks))

    def _order(self, learned: Learned | None) -> Iterator[int]:
        """Order the nodes to ask about: first to cover the graph, and later by doubt.

        Doubtful nodes are sought only if the LLM is trusted enough to settle them.
        """
        task, space = self._task, learned.space if learned else self._space
        asked = np.array([*self._annotator.answers.nodes, *self._annotator.pending], np.int64)
        known = np.union1d(task.labelled, asked)
        enough = len(known) >= self._settings.covering_questions
        if learned and enough and learned.training.trust > _TRUST_TO_SETTLE_DOUBT:
            is_open = (task.given == UNKNOWN) & is_well_offered(learned.beliefs, self._endings)
            doubt = _doubt(learned.beliefs) * is_open + 1e-6
            return doubtful_order(space.reduced, doubt, self._unlabelled, known, self._rng)
        doubt = np.ones(len(task.given))
        if learned and len(known) >= _COVERING_IF_UNTRUSTED * self._settings.covering_questions:
            doubt = (1.05 - learned.beliefs.max(1)) * (task.given == UNKNOWN)
        # The LLM reads a node's own text, so that must be typical of the nodes that it stands for.
        width = max(_FEWEST_COMPONENTS, 2 * len(task.classes))
        offers, needs = space.own @ space.basis[:, :width], unit(space.reduced[:, :width])
        return covering_order(offers, needs, doubt, self._unlabelled, known, self._rng)

    def _should_stop(self, learned: Learned) -> bool:
        """Tell whether the LLM's answers are too poor to go on asking, and if so, warn of why."""
        stats, least = learned.training.llm_stats, self._settings.least_trust
        if learned.training.teaching.signal < least and can_judge(learned.beliefs) > 0.5:
            log.warning("The LLM's answers are no better than chance, so asking stops.")
            return True
        # Without probes, nothing could show that this LLM's answers are better overruled.
        standing = not (self._annotator.traits.small or stats.probes)
        if standing and learned.training.trust < least and (stats.is_confused or stats.neglected):
            names = [self._task.classes[index].name for index in stats.neglected]
            fault = f"contradicts {stats.dissents} of {stats.clear_cases} clear cases"
            log.warning(
                "The LLM %s, so asking stops. Describe the classes more exactly, or give a few "
                "labels by which to measure it.",
                f"hardly ever answers {examples(names)}, which many nodes fit" if names else fault,
            )
            return True
        return False


def _doubt(beliefs: Floats) -> Floats:
    """Give each node's doubt: near 1 if its two likeliest classes are level, less as they part."""
    top_two = np.partition(np.pad(beliefs, [(0, 0), (0, 1)]), -2, axis=1)[:, -2:]
    second, first = np.log(top_two + 1e-9).T
    margin = first - second
    return np.asarray(np.exp(-2 * margin / max(np.median(margin), 1e-6)) + 0.02)


def _hinter(
    task: Task, space: Smoothed, shown: Ints, count: int, rng: np.random.Generator
) -> Callable[[int], Hints]:
    """Make the function that gives a prompt its hints: similar examples and neighbours' classes.

    A probe's hints never hold its own label, nor that of a copy of its text.
    """
    shown = np.array([node for node in shown if task.texts[node]], np.int64)
    shown = rng.permutation(shown)[:_MOST_EXAMPLES_SEARCHED]
    embeddings = unit(space.reduced)
    searched = embeddings[shown]

    def classes_of(node: int) -> list[int]:
        return (
            [int(task.given[node])]
            if task.sets is None
            else np.flatnonzero(task.sets[node]).tolist()
        )

    def names_of(node: int) -> str:
        return BETWEEN_LABELS.join(task.classes[index].name for index in classes_of(node))

    def hints(node: int) -> Hints:
        def may_show(other: int) -> bool:
            return bool(task.given[node] == UNKNOWN or task.texts[other] != task.texts[node])

        by_likeness = shown[np.argsort(-(searched @ embeddings[node]), kind="stable")]
        nearest = islice(filter(may_show, by_likeness), count)
        linked = task.links.neighbours(node)
        known = filter(may_show, linked[task.given[linked] != UNKNOWN])
        counts = Counter(sorted(chain.from_iterable(map(classes_of, known)))).most_common(5)
        return Hints(
            [(task.texts[other], names_of(other)) for other in nearest],
            {task.classes[index].name: times for index, times in counts},
        )

    return hints
