"""The constants of AskGNN. Each sweep of the paper changes one."""

from dataclasses import dataclass

from graphlabel.methods.incontext.settings import Prompting, Training
from graphlabel.methods.settings import between, one_of


@dataclass(frozen=True)
class Settings(Prompting, Training):
    beta: float = between(0, 1, default=0.2)
    """The ranking loss's share in Eq. 9."""
    candidates: int = between(2, default=20)
    """K: the examples that are scored for each query."""
    queries: int = 200
    """The most items on which feedback is gathered."""
    rounds: int = between(1, default=2)
    """Of feedback. Each retrieves candidates afresh, and asks only about new pairs."""
    similarity: str = one_of("hidden", "outputs")
    """The paper takes the cosine of the last hidden layer, and its authors' code of the outputs."""
    temperature: float = between(0.001, default=0.05)
    """Of the cosines in Eq. 8. At the paper's 1, no ranking can be fitted within a class."""
    purify: str = one_of("none", "llm", "minority")
