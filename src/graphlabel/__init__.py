"""Label every node of a graph of text records, with few labels or none and a small LLM budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphlabel.errors import GraphlabelError, InputError, RunError

if TYPE_CHECKING:
    from graphlabel.api.classifier import Classifier
    from graphlabel.api.completing import complete
    from graphlabel.api.evaluation import evaluate
    from graphlabel.api.labelling import label
    from graphlabel.api.linking import links
    from graphlabel.api.result import Result, load
    from graphlabel.api.retriever import Retriever
    from graphlabel.evaluation.metrics import Evaluation
    from graphlabel.graph.core import Graph
    from graphlabel.io.graphs import read_graph
    from graphlabel.run.output import Output
    from graphlabel.runtime.dry_run import Estimate
    from graphlabel.runtime.encoders import load_encoder
    from graphlabel.runtime.llms import load_llm

__all__ = [
    "Classifier",
    "Estimate",
    "Evaluation",
    "Graph",
    "GraphlabelError",
    "InputError",
    "Output",
    "Result",
    "Retriever",
    "RunError",
    "complete",
    "evaluate",
    "label",
    "links",
    "load",
    "load_encoder",
    "load_llm",
    "read_graph",
]

# Each name is imported on first use, so that `graphlabel --help` loads no numerical library.
_HOMES = {
    "Classifier": "api.classifier",
    "Estimate": "runtime.dry_run",
    "Evaluation": "evaluation.metrics",
    "Graph": "graph.core",
    "Output": "run.output",
    "Result": "api.result",
    "Retriever": "api.retriever",
    "complete": "api.completing",
    "evaluate": "api.evaluation",
    "label": "api.labelling",
    "links": "api.linking",
    "load": "api.result",
    "load_encoder": "runtime.encoders",
    "load_llm": "runtime.llms",
    "read_graph": "io.graphs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphlabel' has no attribute {name!r}")
    return getattr(import_module(f"graphlabel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
