"""Graph-CoT (Jin et al., 2024): the LLM walks the graph step by step, gathering its own context."""

from graphlabel.annotate.asker import Asker
from graphlabel.annotate.prompts import joined
from graphlabel.annotate.templates import ClassTemplate, PromptInputs
from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN, Class
from graphlabel.llm.protocols import Question
from graphlabel.llm.quoting import quoted
from graphlabel.methods.incontext.episode import Contexts, Episode, Example
from graphlabel.methods.incontext.prompt import numbered

STEPS = 2
_OFFERED = 4
_ACTIONS = [*(Class(str(number + 1)) for number in range(_OFFERED)), Class("Finish")]


def walk(episode: Episode, asker: Asker, items: Ints) -> Contexts:
    """Let the LLM walk the graph from each item, and give the nodes that it opened as examples.

    At each step the LLM opens one of the last node's neighbours, and sees any label that it has.
    """
    chars, texts = asker.traits.text_chars, episode.inputs.texts
    inputs = PromptInputs([], [], _ACTIONS, False, None, asker.traits)
    paths: Contexts = {item: [] for item in items.tolist()}
    walking = {} if inputs.recorded else {item: item for item in paths}
    for _ in range(STEPS):
        offers, questions = {}, []
        for item, here in walking.items():
            visited = {item, *(node for node, _ in paths[item])}
            near = episode.rng.permutation(episode.edges[[here]].indices).tolist()
            if offered := [n for n in near if n not in visited and texts[n]][:_OFFERED]:
                offers[item] = offered
                prompt = joined(
                    f"We want the class of this text: {quoted(texts[item], chars // 2)}",
                    *(
                        f"We opened {quoted(text, chars // 4)}. Its class is {name or 'not known'}."
                        for (text,), name in episode.shown(paths[item])
                    ),
                    "These are linked to the last one:\n"
                    + numbered(episode.shown([Example(node, "") for node in offered]), chars),
                    "Answer with the number of the one to open next, or Finish if we know enough.",
                )
                questions.append(Question("", prompt, inputs.names))
        walking = {}
        replies = asker.put(questions, "Walking the graph")
        for item, scores in zip(offers, map(ClassTemplate(inputs).read, replies), strict=False):
            if scores is not None and scores.argmax() < len(offers[item]):
                node = walking[item] = offers[item][scores.argmax()]
                known = episode.truth[node] != UNKNOWN
                paths[item].append(episode.known(node) if known else Example(node, ""))
    return paths
