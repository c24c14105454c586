"""Prompts that show examples: AskGNN's Tables 6 and 7 in our words, and for links and text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphlabel.annotate.forms import Sheet
from graphlabel.annotate.prompts import class_lines, guidelines, joined, quoted

Shown = Sequence[tuple[Sequence[str], str]]
"""Each example's texts, one or two, and its answer, which may be blank."""


@dataclass(frozen=True)
class Style:
    role: str = ""
    lead: str = ""
    """If set, the examples come after the text, with this before them."""
    advice: str = ""
    title_last: bool = False


_PAPERS = Style(
    "You sort research papers into categories, going by what they say.",
    "Some of the papers that it cites:",
    title_last=True,
)
_LITERAL = "Go only by what the text says, and draw no false connections."
STYLES = {
    "plain": Style(),
    "papers": _PAPERS,
    "products": Style(
        "You sort products into categories, going by their descriptions and features.",
        "Some examples of how products are sorted:",
    ),
    "title-first": replace(_PAPERS, title_last=False),
    "focus": replace(_PAPERS, advice=_LITERAL),
    "steps": replace(_PAPERS, advice=f"Think it through step by step. {_LITERAL}"),
}


def label_prompt(sheet: Sheet, style: Style, text: str, shown: Shown, most_chars: int) -> str:
    if style.title_last:
        title, _, rest = text.partition("\n")
        text = f"{rest[: max(most_chars - len(title) - 8, 0)]} Title: {title}"
    examples = [
        f"Text: {quoted(t, most_chars // 4)}\nClass: {name}"
        if name
        else f"Linked text: {quoted(t, most_chars // 4)}"
        for (t,), name in shown
    ]
    task = f"Classify each text into exactly one of these classes:\n{class_lines(sheet.choices)}"
    opening = joined(style.role, task, guidelines(sheet.instructions))
    subject = f"Text: {quoted(text, most_chars)}"
    if not style.lead:
        return joined(opening, *examples, f"{subject}\nClass:")
    request = "What is the class of this text? Answer with its name only."
    after = [style.lead, *examples] if examples else []
    return joined(opening, subject, request, style.advice, *after, "Answer:")


def link_prompt(sheet: Sheet, texts: Sequence[str], shown: Shown, most_chars: int) -> str:
    def pair(both: Sequence[str], answer: str, chars: int) -> str:
        first, second = (quoted(text, chars) for text in both)
        return f"First: {first}\nSecond: {second}\nLinked: {answer}".rstrip()

    return joined(
        "Some records of a collection are linked, because one refers to the other or they belong "
        "together. Say whether the two records are linked. Answer Yes or No.",
        guidelines(sheet.instructions),
        *(pair(both, answer, most_chars // 8) for both, answer in shown),
        pair(texts, "", most_chars // 3),
    )


def text_prompt(sheet: Sheet, opening: str, shown: Shown, most_chars: int) -> str:
    return joined(
        "Write the rest of a text from its opening. Answer with the rest only.",
        guidelines(sheet.instructions),
        *(f"A text like it: {quoted(text, most_chars)}" for (text,), _ in shown),
        f"Opening: {quoted(opening[-most_chars:], most_chars)}\nThe rest:",
    )


def numbered(shown: Shown, most_chars: int) -> str:
    return "\n".join(
        f"{number}. {' '.join(quoted(text, most_chars // 6) for text in texts)} {answer}".rstrip()
        for number, (texts, answer) in enumerate(shown, 1)
    )
