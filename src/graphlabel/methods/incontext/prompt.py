"""Prompts that show examples: AskGNN's Tables 6 and 7 in our words, and for links and text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphlabel.annotate.prompts import class_lines, guidelines, joined
from graphlabel.annotate.templates import PromptInputs
from graphlabel.classes import Class
from graphlabel.llm.quoting import TO_CONTINUE, defused, quoted

LINK_CHOICES = (Class("Apart"), Class("Linked"))
"""The choices avoid yes and no, since a small model gives the same one whatever it is shown."""

Shown = Sequence[tuple[Sequence[str], str]]
"""A prompt is given each example as its one or two texts and its answer, which may be blank."""


@dataclass(frozen=True)
class Style:
    """A style is one wording of the prompt that asks for a node's class."""

    role: str = ""
    """This sentence opens the prompt, and tells the LLM what its job is."""
    lead: str = "Similar texts and their classes:"
    """This line introduces the examples."""
    advice: str = ""
    """This comes just before the final question."""
    title_last: bool = False
    """If this is set, the text's first line is moved to its end, as its title."""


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


def label_prompt(
    inputs: PromptInputs, style: Style, text: str, shown: Shown, most_chars: int
) -> str:
    """Write the prompt that asks for a text's class, and shows these examples."""
    if style.title_last:
        title, _, rest = text.partition("\n")
        text = f"{rest[: max(most_chars - len(title) - 8, 0)]} Title: {title}"
    examples = (
        quoted(example, most_chars // 4) + f" is in the class {defused(name)}." * bool(name)
        for (example,), name in shown
    )
    lead = style.lead if any(name for _, name in shown) else "Texts that are linked to it:"
    return joined(
        style.role,
        f"Classify the text into exactly one of these classes:\n{class_lines(inputs.choices)}",
        guidelines(inputs.instructions),
        f"Text: {quoted(text, most_chars)}",
        "\n".join([lead, *examples]) * bool(shown),
        style.advice,
        "Which class is the text in? Answer with its name only.",
    )


def link_prompt(inputs: PromptInputs, texts: Sequence[str], shown: Shown, most_chars: int) -> str:
    """Write the prompt that asks whether two texts are linked, and shows these examples."""

    def pair(both: Sequence[str], chars: int) -> str:
        return " and ".join(quoted(text, chars) for text in both)

    examples = (f"{pair(both, most_chars // 8)} is in the class {name}." for both, name in shown)
    return joined(
        "Some records of a collection are linked, because one refers to the other or they belong "
        "together. Classify the pair into exactly one of these classes:\n"
        + class_lines(LINK_CHOICES),
        guidelines(inputs.instructions),
        f"Pair: {pair(texts, most_chars // 3)}",
        "\n".join(["Similar pairs and their classes:", *examples]) * bool(shown),
        "Which class is the pair in? Answer with its name only.",
    )


def text_prompt(inputs: PromptInputs, opening: str, shown: Shown, most_chars: int) -> str:
    """Write the prompt that asks for the rest of a text, and shows these finished texts."""
    return joined(
        "Write the rest of a text from its opening. Answer with the rest only.",
        guidelines(inputs.instructions),
        *(f"A text like it: {quoted(text, most_chars)}" for (text,), _ in shown),
        f"{TO_CONTINUE}{quoted(opening[-most_chars:], most_chars)}\nThe rest:",
    )


def numbered(shown: Shown, most_chars: int) -> str:
    """List the examples on numbered lines, so that the LLM can choose among them by number."""
    return "\n".join(
        f"{number}. {' '.join(quoted(text, most_chars // 6) for text in texts)} {answer}".rstrip()
        for number, (texts, answer) in enumerate(shown, 1)
    )
