"""Text completion as a quiz: an item is a node, and the examples are the finished ones."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphlabel.annotate.forms import Sheet
from graphlabel.annotate.parsing import is_refusal, without_thinking
from graphlabel.arrays import Floats, Ints, centred
from graphlabel.errors import InputError
from graphlabel.llm.protocols import Question, Reply
from graphlabel.llm.quoting import excerpt
from graphlabel.methods.incontext.prompt import text_prompt
from graphlabel.methods.incontext.quiz import Example, Quiz
from graphlabel.progress import Progress

_PIECE = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")
_WRAPPED = re.compile(r'\A("+)([^"]*)\1\Z')
_PRACTICE_SHARE = 0.3
_MOST_PRACTICE = 2000
_PRACTICE_OPENING = 0.1
_SCORED_CHARS = 300
_REPLY_TOKENS = range(16, 512)


def cut(text: str, share: float) -> tuple[str, str]:
    """The opening share of a text's words, at least one, and the rest."""
    ends = [piece.end() for piece in _PIECE.finditer(text)] or [0]
    end = ends[max(math.ceil(share * len(ends)), 1) - 1]
    return text[:end], text[end:].strip()


@dataclass(kw_only=True)
class TextQuiz(Quiz):
    length: int
    """The most tokens of a reply: about as many as a finished text has."""

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        text = self.sheet.texts[item]
        opening = cut(text, _PRACTICE_OPENING)[0] if item in self.practice else text
        prompt = text_prompt(self.sheet, opening, self.shown(examples), most_chars)
        return Question("", prompt, (), length=self.length)

    def trial(self, item: int, example: Example, most_chars: int) -> tuple[Question, int]:
        prompt = self.question(item, [example], most_chars).prompt
        return Question("", prompt, (excerpt(self.lesson(item), _SCORED_CHARS),)), 0

    def known(self, item: int) -> Example:
        return Example(int(item), "")

    def lesson(self, item: int) -> str:
        return cut(self.sheet.texts[item], _PRACTICE_OPENING)[1]

    def reader(self) -> Any:
        return _completion


def _completion(reply: Reply) -> str | None:
    text = _WRAPPED.sub(r"\2", without_thinking(reply.text or "").strip())
    return text if text and not is_refusal(text) else None


def text_quiz(
    edges: sparse.csr_array,
    encode: Callable[[Sequence[str]], Floats],
    sheet: Sheet,
    unfinished: Ints,
    seed: int,
    progress: Progress,
) -> TextQuiz:
    """To practise on, the retriever sees only the openings of some finished nodes too."""
    rng, texts = np.random.default_rng(seed), list(sheet.texts)
    pool = np.setdiff1d(np.flatnonzero(list(map(bool, texts))), unfinished)
    if not len(pool):
        raise InputError("No node has a finished text to serve as an example: add some.")
    sample = rng.permutation(pool)[: min(math.ceil(_PRACTICE_SHARE * len(pool)), _MOST_PRACTICE)]
    practice = np.array([n for n in sample if cut(texts[n], _PRACTICE_OPENING)[1]], np.int64)
    whole, centre = centred(encode(texts))
    vectors = whole.copy()
    if len(practice):
        openings = [cut(texts[node], _PRACTICE_OPENING)[0] for node in practice]
        vectors[practice] = centred(encode(openings), centre)[0]
    length = np.median([len(texts[node].encode()) / 4 for node in sample])
    return TextQuiz(
        edges=edges,
        vectors=vectors,
        sheet=sheet,
        ends=np.arange(len(texts))[:, None],
        truth=whole,
        pool=pool,
        practice=practice,
        wanted=unfinished,
        rng=rng,
        progress=progress,
        length=int(np.clip(length, _REPLY_TOKENS.start, _REPLY_TOKENS.stop)),
    )
