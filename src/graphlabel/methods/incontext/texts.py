"""Text completion as an episode: an item is a node, and the examples are the finished ones."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.annotate.parsing import is_refusal, without_thinking
from graphlabel.annotate.templates import PromptInputs
from graphlabel.arrays import Floats, Ints, centred
from graphlabel.errors import InputError
from graphlabel.llm.protocols import Question, Reply
from graphlabel.llm.quoting import excerpt
from graphlabel.methods.incontext.episode import Episode, Example
from graphlabel.methods.incontext.prompt import text_prompt
from graphlabel.progress import Progress

_PIECE = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")
_WRAPPED = re.compile(r'\A("+)([^"]*)\1\Z')
_TRAINING_SHARE = 0.3
_MOST_TRAINING = 2000
_TRAINING_OPENING = 0.1
_SCORED_CHARS = 300
_REPLY_TOKENS = range(16, 512)


def cut(text: str, share: float) -> tuple[str, str]:
    """Split a text into its opening `share` of the words, at least one, and the rest."""
    ends = [piece.end() for piece in _PIECE.finditer(text)] or [0]
    end = ends[max(math.ceil(share * len(ends)), 1) - 1]
    return text[:end], text[end:].strip()


@dataclass(kw_only=True)
class TextEpisode(Episode):
    """A text episode asks for the rest of each unfinished text."""

    length: int
    """A reply may have at most this many tokens, which is about as many as a finished text."""

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        text = self.inputs.texts[item]
        opening = cut(text, _TRAINING_OPENING)[0] if item in self.training else text
        prompt = text_prompt(self.inputs, opening, self.shown(examples), most_chars)
        return Question("", prompt, (), length=self.length)

    def trial(self, item: int, example: Example, most_chars: int) -> tuple[Question, int]:
        prompt = self.question(item, [example], most_chars).prompt
        return Question("", prompt, (excerpt(self.right_reply(item), _SCORED_CHARS),)), 0

    def known(self, item: int) -> Example:
        return Example(int(item), "")

    def right_reply(self, item: int) -> str:
        return cut(self.inputs.texts[item], _TRAINING_OPENING)[1]

    def read(self, reply: Reply) -> str | None:
        text = _WRAPPED.sub(r"\2", without_thinking(reply.text or "").strip())
        return text if text and not is_refusal(text) else None


def text_episode(
    edges: sparse.csr_array,
    encode: Callable[[Sequence[str]], Floats],
    inputs: PromptInputs,
    unfinished: Ints,
    seed: int,
    progress: Progress,
) -> TextEpisode:
    """Make the episode that completes the texts of the `unfinished` nodes.

    Some finished nodes become training items, of which the retriever sees only the openings.
    """
    rng, texts = np.random.default_rng(seed), list(inputs.texts)
    pool = np.setdiff1d(np.flatnonzero(list(map(bool, texts))), unfinished)
    if not len(pool):
        raise InputError("No node has a finished text to serve as an example: add some.")
    sample = rng.permutation(pool)[: min(math.ceil(_TRAINING_SHARE * len(pool)), _MOST_TRAINING)]
    training = np.array([n for n in sample if cut(texts[n], _TRAINING_OPENING)[1]], np.int64)
    whole, centre = centred(encode(texts))
    vectors = whole.copy()
    if len(training):
        openings = [cut(texts[node], _TRAINING_OPENING)[0] for node in training]
        vectors[training] = centred(encode(openings), centre)[0]
    length = np.median([len(texts[node].encode()) / 4 for node in sample])
    return TextEpisode(
        edges=edges,
        vectors=vectors,
        inputs=inputs,
        ends=np.arange(len(texts))[:, None],
        truth=whole,
        pool=pool,
        training=training,
        wanted=unfinished,
        rng=rng,
        progress=progress,
        length=int(np.clip(length, _REPLY_TOKENS.start, _REPLY_TOKENS.stop)),
    )
