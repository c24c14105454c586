"""InstructTuning, and InstructGLM (Ye et al., 2024), which also reads and predicts the links."""

from dataclasses import dataclass

from graphlabel.annotate.asker import Asker
from graphlabel.gnn.pairs import linked, step
from graphlabel.llm.protocols import Course
from graphlabel.llm.quoting import excerpt
from graphlabel.methods.baselines.incontext.prompting import Context, prompting, two_hops
from graphlabel.methods.incontext.prompt import LINK_CHOICES, link_prompt
from graphlabel.methods.incontext.quiz import Quiz, Solution
from graphlabel.methods.incontext.settings import Prompting
from graphlabel.methods.settings import between

_LINK_SHARE = 0.25
"""Lessons on links, for each on a label."""


@dataclass(frozen=True)
class Settings(Prompting):
    steps: int = 100
    batch_size: int = between(1, default=4)
    learning_rate: float = 1e-3
    rank: int = between(1, default=8)


def tuned(context: Context, quiz: Quiz, asker: Asker | None, settings: Settings) -> Solution:
    items = quiz.rng.permutation(quiz.practice)[: settings.steps * settings.batch_size]
    if asker and asker.left and len(items):
        chars, contexts = asker.traits.text_chars, context(quiz, asker, settings.examples)[0](items)
        lessons = [
            (quiz.question(item, shown, chars).prompt, excerpt(quiz.lesson(item), chars))
            for item, shown in contexts.items()
        ]
        if context is two_hops:
            lessons += _link_lessons(quiz, int(_LINK_SHARE * len(items)), chars)
        how = settings.steps, settings.batch_size, settings.learning_rate, settings.rank
        asker.tune(Course(tuple(lessons), *how, int(quiz.rng.integers(2**31))))
    return prompting(context, quiz, asker, settings)


def _link_lessons(quiz: Quiz, count: int, chars: int) -> list[tuple[str, str]]:
    pairs = quiz.rng.integers(len(quiz.ends), size=(count, 2))
    pairs[::2, 1] = step(quiz.edges, pairs[::2, 0], quiz.rng)
    return [
        (
            link_prompt(quiz.sheet, [quiz.sheet.texts[n] for n in pair], [], chars),
            LINK_CHOICES[yes].name,
        )
        for pair, yes in zip(pairs, linked(quiz.edges, pairs).tolist(), strict=True)
    ]
