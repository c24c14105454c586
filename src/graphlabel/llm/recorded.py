"""The `recorded` back end: answers that a model gave before, replayed one question at a time."""

from collections.abc import Mapping, Sequence

from graphlabel.cache import key
from graphlabel.llm.protocols import FREE, Question, Reply, Traits


class RecordedLLM:
    def __init__(self, name: str, answers: Mapping[str, str]) -> None:
        """`answers` is by node id. A blank one is a reply that named no class."""
        self._answers = dict(answers)
        self.traits = Traits(
            name=f"recorded:{name}",
            identity=f"recorded {key(sorted(answers.items())).hex()}",
            price=FREE,
            batch_size=1000,
            writes=False,
            nodes=frozenset(answers),
        )

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        return [Reply(self._answers[question.node] or None) for question in questions]
