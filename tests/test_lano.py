"""LANO and its baselines as users call them. Only the soft tokens meet a live LLM."""

import re
from functools import partial

import numpy as np
import pytest
import torch
import transformers as tf
from samples import CLASSES, QUICK, WORDS, WordEncoder, WordLLM, tables, topic_of
from test_local import ARCHITECTURES, CHAT, T5, random_model

import graphlabel as gl
from graphlabel.llm.protocols import SOFT, Question
from graphlabel.methods.baselines.openworld.method import NAMES


def two_known(texts=True):
    """Ten labels each for the first two classes. The third is not listed."""
    nodes, edges = tables(150)
    known = nodes[:30][lambda frame: frame["label"] != CLASSES[2]]
    features = None if texts else WordEncoder().encode(nodes["text"].tolist())
    shown = nodes[["id", "text"] if texts else ["id"]]
    return gl.Graph.from_pandas(shown, edges, labels=known, features=features), nodes["label"]


def in_form(prompt):
    if "keywords" in prompt:
        return "Football: a game"
    return ["[0][A]", "[1][B]", "[N][B]"][CLASSES.index(topic_of(prompt))]


@pytest.fixture
def lano(label):
    return partial(label, method="lano", num_classes=3, method_settings=QUICK["lano"])


@pytest.mark.parametrize("method", ["lano", *NAMES])
def test_finds_and_names_the_hidden_class(label, method):
    graph, truth = two_known()
    settings = QUICK[method] | {"epochs": 20}
    frame = label(graph, method=method, num_classes=3, method_settings=settings).to_frame()
    hidden = truth == CLASSES[2]
    assert frame["new_class"][hidden].mean() > 2 * frame["new_class"][~hidden].mean()
    assert frame["label"][frame["new_class"]].iloc[0].lower().split()[0] in WORDS[CLASSES[2]]


def test_text_stands_in_for_soft_tokens_and_the_run_says_so(lano, caplog):
    (graph, truth), llm = two_known(), WordLLM(in_form)
    result = lano(graph, llm=llm, budget=21)
    assert "text in their place" in caplog.text
    assert result.record.diagnostics.prompts_hold == "text"
    assert len(llm.prompts) == result.usage.llm_calls == 21
    assert "category 1: Cooking;" in llm.prompts[0]
    assert np.mean(result.to_frame()["label"] == truth) > 0.9


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("[1][C]", "Cooking"),
        ("<think>[0][A]?</think> It is [ n ] [d].", "None of these"),
        ("[-1]", None),
    ],
)
def test_replies_are_read(lano, reply, answer):
    frame = lano(two_known()[0], llm=WordLLM(lambda _: reply), budget=8).to_frame()
    assert set(frame["llm_answer"].dropna()) == {answer} - {None}


@pytest.mark.parametrize("reply", ["[7][A]", "[0][A] or [1][A]", "[0][E]"])
def test_malformed_replies_are_never_guessed_at(lano, reply):
    with pytest.raises(gl.RunError, match=re.escape(reply)):
        lano(two_known()[0], llm=WordLLM(lambda _: reply), budget=60)


def test_a_graph_without_text_needs_soft_tokens_before_any_spend(lano):
    llm = WordLLM()
    with pytest.raises(gl.InputError, match="soft tokens"):
        lano(two_known(texts=False)[0], llm=llm, encoder=None)
    assert not llm.prompts


def test_a_live_llm_reads_soft_tokens_unless_they_are_shuffled(lano):
    (graph, truth), llm = two_known(texts=False), gl.load_llm(f"local:{CHAT}")

    def right(**changes):
        settings = QUICK["lano"] | {"rounds": 1, "tuning_batch": 6, "tokens": 1} | changes
        result = lano(graph, llm=llm, encoder=None, budget=40, method_settings=settings)
        answers = result.to_frame()["llm_answer"].dropna().replace("None of these", CLASSES[2])
        return np.mean(answers == truth[answers.index])

    assert right() > 0.75 > 0.6 > right(shuffle_tokens=True)


@pytest.mark.parametrize("model", [T5, "qwen3", "short window"])
def test_a_words_embedding_as_a_soft_token_scores_like_the_word(model, tmp_path):
    if model in ARCHITECTURES:
        model = random_model(ARCHITECTURES[model](), tmp_path)
    llm, tokenizer = (
        gl.load_llm(f"local:{model}", dtype="float32"),
        tf.AutoTokenizer.from_pretrained(model),
    )
    table, words = llm.model.network.get_input_embeddings().weight, [" bread", " water"]
    ids = [tokenizer.encode(word, add_special_tokens=False) for word in words]
    labels, prompt = ("food", "drink"), "Say what kind of thing this is, in one word:{} please"
    soft = [Question("", prompt.format(SOFT), labels, table[i].numpy()) for i in ids]
    found = [reply.scores for reply in llm.answer(soft)]

    firsts = [label[:1] for label in llm.model.chat.labels(labels)]
    rows = llm.model.chat.prompts([prompt.format(word) for word in words])
    expected = torch.stack([llm.model.scorer.row_per_label(row, firsts) for row in rows])
    assert np.allclose(found, expected, atol=1e-3)
