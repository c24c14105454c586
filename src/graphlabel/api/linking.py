"""links(): score given pairs of nodes, or propose the likeliest missing links."""

from functools import partial
from typing import Literal, Unpack, overload

from graphlabel.api.keywords import LinkKeywords
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.io.files import PathLike
from graphlabel.io.lists import PairSpec, read_pairs
from graphlabel.methods.registry import LINK_METHODS, find_method
from graphlabel.methods.settings import SettingValues
from graphlabel.progress import Progress, silent
from graphlabel.run.output import Output
from graphlabel.runtime import checks
from graphlabel.runtime.dry_run import Estimate, estimate
from graphlabel.runtime.encoders import EncoderSpec
from graphlabel.runtime.linking import score_links
from graphlabel.runtime.llms import DEFAULT, LLMSpec
from graphlabel.runtime.resources import LLMOptions, RunOptions, open_resources
from graphlabel.runtime.session import Session
from graphlabel.validation import check_number

_DEFAULT_TOP = 100
_DEFAULT_QUESTIONS = 100


@overload
def links(
    graph: Graph,
    pairs: PairSpec | None = None,
    *,
    dry_run: Literal[False] = False,
    **_: Unpack[LinkKeywords],
) -> Output: ...
@overload
def links(
    graph: Graph,
    pairs: PairSpec | None = None,
    *,
    dry_run: Literal[True],
    **_: Unpack[LinkKeywords],
) -> Estimate: ...
@overload
def links(
    graph: Graph, pairs: PairSpec | None = None, *, dry_run: bool, **_: Unpack[LinkKeywords]
) -> Output | Estimate: ...
def links(
    graph: Graph,
    pairs: PairSpec | None = None,
    *,
    top: int | None = None,
    method: str = "auto",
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
    """Score pairs of nodes as links. The keywords that are not listed here are those of `label`.

    Args:
        graph: The nodes and their known links.
        pairs: A file or a DataFrame laid out like the edges, or pairs of ids. Any edge between a
            pair is hidden from the method.
        top: Without `pairs`, how many of the likeliest missing links to propose; 100 by default.
        method: "auto", "askgnn", or a baseline.

    Returns:
        An `Output` with a row for each pair, or with `dry_run`, an `Estimate`.
    """
    checks.check_graph(graph)
    if top is not None:
        check_number("--top", top, least=1, whole=True)
        if pairs is not None:
            raise InputError("--top proposes links, and --pairs scores yours: give one of the two.")
    ends = None if pairs is None else read_pairs(pairs, graph.ids)
    asking = LLMOptions(llm, scorer_llm, base_url, budget, max_cost, instructions)
    options = RunOptions(encoder, seed, cache_dir, ray, progress)
    chosen = find_method(LINK_METHODS, method, method_settings)
    resources = open_resources(graph, chosen, asking, options, _DEFAULT_QUESTIONS)
    work = partial(score_links, graph, ends, top or _DEFAULT_TOP)
    if dry_run:
        return estimate(work, resources, graph)
    with Session(resources) as session:
        return work(session)
