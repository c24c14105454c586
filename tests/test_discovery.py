"""Finding and naming the classes that nobody listed. All LLMs but the local one are simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CLASSES, QUICK, WORDS, WordEncoder, WordLLM, graph_and_truth, tables, topic_of

import graphlabel as gl


def hiding(hidden, each=15, **options):
    nodes, edges = tables(300, **options)
    shown = nodes["label"].where((nodes.index < 3 * each) & ~nodes["label"].isin(hidden))
    return gl.Graph.from_pandas(nodes.assign(label=shown), edges), nodes


def honest(prompt, name=None):
    topic = topic_of(prompt)
    if "belong to one class" in prompt:
        return name or f"**{topic}**: all about it"
    return topic if f"- {topic}" in prompt else "None of these"


def new_classes(result):
    return [item for item in result.classes if item.new]


@pytest.mark.parametrize("hidden", [CLASSES[2:], CLASSES[1:], CLASSES])
@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("each", [0, 15])
def test_hidden_classes_are_found_and_named_by_the_llm(label, hidden, count, each):
    (graph, truth), llm = hiding(hidden, each), WordLLM(honest)
    listed = [name for name in CLASSES if name not in hidden]
    result = label(graph, listed, llm=llm, budget=40, discover=True, num_classes=count)
    assert {(c.name, c.description) for c in new_classes(result)} == {
        (name, "all about it") for name in hidden
    }
    frame = result.to_frame()
    assert gl.evaluate(result, truth).accuracy > 0.9
    assert (frame["new_class"] == frame["label"].isin(hidden)).all()
    assert result.usage.llm_calls == len(llm.prompts) <= 40


@pytest.mark.parametrize(
    "llm", [None, "local:google/flan-t5-small", WordLLM(lambda p: honest(p, "?"))]
)
def test_a_new_class_gets_a_word_of_its_own_whatever_the_llm(label, llm):
    (item,) = new_classes(label(hiding(["Football"])[0], llm=llm, budget=2, discover=True))
    assert set(item.name.lower().split()) & set(WORDS["Football"])
    assert item.description


@pytest.mark.parametrize("each", [0, 2, 15])
@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_found_when_nothing_is_missing(label, each, seed):
    graph = hiding([], each, seed=seed, noise=0.3)[0]
    result = label(graph, CLASSES, discover=True)
    assert np.array_equal(result.probabilities, label(graph, CLASSES).probabilities)


def with_features(graph, nodes, columns):
    known = nodes[columns].assign(label=graph.labels)
    return gl.Graph.from_pandas(known, features=WordEncoder().encode(graph.texts))


def test_a_new_class_that_is_a_listed_one_is_merged_into_it(label):
    graph = with_features(*hiding(["Football"]), ["id", "text"])
    llm = WordLLM(lambda prompt: honest(prompt, "cooking: food"))
    result = label(graph, llm=llm, encoder=None, discover=True)
    assert any("belong to one class" in prompt for prompt in llm.prompts)
    assert [item.name for item in result.classes] == CLASSES[:2]


def test_names_are_distinct_even_if_the_llm_repeats_itself(label):
    graph = with_features(*hiding(CLASSES), ["id", "text"])
    result = label(graph, llm=WordLLM(lambda _: "Things"), encoder=None, num_classes=3)
    assert len({item.name.casefold() for item in result.classes}) == 3


def test_features_without_text_get_numbered_classes(label):
    graph = with_features(*hiding(CLASSES[1:]), ["id"])
    result = label(graph, encoder=None, discover=True)
    assert [item.name for item in new_classes(result)] == ["New class 1", "New class 2"]


def test_a_recording_says_none_of_these_but_never_the_hidden_name(label):
    graph, truth = graph_and_truth(count=300)
    truth.assign(answer=truth["label"].replace("Football", "Secret")).to_csv("answers.csv")
    result = label(graph, CLASSES[:2], llm="recorded:answers.csv", discover=True)
    result.save("run")
    assert len(new_classes(gl.load("run"))) == 1
    assert set(result.to_frame()["llm_answer"].dropna()) == {*CLASSES[:2], "None of these"}
    assert "Secret" not in result.to_frame().to_csv()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(data=st.data())
def test_any_small_graph_and_budget(label, data):
    texts = data.draw(
        st.lists(st.sampled_from(["", "star", "oven", "oven goal", "星"]), max_size=12)
    )
    graph = gl.Graph.from_pandas(pd.DataFrame({"text": ["star", "goal", *texts]}))
    listed, budget = CLASSES[: data.draw(st.integers(0, 3))], data.draw(st.integers(0, 6))
    count = data.draw(st.none() | st.integers(max(len(listed), 2), len(listed) + 2))
    llm = WordLLM(honest)
    result = label(graph, listed, llm=llm, budget=budget, discover=True, num_classes=count)
    assert np.allclose(result.probabilities.sum(1), 1, atol=1e-5)
    assert len(llm.prompts) <= budget


@pytest.mark.parametrize(
    "reply",
    [
        "Sure! Here is the answer:\nWorking class: labour",
        "Topic: Working class\nDescription: labour",
        "1. **Working class** - labour",
        '```json\n{"name": "Working class", "description": "labour"}\n```',
        "<think>Hm: no.</think> working class: labour",
    ],
)
def test_a_name_is_read_however_it_is_dressed(label, reply):
    graph = with_features(*hiding(["Football"]), ["id", "text"])
    llm = WordLLM(lambda prompt: honest(prompt, reply))
    (item,) = new_classes(label(graph, llm=llm, encoder=None, discover=True))
    assert (item.name, item.description) == ("Working class", "labour")


@pytest.mark.parametrize("reply", ["I cannot help with that.", "None of these", "Sorry, no."])
def test_a_refusal_is_no_name(label, reply):
    graph = with_features(*hiding(["Football"]), ["id", "text"])
    llm = WordLLM(lambda prompt: honest(prompt, reply))
    (item,) = new_classes(label(graph, llm=llm, encoder=None, discover=True))
    assert item.description.startswith("Keywords")


def test_an_answer_that_names_the_missing_class_means_none_of_these(label):
    graph, truth = graph_and_truth(count=300, noise=0.4)
    result = label(graph, CLASSES[:1], llm=WordLLM(), discover=True)
    assert result.usage.unusable_answers == 0
    assert gl.evaluate(result, truth).accuracy > 0.9


@pytest.mark.parametrize("words", [["खगोल", "रसोई"], ["天文", "烹饪"]])
def test_keywords_are_whole_words_in_other_scripts(label, words):
    nodes = pd.DataFrame({"text": words * 20})
    result = label(
        gl.Graph.from_pandas(nodes, features=np.tile(np.eye(2), (20, 1))),
        encoder=None,
        num_classes=2,
    )
    assert {item.name for item in result.classes} == set(words)


@pytest.mark.parametrize("method", ["auto", "lano"])
@pytest.mark.parametrize("shared", [["n30"], ["n32", "n35"], []])
def test_only_the_texts_of_ask_about_reach_the_llm(label, method, shared):
    nodes, edges = tables(150)
    private = ~nodes["id"].isin(shared)
    nodes["text"] = nodes["text"].mask(private, "secret" + nodes["label"] + " " + nodes["text"])
    known = nodes[:30].query("label != 'Football'")
    graph, llm = gl.Graph.from_pandas(nodes, edges, label="none", labels=known), WordLLM()
    options = {"method": method, "method_settings": QUICK[method], "llm": llm, "budget": 20}
    assert label(graph, num_classes=3, ask_about=shared, **options).classes[2].new
    assert bool(llm.prompts) == bool(shared)
    assert "secret" not in "".join(llm.prompts).lower()
