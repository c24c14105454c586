"""ROUGE-L (Lin, 2004), on words of any script."""

import re

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")


def rouge_l(written: str, wanted: str) -> float:
    """Give the F1 of the longest common subsequence of two texts' words, ignoring case."""
    ours, theirs = (_WORD.findall(text.casefold()) for text in (written, wanted))
    longest = [0] * (len(theirs) + 1)
    for word in ours:
        before, longest = longest, [0]
        for position, other in enumerate(theirs):
            longest.append(
                before[position] + 1 if word == other else max(before[position + 1], longest[-1])
            )
    return 2 * longest[-1] / max(len(ours) + len(theirs), 1)
