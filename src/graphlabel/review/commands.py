"""The review page's commands, carried out unless they rest on what another tab has changed."""

from dataclasses import dataclass, field, replace
from itertools import chain

from msgspec import structs

from graphlabel.classes import UNKNOWN, label_keys, name_key
from graphlabel.errors import GraphlabelError, InputError
from graphlabel.review import editing, requests
from graphlabel.review.desk import Review
from graphlabel.review.replay import is_merge
from graphlabel.run.corrections import (
    ClassRef,
    Correction,
    Describe,
    Dismiss,
    Relabel,
    Rename,
    Step,
    Undo,
)

_REFRESHED = "so nothing was done. This page now shows it as it is."


@dataclass(frozen=True)
class Outcome:
    """What came of a command."""

    message: str = ""
    failed: bool = False
    stale: bool = False
    """Whether it was refused because the tab showed something that no longer holds."""
    step: str | None = None
    """The step that it added to the log, by which the tab can undo it."""
    show: list[int] = field(default_factory=list)
    """The nodes that the message is about, if the page should show them."""
    refitted: bool = False
    undone: bool = False


def carry_out(review: Review, command: requests.Command) -> Outcome:
    """Do what the page asks, on a review that has caught up with its folder."""
    match command:
        case requests.Refit():
            changes = review.refit()
            done = "Refitted" if review.can_learn else "Applied"
            message = f"{done}. {changes.summary}" if changes else "The labels are up to date."
            return Outcome(message, refitted=bool(changes))
        case requests.Undo():
            return _undo(review, command.step)
        case requests.Relabel() | requests.ClassChange() if command.version != review.version:
            return _refused(f"The run has changed on disk or in another tab, {_REFRESHED}")
        case requests.Relabel():
            return _relabel(review, command)
        case requests.ClassChange():
            return _change_class(review, command)
    return Outcome()


def in_words(review: Review, step: Step) -> str:
    """Say what a step did, in the names that the classes had then."""
    match step:
        case [Relabel(node=node, to=to)]:
            return f"{node} is {to.name}"
        case [Relabel(to=to), *_] if all(isinstance(x, Relabel) and x.to == to for x in step):
            return f"{len(step):,} records are {to.name}"
        case [Rename(target=target, to=to) as change]:
            verb = "merged into" if is_merge(review.run, change) else "renamed"
            return f"{target.name} is {verb} {to.name}"
        case [Dismiss(target=target)]:
            return f"{target.name} is dismissed"
        case [Describe(target=target)]:
            return f"{target.name} has a new description"
    return f"{len(step):,} corrections from a file"


def with_classes_applied(review: Review, message: str, step: str | None = None) -> Outcome:
    """Rewrite the files after a change that is already in the log, and say how that went."""
    try:
        changes = review.apply_at_once()
    except GraphlabelError as error:
        cure = f"But it is not in labels.csv yet. {error} Then refit."
        return Outcome(f"{message} {cure}", failed=True, step=step)
    summary = f" {changes.summary}" if changes else ""
    return Outcome(message + summary, step=step, refitted=bool(changes))


def _refused(message: str, show: list[int] | None = None) -> Outcome:
    return Outcome(message, failed=True, stale=True, show=show or [])


def _unseen(review: Review, command: requests.Command) -> list[Correction]:
    """List the corrections that were made or undone since the tab was last told."""
    entries = review.run.log.entries
    later = {x.correction if isinstance(x, Undo) else x.id for x in entries if x.id > command.seen}
    return [x for x in entries if x.id in later and not isinstance(x, Undo)] if later else []


def _relabel(review: Review, command: requests.Relabel) -> Outcome:
    run, now = review.run, review.now
    touched = {x.node for x in _unseen(review, command) if isinstance(x, Relabel)}
    contested = [
        node
        for node in command.nodes
        if run.ids[node] in touched
        and node in now.labels
        and label_keys(now.label(node)) != label_keys(command.label)
    ]
    if contested:
        first, others = contested[0], len(contested) - 1
        return _refused(
            f"Conflict: another tab has made {run.ids[first]} {now.label(first)}"
            + f", and has changed {others:,} more of these records" * bool(others)
            + ". Nothing was changed. To overrule it, choose again.",
            [first],
        )
    labels = dict.fromkeys((run.ids[node] for node in command.nodes), command.label)
    step = review.record(editing.relabel(run, labels, "The page", now))
    first = command.nodes[0]
    subject = f"{run.ids[first]} is" if len(step) == 1 else f"{len(step):,} records are"
    return Outcome(f"Saved: {subject} {review.now.label(first)}.", step=step[0].id)


def _change_class(review: Review, command: requests.ClassChange) -> Outcome:
    now = review.now
    index = now.index(command.name)
    unseen = _unseen(review, command)
    if isinstance(command, requests.Rename | requests.Describe):  # These change no node's label.
        unseen = [x for x in unseen if not isinstance(x, Relabel)]
    if unseen or index == UNKNOWN or now.classes[index].name != command.name:
        return _refused(f"Another tab has changed the run, {_REFRESHED}")
    made: Correction
    match command:
        case requests.Rename():
            made = editing.rename(review.run, now, command.name, command.to)
        case requests.Merge():
            made = editing.merge(review.run, now, command.name, command.to)
        case requests.Describe():
            made = editing.describe(now, command.name, command.description)
            review.check([made])
        case _:
            made = editing.dismiss(review.run, now, command.name)
    step = review.record([made])
    return with_classes_applied(review, f"Saved: {in_words(review, step)}.", step[0].id)


def _undo(review: Review, first: str) -> Outcome:
    steps = review.run.log.steps
    at = next((at for at, step in enumerate(steps) if step[0].id == first), None)
    if at is None:
        return _refused("Another tab has undone that already.")
    step, words = steps[at], in_words(review, steps[at])
    later = chain.from_iterable(steps[at + 1 :])
    if (
        isinstance(step[0], Rename)
        and any(_mentions(correction, step[0].to.name) for correction in later)
        and not is_merge(review.run, step[0])
    ):
        raise InputError(
            f"{words}, and another tab has used that name since: undo its corrections first."
        )
    ids = {x.node for x in step if isinstance(x, Relabel)}
    shown = [node for node in review.now.labels if len(ids) == 1 and review.run.ids[node] in ids]
    review.undo(step)
    message = f"Undone: {words}."
    if shown and shown[0] in review.now.labels:
        message += f" By another correction, it is now {review.now.label(shown[0])}."
    return replace(with_classes_applied(review, message), show=shown, undone=True)


def _mentions(correction: Correction, name: str) -> bool:
    used = (x.name for x in structs.astuple(correction) if isinstance(x, ClassRef))
    return any(name_key(name) in {name_key(x), *label_keys(x)} for x in used)
