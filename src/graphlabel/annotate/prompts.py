"""The questions, about one node or a group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graphlabel.classes import Class
from graphlabel.llm.quoting import defused, quoted


@dataclass(frozen=True)
class Hints:
    """What the given labels say about a node."""

    examples: Sequence[tuple[str, str]] = ()
    """The texts and classes of labelled nodes like it."""
    neighbours: Mapping[str, int] = field(default_factory=dict)
    """How many of the nodes linked to it have each class."""


def class_prompt(
    text: str,
    classes: Sequence[Class],
    instructions: str | None,
    hints: Hints,
    *,
    most_chars: int,
    text_first: bool,
) -> str:
    """The text goes last unless `text_first`, so that prompts share a prefix."""
    lines = class_lines(classes)
    known = [
        f"Example of {defused(name)}: {quoted(t, most_chars // 4)}" for t, name in hints.examples
    ]
    if hints.neighbours:
        counts = ", ".join(f"{defused(name)} ({count})" for name, count in hints.neighbours.items())
        known.append(f"Records linked to the text have these classes: {counts}.")
    subject = ["\n".join(known), f"Text: {quoted(text, most_chars)}"]
    reply = "Answer with the class name only."
    if text_first:
        question = f"Which of these classes fits the text best?\n{lines}"
        return joined(*subject, question, guidelines(instructions), reply)
    task = f"Classify the text into exactly one of these classes:\n{lines}"
    question = f"Which class fits the text best? {reply}"
    return joined(task, guidelines(instructions), *subject, question)


def naming_prompt(
    texts: Sequence[str], keywords: Sequence[str], instructions: str | None, *, most_chars: int
) -> str:
    return joined(
        guidelines(instructions),
        "These texts belong to one class:\n"
        + "\n".join(f"- {quoted(text, most_chars // 6)}" for text in texts),
        f"Their keywords are: {', '.join(keywords)}." if keywords else "",
        "What is the subject of this class? Answer on one line with a name of one to four words, "
        "then a colon and a short description.",
    )


def class_lines(classes: Sequence[Class]) -> str:
    lines = (f"- {item.name}: {item.description}".removesuffix(": ") for item in classes)
    return defused("\n".join(lines))


def guidelines(instructions: str | None) -> str:
    return f"Guidelines: {defused(instructions)}" if instructions else ""


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
