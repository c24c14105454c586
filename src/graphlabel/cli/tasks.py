"""The commands that read a graph and make something of it: labels, links or text."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from graphlabel.cli import options as o
from graphlabel.cli.options import INPUT, RUN, flag, option


def label(
    nodes: o.Nodes,
    edges: o.Edges = None,
    classes: Annotated[
        str | None, option(INPUT, "FILE|A,B,C", "One class a line, or 'name: description'.")
    ] = None,
    labels: Annotated[
        Path | None, option(INPUT, "FILE", "Known labels, as a table of id and label.")
    ] = None,
    id: o.Id = None,
    text: o.Text = None,
    label: o.Label = None,
    link_by: o.LinkBy = None,
    weight: o.Weight = None,
    features: o.Features = None,
    attributes: Annotated[
        list[str] | None, option(INPUT, "A,B", "Columns of categories or numbers, as evidence.")
    ] = None,
    multi_label: Annotated[
        bool, flag(INPUT, "--multi-label", "Let a node have several labels, between ; or |.")
    ] = False,
    keep: o.Keep = None,
    discover: Annotated[
        bool, flag(RUN, "--discover", "Look for classes that are not listed.")
    ] = False,
    num_classes: Annotated[
        int | None, option(RUN, "N", "The total number of classes; implies --discover.")
    ] = None,
    out: o.Out = Path("run"),
    min_confidence: Annotated[
        float, option(RUN, "P", "Leave the label blank below this confidence.")
    ] = 0.0,
    method: Annotated[str, option(RUN, "NAME", "auto, lano, askgnn, or a baseline.")] = "auto",
    llm: o.Spec = "default",
    scorer_llm: o.Scorer = None,
    budget: o.Budget = None,
    max_cost: o.MaxCost = None,
    agreement: o.Agreement = None,
    instructions: o.Instructions = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    rate: o.Rate = None,
    batch_size: o.BatchSize = None,
    request_option: o.RequestOption = None,
    dry_run: o.DryRun = False,
    setting: o.Setting = None,
    encoder: o.Encoder = None,
    encoder_price: o.EncoderPrice = None,
    ray: o.Ray = None,
    seed: o.Seed = 0,
    cache_dir: o.CacheDir = None,
) -> None:
    """Label every node, and write labels.csv and a report."""
    _run("label", locals())


def links(
    nodes: o.Nodes,
    edges: o.Edges = None,
    pairs: Annotated[
        Path | None, option(INPUT, "FILE", "The pairs to score, laid out like the edges.")
    ] = None,
    top: Annotated[
        int | None, option(RUN, "N", "Without --pairs, the links to propose; 100 by default.")
    ] = None,
    id: o.Id = None,
    text: o.Text = None,
    link_by: o.LinkBy = None,
    weight: o.Weight = None,
    features: o.Features = None,
    out: o.Out = Path("links"),
    method: Annotated[str, option(RUN, "NAME", "auto, askgnn, or a baseline.")] = "auto",
    llm: o.Spec = "default",
    scorer_llm: o.Scorer = None,
    budget: o.Budget = None,
    max_cost: o.MaxCost = None,
    instructions: o.Instructions = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    rate: o.Rate = None,
    request_option: o.RequestOption = None,
    dry_run: o.DryRun = False,
    setting: o.Setting = None,
    encoder: o.Encoder = None,
    encoder_price: o.EncoderPrice = None,
    ray: o.Ray = None,
    seed: o.Seed = 0,
    cache_dir: o.CacheDir = None,
) -> None:
    """Score pairs of nodes as links, or propose the likeliest missing links."""
    _run("links", locals())


def complete(
    nodes: o.Nodes,
    ids: Annotated[Path, option(INPUT, "FILE", "The unfinished nodes, one id a line.")],
    edges: o.Edges = None,
    opening: Annotated[
        float, option(INPUT, "SHARE", "Keep only this share of their words, and hide the rest.")
    ] = 1.0,
    id: o.Id = None,
    text: o.Text = None,
    link_by: o.LinkBy = None,
    weight: o.Weight = None,
    out: o.Out = Path("texts"),
    method: Annotated[str, option(RUN, "NAME", "askgnn, or a baseline.")] = "askgnn",
    llm: o.Spec = "default",
    scorer_llm: o.Scorer = None,
    budget: o.Budget = None,
    max_cost: o.MaxCost = None,
    instructions: o.Instructions = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    rate: o.Rate = None,
    request_option: o.RequestOption = None,
    dry_run: o.DryRun = False,
    setting: o.Setting = None,
    encoder: o.Encoder = None,
    encoder_price: o.EncoderPrice = None,
    ray: o.Ray = None,
    seed: o.Seed = 0,
    cache_dir: o.CacheDir = None,
) -> None:
    """Write the rest of some nodes' texts, from their openings and retrieved examples."""
    _run("complete", locals())


def demo(
    out: o.Out = Path("graphlabel-demo"),
    llm: o.Spec = "default",
    budget: o.Budget = 60,
    base_url: o.BaseUrl = None,
    dry_run: o.DryRun = False,
    cache_dir: o.CacheDir = None,
    files: Annotated[
        Path | None, option(RUN, "DIR", "Label nothing: write the graph as the tutorial's files.")
    ] = None,
) -> None:
    """Label the modules of Python's standard library by topic, with a local LLM."""
    if files is None:
        _run("label", {name: value for name, value in dict(locals()).items() if name != "files"})
        return
    from graphlabel.demo.files import write_files

    typer.echo(f"Wrote {', '.join(write_files(files.expanduser()))} to {files}.")


def _run(call: str, arguments: dict[str, Any]) -> None:
    """Read the graph, or make the demo's if no file is named, and run the named public call."""
    started, out = time.perf_counter(), arguments["out"]
    import graphlabel as gl
    from graphlabel.cli import running
    from graphlabel.demo.stdlib import TOPICS, stdlib_graph

    with running.terminal():
        running.check_out(call, out)
        reading, keywords = o.split(arguments)
        if not reading:
            keywords["classes"] = TOPICS
        graph = gl.read_graph(**reading) if reading else stdlib_graph()
        running.call_and_save(getattr(gl, call), graph, out, started, keywords)
