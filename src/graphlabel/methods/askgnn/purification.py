"""Two ways to drop noisy examples from those that were retrieved (AskGNN's §6.3)."""

import re
from collections import Counter

from graphlabel.annotate.asker import Asker
from graphlabel.annotate.parsing import without_thinking
from graphlabel.annotate.prompts import joined
from graphlabel.llm.protocols import Question
from graphlabel.llm.quoting import quoted
from graphlabel.methods.incontext.episode import Contexts, Episode, Example
from graphlabel.methods.incontext.prompt import numbered


def without_minorities(examples: list[Example]) -> list[Example]:
    """Drop the examples whose answer is the rarest among them, unless all are equally rare."""
    counts = Counter(example.answer for example in examples)
    return [e for e in examples if counts[e.answer] > min(counts.values())] or examples


def selected(episode: Episode, asker: Asker, offered: Contexts, count: int) -> Contexts:
    """Have the LLM pick up to `count` of the examples that are offered for each item.

    If it picks none, the nearest ones are kept.
    """
    chars = asker.traits.text_chars
    prompts = [
        joined(
            f"Subject: {' '.join(quoted(text, chars // 2) for text in episode.texts(item))}",
            f"Examples:\n{numbered(episode.shown(examples), chars)}",
            f"Which {count} examples say the most about the subject? Prefer relevant and varied "
            "ones. Answer with their numbers only, between commas.",
        )
        for item, examples in offered.items()
    ]
    questions = [Question("", prompt, (), length=4 * count + 8) for prompt in prompts]
    chosen = {item: examples[:count] for item, examples in offered.items()}
    for item, reply in zip(offered, asker.put(questions, "Choosing examples"), strict=False):
        numbers = set(map(int, re.findall(r"\b\d{1,3}\b", without_thinking(reply.text or ""))))
        picked = [example for number, example in enumerate(offered[item], 1) if number in numbers]
        chosen[item] = picked[:count] or chosen[item]
    return chosen
