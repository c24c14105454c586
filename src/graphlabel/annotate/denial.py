"""Whether a reply that mentions a class says that the text does not belong to it."""

import re

NAME_MARK = "\ue001"
"""This character stands for the class's name while a reply is searched for a denial."""
_NEGATION = re.compile(
    r"\b(?:not?|non|none|nothing|never|neither|nor|cannot|hardly|barely|scarcely|without|except\w*"
    r"|exclud\w+|besides|unlike\w*|(?:other|rather) than|instead of|(?:apart|aside|far) from"
    r"|outside|rul(?:e[ds]?|ing)(?: \S+)? out|fails?|reject\w*|doubt\w*|wrong|false"
    r"|incorrect\w*|irrelevant|unrelated|unsuit\w+|unfit|inappropriate|inapplicable|mismatch\w*"
    r"|mislead\w+|least|worst|(?:poor|bad|weak)(?:ly)?|n/a|nicht|kein\w*|pas|não|niet|не|нет)\b"
    r"|n['’]t\b|\b(?:is|does|do)nt\b|ではな|ではありません|以外|不是|不属于|≠"
)
_AFFIRMATION = re.compile(
    r"\b(?:(?:no|without(?: a| any)?|beyond) (?:doubt|question)|not only"
    r"|no(?:thing|ne) (?:but|other than))\b"
)
"""These phrases only look like negations."""
_ALL_BUT = re.compile(r"\b(?:(?:any|every)\w*|all)(?: \w+){0,2},? but\b")
_CLAUSE_END = re.compile(r"[.,;:!?()。，]| [-–—] |\b(?:but|because|since)\b")
_REFERENCE = re.compile(
    r"\W*+(?:(?:however|though|although|which|that|this|it|the (?:class|label|answer)|is|was|does"
    r"|would|be|a|an|the|really|definitely|certainly|clearly|probably|right|correct|fit|fits|match"
    r"|apply|applicable|relevant|suitable|here|at all|one|so|text|good)\b\W*+)*+"
)
"""A clause of these words alone, with a negation, is about the name that came before it."""


def denies(reply: str) -> bool:
    """Tell whether a reply negates the name that `NAME_MARK` stands for, before it or after it."""
    clauses = _CLAUSE_END.split(_ALL_BUT.sub("not", _AFFIRMATION.sub("", reply)))
    previous = ""
    for clause in filter(str.strip, clauses):
        bare = _REFERENCE.fullmatch(_NEGATION.sub("", clause[:200]))
        if _NEGATION.search(clause) and (NAME_MARK in clause or (bare and NAME_MARK in previous)):
            return True
        previous = previous + clause if bare else clause
    return False
