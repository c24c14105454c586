"""complete(): write the rest of some nodes' texts."""

from functools import partial
from typing import Literal, Unpack, overload

from graphlabel.api.keywords import CompleteKeywords, NodeIds
from graphlabel.graph.core import Graph
from graphlabel.io.files import PathLike
from graphlabel.io.lists import read_nodes
from graphlabel.methods.registry import TEXT_METHODS, find_method
from graphlabel.methods.settings import SettingValues
from graphlabel.progress import Progress, silent
from graphlabel.run.output import Output
from graphlabel.runtime import checks
from graphlabel.runtime.completing import complete_texts, with_openings
from graphlabel.runtime.dry_run import Estimate, estimate
from graphlabel.runtime.encoders import EncoderSpec
from graphlabel.runtime.llms import DEFAULT, LLMSpec
from graphlabel.runtime.resources import LLMOptions, RunOptions, open_resources
from graphlabel.runtime.session import Session
from graphlabel.validation import check_number


@overload
def complete(
    graph: Graph,
    ids: PathLike | NodeIds,
    *,
    dry_run: Literal[False] = False,
    **_: Unpack[CompleteKeywords],
) -> Output: ...
@overload
def complete(
    graph: Graph, ids: PathLike | NodeIds, *, dry_run: Literal[True], **_: Unpack[CompleteKeywords]
) -> Estimate: ...
@overload
def complete(
    graph: Graph, ids: PathLike | NodeIds, *, dry_run: bool, **_: Unpack[CompleteKeywords]
) -> Output | Estimate: ...
def complete(
    graph: Graph,
    ids: PathLike | NodeIds,
    *,
    opening: float = 1.0,
    method: str = "askgnn",
    method_settings: SettingValues | None = None,
    llm: LLMSpec = DEFAULT,
    scorer_llm: LLMSpec = None,
    base_url: str | None = None,
    budget: int | None = None,
    max_cost: float | None = None,
    instructions: str | None = None,
    encoder: EncoderSpec = None,
    seed: int = 0,
    cache_dir: PathLike | None = None,
    ray: str | None = None,
    progress: Progress = silent,
    dry_run: bool = False,
) -> Output | Estimate:
    """Write the rest of some nodes' texts. The keywords not listed here are those of `label`.

    Args:
        graph: The nodes and their links. The other nodes' texts serve as examples.
        ids: The unfinished nodes, as a list or a file. Each one's text is its opening.
        opening: The share of each one's words to keep. Nothing sees the rest.
        method: "askgnn", or a baseline.

    Returns:
        An `Output` with a row for each of those nodes, or with `dry_run`, an `Estimate`.
    """
    checks.check_graph(graph)
    check_number("--opening", opening, most=1)
    nodes = read_nodes(ids, graph.ids)
    graph = with_openings(graph, nodes, opening)
    asking = LLMOptions(llm, scorer_llm, base_url, budget, max_cost, instructions)
    options = RunOptions(encoder, seed, cache_dir, ray, progress)
    chosen = find_method(TEXT_METHODS, method, method_settings)
    resources = open_resources(graph, chosen, asking, options, 2 * len(nodes))
    if dry_run:
        return estimate(partial(complete_texts, graph, nodes), resources, graph)
    with Session(resources) as session:
        return complete_texts(graph, nodes, session)
