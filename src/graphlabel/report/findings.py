"""What a run found out about its own evidence, as sentences for the summary and the report."""

from collections.abc import Mapping
from typing import Any

from graphlabel.result import Labelling

_CHECKED_ON = {
    "labels": "scaled on held-out labels",
    "answers": "scaled on held-out answers; no label checks the LLM itself",
    None: "unchecked: nothing in this run can test it, but an audit in review can",
}


def confidence_checked_on(result: Labelling) -> str | None:
    """Held-out `labels`, held-out `answers`, or nothing."""
    usual = "labels" if result.cross_validation() else None
    checked_on: str | None = _learned(result).get("confidence_checked_on", usual)
    return checked_on


def _learned(result: Labelling) -> Mapping[str, Any]:
    return dict(result.settings["auto"]) if result.settings["method"] == "auto" else {}


def findings(result: Labelling) -> dict[str, str]:
    """By heading. Those that do not apply to the run are left out."""
    settings, learned = result.settings, _learned(result)
    checked_on = confidence_checked_on(result)
    lines = {"Confidence": _CHECKED_ON[checked_on]}
    if "predicted" not in settings:
        lines |= {
            "Answers": _answers(result, learned),
            "Agreement": _agreement(settings, learned),
            "Links": _links(learned, checked=checked_on is not None),
        }
    return {heading: line for heading, line in lines.items() if line}


def _answers(result: Labelling, learned: Mapping[str, Any]) -> str:
    if "overruling" not in learned or not (result.answers >= 0).any():
        return ""
    line = "they stand"
    if learned["overruling"]:
        small = "small_llm" in result.settings
        line = "may be overruled, as " + (
            "the model is small" if small else "the labels show that this pays"
        )
    if learned["llm_trust"] < 0.5:
        line += ", and teach other nodes only with care"
    if probes := learned["llm_probes"]:
        line += f"; the LLM was right on {learned['llm_probes_right']} of {probes} labelled nodes"
    return line


def _agreement(settings: Mapping[str, Any], learned: Mapping[str, Any]) -> str:
    parts = []
    if (shown := learned.get("agreement_shown")) is not None:
        parts.append(
            f"at least {int(1000 * shown + 1e-6) / 1000:.1%} with the LLM, at 95% confidence"
        )
        if learned["agreement_assumes_random"]:
            parts[0] += " if the nodes that could be asked about are a random sample (unchecked)"
        if settings["min_confidence"]:
            parts[0] += ", going by best_guess"
    elif settings.get("agreement"):
        why = (
            "a refit has changed the labels" if "corrections" in settings else "asking ended first"
        )
        parts.append(f"{100 * settings['agreement']:g}% is not shown, as {why}")
    if (estimate := learned.get("held_out_agreement")) is not None:
        parts.append(
            f"about {estimate:.0%} with the LLM where it was not asked, by held-out answers"
        )
    return "; ".join(parts)


def _links(learned: Mapping[str, Any], *, checked: bool) -> str:
    worth = ", ".join(
        f"{kind} {share:.0%}" for kind, share in learned.get("link_worth", {}).items()
    )
    basis = "" if checked else ", going mostly by how alike linked nodes read"
    return worth and f"{worth} of the model's weight{basis}"
