"""The commands. Each imports its work when it runs, which keeps `--help` quick."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from graphlabel.errors import GraphlabelError, InputError

app = typer.Typer(
    help="Label every node of a graph of text records, with few labels or none.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_INPUT, _LLM, _RUN = "Input", "LLM", "Run"


def _option(panel: str | None, metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=panel)


Out = Annotated[Path, _option(_RUN, "DIR", "Where the run is written.")]
CacheDir = Annotated[Path | None, _option(_RUN, "DIR", "Where answers and vectors are cached.")]
Budget = Annotated[int | None, _option(_LLM, "N", "Hard cap on questions.")]
Spec = Annotated[
    str, _option(_LLM, "SPEC", "local, local:MODEL, openai:MODEL, recorded:FILE#MODEL or none.")
]
BaseUrl = Annotated[str | None, _option(_LLM, "URL", "The server, for openai:MODEL.")]
IdColumn = Annotated[str | None, _option(_INPUT, "COLUMN", "The id column.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"graphlabel {version('graphlabel')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def label(
    nodes: Annotated[Path, typer.Argument(help="A table of nodes, or a GraphML or GEXF file.")],
    edges: Annotated[Path | None, typer.Argument(help="A table of source and target.")] = None,
    classes: Annotated[
        str | None, _option(_INPUT, "FILE|A,B,C", "One class a line, or 'name: description'.")
    ] = None,
    labels: Annotated[
        Path | None, _option(_INPUT, "FILE", "Known labels, as a table of id and label.")
    ] = None,
    id: IdColumn = None,
    text: Annotated[
        list[str] | None, _option(_INPUT, "COLUMN", "Text columns: repeat it, or use commas.")
    ] = None,
    label: Annotated[
        str | None, _option(_INPUT, "COLUMN", "The label column, or 'none' to ignore it.")
    ] = None,
    link_by: Annotated[
        list[str] | None, _option(_INPUT, "COLUMN", "Link nodes that share a value of this column.")
    ] = None,
    weight: Annotated[str | None, _option(_INPUT, "COLUMN", "The edges' weight column.")] = None,
    features: Annotated[
        Path | None, _option(_INPUT, "FILE", ".npy or sparse .npz, used instead of encoding text.")
    ] = None,
    llm: Spec = "local",
    budget: Budget = None,
    max_cost: Annotated[float | None, _option(_LLM, "USD", "Hard cap on spend.")] = None,
    instructions: Annotated[
        str | None, _option(_LLM, "TEXT", "Your labelling guidelines, put in every prompt.")
    ] = None,
    base_url: BaseUrl = None,
    price: Annotated[
        str | None, _option(_LLM, "IN,OUT", "Dollars for a million input and output tokens.")
    ] = None,
    concurrency: Annotated[
        int | None, _option(_LLM, "N", "Requests in flight at once; 8 by default.")
    ] = None,
    discover: Annotated[
        bool,
        typer.Option(
            "--discover", help="Look for classes that are not listed.", rich_help_panel=_RUN
        ),
    ] = False,
    num_classes: Annotated[
        int | None, _option(_RUN, "N", "The total number of classes; implies --discover.")
    ] = None,
    out: Out = Path("run"),
    min_confidence: Annotated[
        float, _option(_RUN, "P", "Leave the label blank below this confidence.")
    ] = 0.0,
    method: Annotated[
        str, _option(_RUN, "NAME", "auto, or a baseline: gcn, llm-gnn or propagation.")
    ] = "auto",
    encoder: Annotated[
        str | None, _option(_RUN, "MODEL", "A sentence-transformers model or folder.")
    ] = None,
    seed: Annotated[int, _option(_RUN, "N", "The seed for every random choice.")] = 0,
    cache_dir: CacheDir = None,
) -> None:
    """Label every node, and write labels.csv and run.json."""
    started = time.perf_counter()
    import graphlabel as gl
    from graphlabel.cli import running

    with running.terminal(out):
        graph = gl.read_graph(
            nodes,
            edges,
            labels=labels,
            features=features,
            id=id,
            text=text,
            label=label,
            link_by=link_by,
            weight=weight,
        )
        running.label_and_save(
            graph,
            out,
            started,
            classes=classes,
            llm=gl.load_llm(llm, base_url=base_url, price=_price(price), concurrency=concurrency),
            budget=budget,
            max_cost=max_cost,
            discover=discover,
            num_classes=num_classes,
            instructions=instructions,
            min_confidence=min_confidence,
            method=method,
            encoder=encoder,
            seed=seed,
            cache_dir=cache_dir,
        )


@app.command()
def evaluate(
    run: Annotated[Path, typer.Argument(help="A run's folder, or a table of id and label.")],
    truth: Annotated[Path, _option(_INPUT, "FILE", "The true labels, by id.")],
    id: IdColumn = None,
    label: Annotated[str | None, _option(_INPUT, "COLUMN", "The truth's label column.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a run against true labels: accuracy, F1 by class, and calibration."""
    import graphlabel as gl
    from graphlabel.cli import running, tables

    with running.terminal():
        tables.print_evaluation(gl.evaluate(run, truth, id=id, label=label), as_json=json)


@app.command()
def demo(
    out: Out = Path("graphlabel-demo"),
    llm: Spec = "local",
    budget: Budget = 60,
    base_url: BaseUrl = None,
    cache_dir: CacheDir = None,
) -> None:
    """Label the modules of Python's standard library by topic, with a local LLM."""
    started = time.perf_counter()
    from graphlabel.cli import running
    from graphlabel.demo.stdlib import TOPICS, stdlib_graph

    with running.terminal(out):
        running.label_and_save(
            stdlib_graph(),
            out,
            started,
            classes=TOPICS,
            llm=llm,
            budget=budget,
            base_url=base_url,
            cache_dir=cache_dir,
        )


@app.command()
def benchmark(
    protocol: Annotated[str, typer.Argument(help="label-free, few-labels or open-world.")],
    data: Annotated[
        list[Path], typer.Argument(help="Folders of one labelled graph, or of several.")
    ],
    method: Annotated[str, _option(_RUN, "A,B", "The methods to compare.")] = "auto",
    llm: Annotated[
        list[str] | None,
        _option(_LLM, "SPEC", "Also recorded:MODEL and simulated:ACCURACY[,BIAS]. Repeatable."),
    ] = None,
    budget: Annotated[str | None, _option(_LLM, "N,N", "The budgets to compare.")] = None,
    base_url: BaseUrl = None,
    labels: Annotated[
        str | None, _option(_INPUT, "N,N%", "Labels a class, or shares of the training split.")
    ] = None,
    hidden: Annotated[
        int | None, _option(_INPUT, "N", "open-world: classes to hide; half by default.")
    ] = None,
    unknown_count: Annotated[
        bool, typer.Option("--unknown-count", help="open-world: don't give the number of classes.")
    ] = False,
    change: Annotated[
        str, _option(_INPUT, "A,B", "none, no-edges, shuffled-edges or shuffled-text.")
    ] = "none",
    setting: Annotated[
        list[str] | None,
        _option(_RUN, "NAME=A,B", "A method's constant. Several values are tuned on validation."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        _option(_RUN, "NAME=A,B", "A row for each value of a constant, the others unchanged."),
    ] = None,
    seeds: Annotated[int, _option(_RUN, "N", "Runs of each case.")] = 10,
    out: Annotated[Path, _option(_RUN, "DIR", "Where finished runs are kept.")] = Path("benchmark"),
    cache_dir: CacheDir = None,
) -> None:
    """Measure methods on labelled graphs. A repeated command resumes."""
    import logging
    from contextlib import closing

    from graphlabel.benchmark.cases import plan
    from graphlabel.benchmark.runner import Runner
    from graphlabel.benchmark.summary import summarise
    from graphlabel.cli import running, tables

    with running.terminal(level=logging.ERROR), closing(running.Bars()) as bars:
        choices = {"method": method, "budget": budget, "labels": labels, "change": change}
        cases = plan(
            protocol, data, llm, choices, hidden, unknown_count, setting or [], sweep or []
        )
        runs = Runner(out, cache_dir, base_url).measure(cases, seeds, bars)
    tables.print_benchmark(summarise(runs))


def _price(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        input_price, output_price = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--price must be two numbers, as in 0.15,0.60; got {text!r}.") from None
    return input_price, output_price


def main() -> None:
    try:
        app(prog_name="graphlabel")
    except GraphlabelError as error:
        from graphlabel.cli.text import printable

        typer.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
