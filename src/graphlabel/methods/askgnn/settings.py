"""The constants of AskGNN. Each sweep of the paper changes one."""

from dataclasses import dataclass

from graphlabel.methods.incontext.settings import Prompting, Training
from graphlabel.methods.settings import between, one_of


@dataclass(frozen=True)
class Settings(Prompting, Training):
    """The settings of AskGNN add feedback and purification to those of prompts and training."""

    beta: float = between(0, 1, default=0.2)
    """The ranking loss has this share of the whole loss in Eq. 9. At 0 there is no feedback."""
    candidates: int = between(2, default=20)
    """This many examples are scored for each query. It is the paper's K."""
    queries: int = 200
    """Feedback is gathered on at most this many items."""
    rounds: int = between(1, default=2)
    """Feedback comes in this many rounds. Each retrieves afresh, and asks only about new pairs."""
    similarity: str = one_of("hidden", "outputs")
    """Retrieval compares the last hidden layer (the paper) or the outputs (its authors' code)."""
    temperature: float = between(0.001, default=0.05)
    """The cosines in Eq. 8 are divided by this temperature.

    At the paper's 1, no ranking can be fitted within a class.
    """
    purify: str = one_of("none", "llm", "minority")
    """Noisy examples are kept, or filtered by the LLM, or dropped if of the rarest class (§6.3)."""
