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
"""InstructGLM trains on this many examples about links for each example about a label."""


@dataclass(frozen=True)
class Settings(Prompting):
    """These settings add the LoRA fine-tuning of the LLM to those of the prompts."""

    steps: int = 100
    """The LLM is fine-tuned for this many optimiser steps."""
    batch_size: int = between(1, default=4)
    learning_rate: float = between(0, 10, default=1e-3)
    rank: int = between(1, default=8)
    """This is the rank of the LoRA adapter."""


class Tuned(FewShot[Settings], TunesLLM):
    """A tuned baseline fine-tunes a local LLM on the known answers, and then prompts it."""

    def solve(self, episode: Episode, asker: Asker | None) -> Solution:
        if asker and (job := self.tuning_job(episode, asker)):
            asker.tune(job)
        return super().solve(episode, asker)

    def tuning_job(self, episode: Episode, asker: Asker) -> TuningJob | None:
        """Pair training prompts with their right replies. Give None with no items or budget."""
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
    """Make link prediction prompts with their answers: half on neighbours, half on random pairs."""
    pairs = episode.rng.integers(len(episode.ends), size=(count, 2))
    pairs[::2, 1] = step(episode.edges, pairs[::2, 0], episode.rng)
    texts = ([episode.inputs.texts[node] for node in pair] for pair in pairs)
    prompts = (link_prompt(episode.inputs, both, [], chars) for both in texts)
    answers = (LINK_CHOICES[yes].name for yes in linked(episode.edges, pairs).tolist())
    return list(zip(prompts, answers, strict=True))
