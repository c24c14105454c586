"""label(): the main call."""

from typing import Literal, Unpack, overload

import numpy as np

from graphlabel.api.inputs import NodeSpec, as_graph
from graphlabel.api.keywords import LabelKeywords, NodeIds
from graphlabel.api.result import Result
from graphlabel.errors import InputError
from graphlabel.graph.ids import require_nodes
from graphlabel.graph.nodes import Columns, Names
from graphlabel.io.classes import ClassSpec, read_classes
from graphlabel.io.files import PathLike
from graphlabel.llm.openai.embeddings import ServiceEncoder
from graphlabel.methods.registry import METHODS, find_method
from graphlabel.methods.settings import SettingValues
from graphlabel.progress import Progress, silent
from graphlabel.runtime import checks
from graphlabel.runtime.dry_run import Estimate
from graphlabel.runtime.encoders import EncoderSpec
from graphlabel.runtime.labelling import Request, check_agreement, estimate_labelling, label_nodes
from graphlabel.runtime.llms import DEFAULT, LLMSpec
from graphlabel.runtime.plausibility import with_listed_signs
from graphlabel.runtime.resources import LLMOptions, RunOptions, open_resources
from graphlabel.runtime.session import Session
from graphlabel.validation import check_number


@overload
def label(
    graph: NodeSpec,
    classes: ClassSpec = None,
    *,
    dry_run: Literal[False] = False,
    **_: Unpack[LabelKeywords],
) -> Result: ...
@overload
def label(
    graph: NodeSpec,
    classes: ClassSpec = None,
    *,
    dry_run: Literal[True],
    **_: Unpack[LabelKeywords],
) -> Estimate: ...
@overload
def label(
    graph: NodeSpec, classes: ClassSpec = None, *, dry_run: bool, **_: Unpack[LabelKeywords]
) -> Result | Estimate: ...
def label(
    graph: NodeSpec,
    classes: ClassSpec = None,
    *,
    id: str | None = None,
    text: Names = None,
    label: str | None = None,
    link_by: Names = None,
    keep: Names = None,
    attributes: Names = None,
    multi_label: bool = False,
    discover: bool = False,
    num_classes: int | None = None,
    min_confidence: float = 0.0,
    agreement: float | None = None,
    ask_about: NodeIds | None = None,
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
) -> Result | Estimate:
    """Label every node of a graph.

    Args:
        graph: The nodes, with any links and known labels: a `Graph`, a DataFrame, or texts.
        classes: A list of names, a mapping from names to descriptions, or a file. The classes of
            the graph's labels are added to these. Names such as `A > B` form a hierarchy.
        id: A DataFrame's id column. Like the next two, it is found if it is not given.
        text: A DataFrame's text column, or several.
        label: A DataFrame's label column, or "none" to ignore it.
        link_by: A DataFrame's columns in which a shared value links two nodes.
        keep: Your own columns to put beside the labels, or "all".
        attributes: Columns of categories or numbers that are evidence of the class.
        multi_label: Whether a node may have several labels.
        discover: Whether to look for classes that are not listed.
        num_classes: The number of classes in all, listed and new. It implies `discover`.
        min_confidence: Labels with a lower confidence are left blank.
        agreement: Ask, within the caps, until the labels agree with the LLM on this share of the
            nodes.
        ask_about: The ids of the only nodes whose texts may reach the LLM. `askgnn` and its
            baselines still show other nodes as examples.
        method: "auto", "lano", "askgnn", or a baseline.
        method_settings: New values for some of the method's constants, by name.
        llm: A spec such as "openai:MODEL", what `load_llm` gives, your own object with
            `score(prompts, labels)` or `generate(prompts)`, or None. By default it is the local
            model, if the extra `local` is installed.
        scorer_llm: A local model that gives `askgnn` its feedback.
        base_url: The address of the service that a spec names, if it is not the usual one.
        budget: The most questions to ask. With neither cap, it is 20 a class, up to 400.
        max_cost: The most US dollars to spend.
        instructions: Your guidelines, which are put in every prompt.
        encoder: The name or folder of a sentence-transformers model, "fast", a spec such as
            "openai:MODEL", what `load_encoder` gives, or your own object with `encode(texts)`.
        seed: The seed of every random choice.
        cache_dir: Where answers and vectors are cached; by default in your user's cache folder.
        ray: The address of a Ray cluster, for encoding and for a local LLM.
        progress: A function that is called with a stage's name, its work done and its total.
        dry_run: Whether only to estimate the questions, cost and time, and send nothing.

    Returns:
        A `Result`, or with `dry_run`, an `Estimate`.
    """
    graph = as_graph(graph, Columns(id, text, label, link_by, None, keep, attributes, multi_label))
    checks.check_graph(graph)
    named = read_classes(classes, graph.labels)
    graph = with_listed_signs(graph, (item.name for item in named))
    check_number("--min-confidence", min_confidence, most=1)
    discover = bool(discover) or num_classes is not None
    shareable = np.full(len(graph), ask_about is None)
    listed = checks.run_classes(graph, named, discover, num_classes)
    if ask_about is not None:
        shareable[require_nodes(graph.ids, ask_about, "ask_about")] = True
    request = Request(graph, listed, shareable, discover, num_classes, min_confidence, agreement)
    asking = LLMOptions(llm, scorer_llm, base_url, budget, max_cost, instructions)
    options = RunOptions(encoder, seed, cache_dir, ray, progress)
    chosen = find_method(METHODS, method, method_settings)
    resources = open_resources(graph, chosen, asking, options, request.default_questions)
    if ask_about is not None and isinstance(resources.encoder, ServiceEncoder):
        raise InputError(
            "ask_about keeps some texts from a service, but this encoder would be sent them all: "
            "use a local encoder."
        )
    if agreement is not None:
        check_agreement(request, resources, capped=budget is not None)
    if dry_run:
        return estimate_labelling(request, resources)
    with Session(resources) as session:
        return Result.of(label_nodes(request, session), resources.encoder)
