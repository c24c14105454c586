"""InstructTuning, and InstructGLM (Ye et al., 2024), which also reads and predicts the links."""

from dataclasses import dataclass

from graphlabel.annotate.asker import Asker
from graphlabel.gnn.pairs import linked, step
from graphlabel.llm.protocols import TuningJob
from graphlabel.llm.quoting import excerpt
from graphlabel.methods.baselines.incontext.prompting import FewShot, two_hops
from graphlabel.methods.incontext.episode import Episode, Solution
from graphlabel.methods.incontext.method import TunesLLM
from graphlabel.methods.incontext.prompt import LINK_CHOICES, link_prompt
from graphlabel.methods.incontext.settings import Prompting
from graphlabel.methods.settings import between

_LINK_SHARE = 0.25
"""The number of examples about links, for each example about a label."""


@dataclass(frozen=True)
class Settings(Prompting):
    steps: int = 100
    batch_size: int = between(1, default=4)
    learning_rate: float = 1e-3
    rank: int = between(1, default=8)


class Tuned(FewShot[Settings], TunesLLM):
    def solve(self, episode: Episode, asker: Asker | None) -> Solution:
        if asker and (job := self.tuning_job(episode, asker)):
            asker.tune(job)
        return super().solve(episode, asker)

    def tuning_job(self, episode: Episode, asker: Asker) -> TuningJob | None:
        settings, chars = self.settings, asker.traits.text_chars
        items = episode.rng.permutation(episode.training)[: settings.steps * settings.batch_size]
        if not (asker.left and len(items)):
            return None
        examples = [
            (episode.question(item, shown, chars).prompt, excerpt(episode.right_reply(item), chars))
            for item, shown in self.context(episode, asker, settings.examples)[0](items).items()
        ]
        if self.context is two_hops:
            examples += _link_examples(episode, int(_LINK_SHARE * len(items)), chars)
        how = settings.steps, settings.batch_size, settings.learning_rate, settings.rank
        return TuningJob(tuple(examples), *how, int(episode.rng.integers(2**31)))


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
