"""A user's own object with `score` or `generate`, as a back end."""

from collections.abc import Sequence

import numpy as np

from graphlabel.errors import InputError
from graphlabel.llm.protocols import Generator, Question, Reply, Scorer, Traits


class CustomLLM:
    """A back end that wraps a user's `Scorer` or `Generator`.

    Its answers are cached only if that object has an `identity` string that names its weights.
    """

    def __init__(self, llm: Scorer | Generator) -> None:
        self._llm = llm
        identity = getattr(llm, "identity", None)
        self.traits = Traits(
            name=type(llm).__name__,
            identity=f"custom {identity}" if identity else None,
            price=None,
            batch_size=10,
            writes=isinstance(llm, Generator),
            scores=isinstance(llm, Scorer),
            portable=True,
        )

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        """Score the labels if there are any and the object can; otherwise generate text."""
        prompts, labels = [question.prompt for question in questions], list(questions[0].labels)
        if labels and isinstance(self._llm, Scorer):
            scores = np.asarray(self._llm.score(prompts, labels), dtype=float)
            if scores.shape != (len(prompts), len(labels)):
                raise InputError(
                    f"{self.traits.name}.score must return prompts x labels, "
                    f"{(len(prompts), len(labels))}; it returned {scores.shape}."
                )
            return [Reply(scores=row.tolist()) for row in scores]
        assert isinstance(self._llm, Generator)
        texts = self._llm.generate(prompts)
        if isinstance(texts, str) or len(texts) != len(prompts):
            raise InputError(f"{self.traits.name}.generate must return one reply for each prompt.")
        return [Reply(text if isinstance(text, str) else None) for text in texts]
