"""InstructTuning, and InstructGLM (Ye et al., 2024), which also reads and predicts the links."""

from dataclasses import dataclass

from graphlabel.annotate.asker import Asker
from graphlabel.gnn.pairs import linked, step
from graphlabel.llm.protocols import TuningJob
from graphlabel.llm.quoting import excerpt
from graphlabel.methods.baselines.incontext.prompting import Context, prompting, two_hops
from graphlabel.methods.incontext.episode import Episode, Solution
from graphlabel.methods.incontext.prompt import LINK_CHOICES, link_prompt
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


def tuned(context: Context, episode: Episode, asker: Asker | None, settings: Settings) -> Solution:
    items = episode.rng.permutation(episode.training)[: settings.steps * settings.batch_size]
    if asker and asker.left and len(items):
        chars, contexts = (
            asker.traits.text_chars,
            context(episode, asker, settings.examples)[0](items),
        )
        examples = [
            (episode.question(item, shown, chars).prompt, excerpt(episode.right_reply(item), chars))
            for item, shown in contexts.items()
        ]
        if context is two_hops:
            examples += _link_examples(episode, int(_LINK_SHARE * len(items)), chars)
        how = settings.steps, settings.batch_size, settings.learning_rate, settings.rank
        asker.tune(TuningJob(tuple(examples), *how, int(episode.rng.integers(2**31))))
    return prompting(context, episode, asker, settings)


def _link_examples(episode: Episode, count: int, chars: int) -> list[tuple[str, str]]:
    pairs = episode.rng.integers(len(episode.ends), size=(count, 2))
    pairs[::2, 1] = step(episode.edges, pairs[::2, 0], episode.rng)
    return [
        (
            link_prompt(episode.inputs, [episode.inputs.texts[n] for n in pair], [], chars),
            LINK_CHOICES[yes].name,
        )
        for pair, yes in zip(pairs, linked(episode.edges, pairs).tolist(), strict=True)
    ]
