"""What a run found out about its own evidence, as sentences for the summary and the report."""

import numpy as np

from graphlabel.run.data import Run
from graphlabel.run.record import ATTRIBUTE_VIEW, Diagnostics, Usage

_CHECKED_ON = {
    "labels": "scaled on held-out labels",
    "answers": "scaled on held-out answers; no label checks the LLM itself",
    "nothing": "unchecked: nothing in this run can test it, but an audit in review can",
}


def confidence_checked_on(run: Run) -> str:
    """Tell what was held out to scale the confidences: `labels`, `answers` or `nothing`."""
    usual = "labels" if run.cross_validation() else "nothing"
    return run.record.diagnostics.confidence_checked_on or usual


def findings(run: Run) -> dict[str, str]:
    """Give a sentence on each of a run's findings, by heading, where it applies to the run."""
    checked_on = confidence_checked_on(run)
    lines = {"Confidence": _CHECKED_ON[checked_on]}
    if run.record.unread:
        lines["Language"] = "the encoder cannot read many of the texts, as they are not in English"
    if not run.record.predicted:
        links = _links(run.record.diagnostics, checked=checked_on != "nothing")
        lines |= {"Answers": _answers(run), "Agreement": _agreement(run), "Links": links}
        lines["Attributes"] = _attributes(run)
    return {heading: line for heading, line in lines.items() if line}


def spending(llm: str, usage: Usage) -> dict[str, str]:
    """Say what was spent on the LLM, by heading."""
    cost = dollars(usage.cost)
    if usage.cost and usage.new_cost != usage.cost:
        cost += f" ({dollars(usage.new_cost) if usage.new_cost else 'none'} of it new)"
    return {
        "LLM": llm,
        "Questions": f"{usage.llm_calls:,} ({usage.cached_calls:,} from the cache, "
        f"{usage.unusable_answers:,} unusable)",
        "Tokens": f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
        + f", {usage.encoded_tokens:,} encoded" * bool(usage.encoded_tokens),
        "Cost": cost,
    }


def dollars(amount: float | None) -> str:
    return "unknown (give --price)" if amount is None else f"${amount:.4f}"


def _attributes(run: Run) -> str:
    weights = run.record.diagnostics.view_weights or {}
    names = run.graph.attributes if run.graph else {}
    shares = [f"{name} {weights.get(ATTRIBUTE_VIEW + name, 0):.0%}" for name in names]
    return ", ".join(shares) + " of the model's weight" if shares else ""


def _answers(run: Run) -> str:
    found, line = run.record.diagnostics, "they stand"
    if found.overruling is None or not (run.answers >= 0).any():
        return ""
    if found.overruling:
        why = "the model is small" if run.record.small_llm else "the labels show that this pays"
        line = f"may be overruled, as {why}"
    if (found.llm_trust or 0) < 0.5:
        line += ", and teach other nodes only with care"
    if probes := found.llm_probes:
        line += f"; the LLM was right on {found.llm_probes_right} of {probes} labelled nodes"
    return line


def _agreement(run: Run) -> str:
    record, found, parts = run.record, run.record.diagnostics, []
    is_changed = run.uncorrected and not np.array_equal(
        run.probabilities, run.original.probabilities
    )
    if (shown := found.agreement_shown) is not None and not is_changed:
        floored = int(1000 * shown + 1e-6) / 1000
        parts.append(f"at least {floored:.1%} with the LLM, at 95% confidence")
        if found.agreement_assumes_random:
            parts[0] += " if the nodes that could be asked about are a random sample (unchecked)"
        if record.min_confidence:
            parts[0] += ", going by best_guess"
    elif record.agreement:
        why = "a refit has changed the labels" if is_changed else "asking ended first"
        parts.append(f"{100 * record.agreement:g}% is not shown, as {why}")
    if (share := found.held_out_agreement) is not None:
        parts.append(f"about {share:.0%} with the LLM where it was not asked, by held-out answers")
    return "; ".join(parts)


def _links(found: Diagnostics, *, checked: bool) -> str:
    worth = ", ".join(f"{kind} {share:.0%}" for kind, share in (found.link_worth or {}).items())
    basis = "" if checked else ", going mostly by how alike linked nodes read"
    return worth and f"{worth} of the model's weight{basis}"
