"""Whether a reply that mentions a class says that the text does not belong to it."""

import re

NAME_MARK = "\ue001"
"""This character stands for the class's name while a reply is searched for a denial."""
_NEGATION = re.compile(
    r"\b(?:not?|non|none|nothing|never|neither|nor|cannot|hardly|barely|scarcely|without|except\w*"
    r"|exclud\w+|besides|unlike\w*|(?:other|rather) than|instead of|(?:apart|aside|far) from"
    r"|outside|rul(?:e[ds]?|ing)(?: \S+)? out|fails?|reject\w*|doubt\w*|wrong|false"
    r"|incorrect\w*|irrelevant|unrelated|unsuit\w+|unfit|inappropriate|inapplicable|mismatch\w*"
    r"|insufficient|impossible|unclear|unsure|uncertain|(?:hard|difficult) to"
    r"|mislead\w+|least|worst|(?:poor|bad|weak)(?:ly)?|n/a|nicht|kein\w*|pas|não|niet|не|нет)\b"
    r"|n['’]t\b|\b(?:is|does|do)nt\b|ではな|ではありません|以外|不是|不属于|≠"
)
_AFFIRMATION = re.compile(
    r"\b(?:(?:no|without(?: a| any)?|beyond) (?:doubt|question)|not only"
    r"|no(?:thing|ne) (?:but|other than))\b"
)
"""These phrases only look like negations."""
_ALL_BUT = re.compile(r"\b(?:(?:any|every)\w*|all)(?: \w+){0,2},? but\b")
_ASIDE = re.compile(rf", (?:for (?:example|instance)|say|e\.g\.|in fact),|\((?={NAME_MARK}\))")
"""These do not end the clause that they are in."""
_CLAUSE_END = re.compile(
    r"(?<=[.,;:!?()。，])| [-–—] |\b(?:but|because|since|so|therefore|thus|hence)\b"
)
_REFERENCE = re.compile(
    r"\W*+(?:(?:however|though|although|which|that|this|it|class|label|answer|category|is|was|does"
    r"|would|be|a|an|the|really|definitely|certainly|clearly|probably|right|correct|fit|fits|match"
    r"|apply|applicable|relevant|suitable|here|at all|one|text|good|well|very|quite|about|to|for"
    r"|belong|describe|seem|i|do|think|believe)\b\W*+)*+"
)
"""A clause of these words alone, with a negation, is about the name that is next to it."""
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait|actually)[,.!:]|\b(?:correction|on (?:second thought|reflection)|i meant?)\b"
    r"|\b(?:as an ai|i(?:.m| am) sorry|i (?:can ?not|can.t|won.t|refuse|am (?:un|not )able))\b"
    r"|\bbetter (?:fit|match|choice|class)|\bfits? better|^or\b"
)


def denies(reply: str) -> bool:
    """Tell whether a reply negates the name that `NAME_MARK` stands for, before it or after it."""
    previous, under_a_denial = "", False
    for clause in _clauses(reply):
        negated, bare = _NEGATION.search(clause), _is_bare(clause)
        if NAME_MARK in clause and (negated or under_a_denial):
            return True
        if negated and bare and NAME_MARK in previous:
            return True
        under_a_denial = bool(negated and bare) and clause.endswith(":")
        previous = previous + clause if bare else clause
    return False


def retracts(reasons: str) -> bool:
    """Tell whether the reasons that follow a verdict take it back.

    Reasons use words such as "not" and "bad" for other ends, so only an outright denial counts.
    """
    previous = NAME_MARK
    for clause in _clauses(reasons):
        bare = _is_bare(clause)
        if _NEGATION.search(clause) and bare and NAME_MARK in previous + clause:
            return True
        previous = previous + clause if bare else clause
    return bool(_SECOND_THOUGHT.search(reasons))


def _clauses(reply: str) -> list[str]:
    plain = _ASIDE.sub(" ", _ALL_BUT.sub("not", _AFFIRMATION.sub("", reply)))
    return list(filter(str.strip, _CLAUSE_END.split(plain)))


def _is_bare(clause: str) -> bool:
    return bool(_REFERENCE.fullmatch(_NEGATION.sub("", clause[:200])))
