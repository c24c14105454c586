"""The commands that take a saved run further: predict, review, refit, audit and export."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from graphlabel.cli import options as o
from graphlabel.cli.options import INPUT, RUN, flag, option
from graphlabel.errors import InputError


def predict(
    run: o.Run,
    nodes: Annotated[Path, typer.Argument(help="A table of the new nodes.")],
    edges: Annotated[Path | None, typer.Argument(help="Their edges, to old or new nodes.")] = None,
    id: o.Id = None,
    text: o.Text = None,
    label: o.Label = None,
    link_by: o.LinkBy = None,
    weight: o.Weight = None,
    features: o.Features = None,
    keep: o.Keep = None,
    out: o.Out = Path("predicted"),
    min_confidence: Annotated[
        float | None,
        option(RUN, "P", "Leave the label blank below this; by default as in the run."),
    ] = None,
    llm: o.Spec = "none",
    budget: o.Budget = None,
    max_cost: o.MaxCost = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    rate: o.Rate = None,
    batch_size: o.BatchSize = None,
    request_option: o.RequestOption = None,
    dry_run: o.DryRun = False,
    encoder: o.Encoder = None,
    encoder_price: o.EncoderPrice = None,
    ray: o.Ray = None,
    cache_dir: o.CacheDir = None,
) -> None:
    """Label new nodes with a run's model, with no retraining."""
    arguments, started = dict(locals()), time.perf_counter()
    import graphlabel as gl
    from graphlabel.cli import running

    with running.terminal():
        running.check_out("predict", out)
        saved = gl.load(arguments.pop("run"))
        reading, keywords = o.split(arguments, saved.record)
        columns = saved.record.columns if edges else replace(saved.record.columns, weight=None)
        graph = running.read_like(reading, columns, saved.ids)
        running.call_and_save(saved.predict, graph, out, started, keywords)


def review(
    run: o.Run,
    port: Annotated[int, option(None, "N", "The port on 127.0.0.1; any free one by default.")] = 0,
    no_browser: Annotated[bool, flag(None, "--no-browser", "Only print the address.")] = False,
) -> None:
    """Check and correct a run in the browser. Ctrl-C ends the review."""
    import logging
    import webbrowser
    from contextlib import suppress

    from graphlabel.cli import running
    from graphlabel.report.server import ReviewServer
    from graphlabel.review.service import ReviewService

    with running.terminal(logging.WARNING):
        service = ReviewService(run.expanduser())
        service.prepare()
        with ReviewServer(service, port) as server, suppress(KeyboardInterrupt):
            typer.echo(f"Review at {server.url} (Ctrl-C ends it)")
            if not no_browser:
                webbrowser.open(server.url)
            server.serve_forever()
        with service.lock:
            if waiting := service.review.run.pending:
                typer.echo(
                    f"{waiting} correction(s) are not yet in labels.csv: run graphlabel refit."
                )


def refit(
    run: o.Run,
    labels: Annotated[
        Path | None,
        option(INPUT, "FILE", "More corrections: id and label, or Label Studio's export."),
    ] = None,
    classes: Annotated[
        Path | None,
        option(INPUT, "FILE", "New descriptions, such as the run's classes.csv, edited."),
    ] = None,
) -> None:
    """Learn from a run's corrections, and write its files again. No LLM is asked."""
    started = time.perf_counter()
    from graphlabel.cli import running, tables
    from graphlabel.review.desk import Review

    with running.terminal():
        desk = Review(run.expanduser())
        desk.correct(labels, classes)
        changes = desk.refit()
        seconds = time.perf_counter() - started
        tables.print_summary(desk.run, run, seconds, changes.summary if changes else "")


def audit(
    run: o.Run,
    sample: Annotated[
        Path | None, option(None, "FILE", "Write a random sample to check, as .xlsx or .csv.")
    ] = None,
    count: Annotated[int, option(None, "N", "The number of nodes in that sample.")] = 100,
    labels: Annotated[
        Path | None, option(None, "FILE", "Read the sample back, with true_label filled in.")
    ] = None,
    precision: Annotated[float, option(None, "P", "The share of labels that must be right.")] = 0.9,
) -> None:
    """Give a run's accuracy, from random nodes checked in a spreadsheet or in review."""
    import graphlabel as gl
    from graphlabel.cli import running, tables
    from graphlabel.review.desk import Review

    with running.terminal():
        if sample and labels:
            raise InputError("--sample writes a sample, and --labels reads one: give one of them.")
        if sample:
            gl.load(run).export_audit(sample, count)
            typer.echo(
                f"Wrote {sample}. Under true_label, write each row's class, or ok where best_guess "
                f"is right. Then run: graphlabel audit {run} --labels {sample}"
            )
            return
        desk = Review(run.expanduser())
        found = desk.audit(precision, labels)
        if not (found.checked or labels) and (earlier := desk.run.record.earlier_audit):
            typer.echo("Of the labels as they were before a refit:")
            found = earlier
        if not found.checked:
            raise InputError(
                "No node is checked yet: write a sample with --sample audit.xlsx, fill it in from "
                "the top and pass it as --labels, or use Audit in graphlabel review."
            )
        tables.print_audit(found)


def export(
    run: o.Run,
    file: Annotated[
        Path,
        typer.Argument(
            help="A .csv, .xlsx or .parquet table, .graphml for Gephi, or .json for Label Studio."
        ),
    ],
) -> None:
    """Write a run in another tool's format."""
    import graphlabel as gl
    from graphlabel.cli import running

    with running.terminal():
        gl.load(run).export(file)
