"""The commands. Each imports its work when it runs, which keeps `--help` quick."""

import sys
from typing import Annotated

import typer

from graphlabel.cli import afterwards, measuring, tasks
from graphlabel.errors import GraphlabelError, InputError

app = typer.Typer(
    help="Label every node of a graph of text records, with few labels or none.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    *(tasks.demo, tasks.label, afterwards.review, afterwards.refit, afterwards.audit),
    *(afterwards.predict, afterwards.export, tasks.links, tasks.complete),
    *(measuring.evaluate, measuring.benchmark),
):
    app.command()(command)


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


def main() -> None:
    """Run the command line, and exit with status 2 for bad input or 1 for a failed run."""
    try:
        app(prog_name="graphlabel")
    except GraphlabelError as error:
        from graphlabel.cli.text import printable

        typer.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
