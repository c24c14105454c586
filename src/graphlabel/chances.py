"""A confidence as a model or a person writes it."""

import re


def stated_chance(text: str) -> float | None:
    """Parse a probability written like 0.9, 90 or 90%.

    Give None for anything else, such as 8, whose scale is unknown.
    """
    found = re.fullmatch(r"(\d*[.,]?\d+(?:e-\d+)?) *(%?)", text.strip())
    if not found:
        return None
    number = float(found[1].replace(",", "."))
    chance = number / 100 if found[2] or number > 10 else number
    return chance if chance <= 1 else None
