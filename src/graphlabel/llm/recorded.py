"""The `recorded` back end: answers that a model gave before, replayed one question at a time."""

from collections.abc import Mapping, Sequence

from graphlabel.cache import key
from graphlabel.llm.protocols import FREE, Question, Reply, Traits


class RecordedLLM:
    """A back end that looks up each question's answer by node id, and reads no prompt."""

    def __init__(
        self, name: str, answers: Mapping[str, str], confidences: Mapping[str, float]
    ) -> None:
        """Keep the answers and confidences, both by node id.

        A blank answer is a reply that named no class.
        """
        self.answers, self._confidences = dict(answers), dict(confidences)
        self.traits = Traits(
            name=f"recorded:{name}",
            identity=f"recorded {key(sorted(answers.items()), *sorted(confidences.items())).hex()}",
            price=FREE,
            batch_size=1000,
            writes=False,
            nodes=frozenset(answers),
        )

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        nodes = [question.node for question in questions]
        return [Reply(self.answers[n] or None, confidence=self._confidences.get(n)) for n in nodes]
