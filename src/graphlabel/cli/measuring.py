"""The commands that measure: a run against the truth, and methods against each other."""

from pathlib import Path
from typing import Annotated

import typer

from graphlabel.cli import options as o
from graphlabel.cli.options import INPUT, LLM, RUN, flag, option


def evaluate(
    run: Annotated[Path, typer.Argument(help="A run's folder, or a table of id and label.")],
    truth: Annotated[Path, option(INPUT, "FILE", "The true labels, by id.")],
    id: o.Id = None,
    label: Annotated[str | None, option(INPUT, "COLUMN", "The truth's label column.")] = None,
    multi_label: Annotated[
        bool, flag(INPUT, "--multi-label", "A table has several labels a node. A run tells that.")
    ] = False,
    json: Annotated[bool, flag(None, "--json", "Print the figures as JSON.")] = False,
) -> None:
    """Score a run against true labels: accuracy, F1 by class, and calibration."""
    import graphlabel as gl
    from graphlabel.cli import running, tables

    with running.terminal():
        tables.print_evaluation(
            gl.evaluate(run, truth, id=id, label=label, multi_label=multi_label), as_json=json
        )


def benchmark(
    protocol: Annotated[
        str,
        typer.Argument(help="label-free, few-labels, open-world, in-context, links or complete."),
    ],
    data: Annotated[
        list[Path], typer.Argument(help="Folders of one labelled graph, or of several.")
    ],
    method: Annotated[str | None, option(RUN, "A,B", "The methods to compare.")] = None,
    llm: Annotated[
        list[str] | None,
        option(LLM, "SPEC", "Also recorded:MODEL and simulated:ACCURACY[,BIAS]. Repeatable."),
    ] = None,
    scorer_llm: o.Scorer = None,
    budget: Annotated[str | None, option(LLM, "N,N", "The budgets to compare.")] = None,
    base_url: o.BaseUrl = None,
    labels: Annotated[
        str | None,
        option(INPUT, "N,N%", "Labels a class, shares, or N:random or N:one-class in all."),
    ] = None,
    described: Annotated[
        bool, flag(INPUT, "--described", "Give the descriptions in each set's llm_classes file.")
    ] = False,
    link_by: o.LinkBy = None,
    agreement: o.Agreement = None,
    test: Annotated[
        int,
        typer.Option(
            min=2,
            metavar="N",
            help="in-context, links, complete: items tested.",
            rich_help_panel=INPUT,
        ),
    ] = 1000,
    hidden: Annotated[
        int | None, option(INPUT, "N", "open-world: classes to hide; half by default.")
    ] = None,
    unknown_count: Annotated[
        bool, flag(INPUT, "--unknown-count", "open-world: don't give the number of classes.")
    ] = False,
    change: Annotated[
        str, option(INPUT, "A,B", "none, no-edges, shuffled-edges, shuffled-text or no-confidence.")
    ] = "none",
    setting: Annotated[
        list[str] | None,
        option(RUN, "NAME=A,B", "A method's constant. Several values are tuned on validation."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        option(RUN, "NAME=A,B", "A row for each value of a constant, the others unchanged."),
    ] = None,
    seeds: Annotated[int, option(RUN, "N", "Runs of each case.")] = 10,
    out: Annotated[Path, option(RUN, "DIR", "Where finished runs are kept.")] = Path("benchmark"),
    cache_dir: o.CacheDir = None,
) -> None:
    """Measure methods on labelled graphs. A repeated command resumes."""
    import logging
    from contextlib import closing

    from graphlabel.benchmark.cases import plan
    from graphlabel.benchmark.runner import Runner
    from graphlabel.benchmark.summary import summarise
    from graphlabel.cli import running, tables

    with running.terminal(logging.ERROR), closing(running.Bars()) as bars:
        choices = {"method": method, "budget": budget, "labels": labels, "change": change}
        fixed = {
            "hidden": hidden,
            "unknown_count": unknown_count,
            "test": test,
            "scorer": scorer_llm,
            "described": described,
            "link_by": tuple(link_by or ()),
            "agreement": agreement,
        }
        cases = plan(protocol, data, llm, choices, setting or [], sweep or [], **fixed)
        runs = Runner(out, cache_dir, base_url).measure(cases, seeds, bars)
    tables.print_benchmark(summarise(runs))
