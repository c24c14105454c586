"""The options that several commands share, and how they become the Python calls' keywords."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphlabel.errors import InputError

if TYPE_CHECKING:
    from graphlabel.run.record import RunRecord

INPUT, LLM, RUN = "Input", "LLM", "Run"


def option(panel: str | None, metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=panel)


def flag(panel: str | None, name: str, help: str) -> Any:
    return typer.Option(name, help=help, rich_help_panel=panel)


Nodes = Annotated[Path, typer.Argument(help="A table of nodes, or a file that holds edges too.")]
Edges = Annotated[Path | None, typer.Argument(help="A table of source and target.")]
Run = Annotated[Path, typer.Argument(help="The folder of a run.")]
Id = Annotated[str | None, option(INPUT, "COLUMN", "The id column, or 'none' for row numbers.")]
Text = Annotated[
    list[str] | None, option(INPUT, "COLUMN", "Text columns: repeat it, or use commas.")
]
Label = Annotated[str | None, option(INPUT, "COLUMN", "The label column, or 'none' to ignore it.")]
LinkBy = Annotated[
    list[str] | None, option(INPUT, "COLUMN", "Link nodes that share a value of this column.")
]
Keep = Annotated[
    list[str] | None, option(INPUT, "A,B|all", "Your own columns to put in labels.csv, as typed.")
]
Weight = Annotated[str | None, option(INPUT, "COLUMN", "The edges' weight column.")]
Features = Annotated[
    Path | None, option(INPUT, "FILE", ".npy or sparse .npz, used instead of encoding text.")
]
Spec = Annotated[
    str,
    option(
        LLM,
        "SPEC",
        "local, local:MODEL, recorded:FILE#MODEL, none, or SERVICE:MODEL with openai, anthropic, "
        "gemini, azure, openrouter or ollama. The default is local, if that is installed.",
    ),
]
Scorer = Annotated[
    str | None, option(LLM, "SPEC", "askgnn: a local model to give the feedback, or none.")
]
Budget = Annotated[int | None, option(LLM, "N", "Hard cap on questions.")]
MaxCost = Annotated[float | None, option(LLM, "USD", "Hard cap on spend.")]
Agreement = Annotated[
    float | None,
    option(LLM, "P", "Ask until the labels agree with the LLM on this share of nodes."),
]
Instructions = Annotated[str | None, option(LLM, "TEXT", "Your guidelines, put in every prompt.")]
BaseUrl = Annotated[
    str | None, option(LLM, "URL", "The service's address, if it is not the usual one.")
]
Price = Annotated[
    str | None, option(LLM, "IN,OUT", "Dollars for a million input and output tokens.")
]
Concurrency = Annotated[int | None, option(LLM, "N", "Requests in flight at once; 8 by default.")]
Timeout = Annotated[
    float | None, option(LLM, "SECONDS", "How long to wait for a reply; 120 by default.")
]
Rate = Annotated[float | None, option(LLM, "N", "The most requests to send in a minute.")]
BatchSize = Annotated[
    int | None, option(LLM, "N", "The most records in one request; 10 by default, 1 for Ollama.")
]
RequestOption = Annotated[
    list[str] | None,
    option(LLM, "NAME=VALUE", "A field of the service's own for every request, as text or JSON."),
]
DryRun = Annotated[
    bool, flag(LLM, "--dry-run", "Estimate questions, cost and time. Send and write nothing.")
]
Out = Annotated[Path, option(RUN, "DIR", "Where the run is written.")]
Setting = Annotated[
    list[str] | None, option(RUN, "NAME=VALUE", "Override one of the method's constants.")
]
Encoder = Annotated[
    str | None,
    option(RUN, "MODEL", "A sentence-transformers model or folder, fast, or SERVICE:MODEL."),
]
EncoderPrice = Annotated[
    float | None, option(RUN, "USD", "Dollars for a million tokens, if the encoder is a service.")
]
Seed = Annotated[int, option(RUN, "N", "The seed for every random choice.")]
Ray = Annotated[
    str | None, option(RUN, "ADDRESS", "A Ray cluster, for encoding, a local LLM and prediction.")
]
CacheDir = Annotated[Path | None, option(RUN, "DIR", "Where answers and vectors are cached.")]

_READING = (
    "nodes",
    "edges",
    "labels",
    "features",
    "id",
    "text",
    "label",
    "link_by",
    "weight",
    "attributes",
    "multi_label",
)
_SERVER = ("base_url", "concurrency", "timeout", "rate")


def split(
    arguments: dict[str, Any], saved: "RunRecord | None" = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split a command's arguments into keywords for `read_graph` and for the call after it.

    A service's options are replaced by the opened LLM or encoder, and `out` is dropped. The
    encoder is that of the `saved` run, unless another is named.
    """
    import graphlabel as gl
    from graphlabel.methods.settings import parse_settings
    from graphlabel.runtime.encoders import open_encoder, service_of
    from graphlabel.runtime.llms import DEFAULT

    reading = {name: value for name, value in arguments.items() if name in _READING}
    rest = {name: value for name, value in arguments.items() if name not in (*_READING, "out")}
    keep = rest.pop("keep", None)
    if reading:
        reading["keep"] = keep or []
    server = {name: rest.pop(name, None) for name in _SERVER}
    spec = rest.get("encoder") or (saved.encoder if saved else None)
    price = rest.pop("encoder_price", None)
    encoding, asking = service_of(spec), service_of(rest["llm"])
    if encoding or price is not None:
        # The server's options are the encoder's too, unless the LLM is at another provider.
        own = server if encoding and asking in (None, encoding) else {}
        rest["encoder"] = open_encoder(spec, saved, price=price, **own)
    options: dict[str, Any] = {
        "price": _price(rest.pop("price", None)),
        "batch_size": rest.pop("batch_size", None),
        "request_options": _request_options(rest.pop("request_option", None)),
        **({} if encoding and not asking else server),
    }
    # The call opens the default LLM itself, once it has seen whether that can read the texts.
    if rest["llm"] != DEFAULT or any(value is not None for value in options.values()):
        rest["llm"] = gl.load_llm(rest["llm"], **options)
    if settings := rest.pop("setting", None):
        rest["method_settings"] = parse_settings(settings)
    return reading, rest


def _price(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        input_price, output_price = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--price must be two numbers, as in 0.15,0.60; got {text!r}.") from None
    return input_price, output_price


def _request_options(pairs: list[str] | None) -> dict[str, Any] | None:
    """Read each NAME=VALUE. A value is JSON if it can be read as that, and otherwise text."""
    fields = {}
    for pair in pairs or ():
        name, equals, value = (part.strip() for part in pair.partition("="))
        try:
            fields[name] = json.loads(value)
        except ValueError:
            fields[name] = value
        if not (name.isidentifier() and equals) or (fields[name] is value and value[:1] in "{["):
            raise InputError(
                "--request-option must be NAME=VALUE, as in seed=1 or "
                f"""'thinking={{"type": "enabled"}}'; got {pair!r}."""
            )
    return fields or None
