"""AskGNN and its baselines as users call them. Only the tuned ones meet a live LLM."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, QUICK, WordEncoder, WordLLM, graph_and_truth, tables, topic_of
from test_local import CHAT, T5

import graphlabel as gl


class Copying:
    """A simulated LLM that leans to its examples' classes, the more so for a text with an even
    number at its end."""

    def __init__(self):
        self.prompts = []

    def score(self, prompts, labels):
        self.prompts += prompts
        shown = [re.findall(r'(\d)""" is in the class (\w+)', prompt) for prompt in prompts]
        pull = [[sum(3 - 2 * (int(d) % 2) for d, c in s if c == x) for x in labels] for s in shown]
        return np.array(pull, float)


@pytest.fixture
def askgnn(label):
    def run(graph=None, settings=(), **options):
        graph = graph or graph_and_truth(given=30)[0]
        settings = QUICK["askgnn"] | dict(settings)
        return label(graph, method="askgnn", method_settings=settings, **options)

    return run


@pytest.mark.parametrize("budget", [1, 7, 40])
def test_feedback_takes_at_most_half_and_the_least_certain_are_asked(askgnn, budget):
    graph, scorer, llm = graph_and_truth(given=30, noise=0.7)[0], Copying(), WordLLM()
    result = askgnn(graph, llm=llm, scorer_llm=scorer, budget=budget)
    assert len(set(scorer.prompts)) == len(scorer.prompts) == budget // 2
    assert result.usage.llm_calls == budget == len(llm.prompts) + budget // 2
    frame = result.to_frame()[30:]
    asked = frame["source"] == "llm"
    assert frame["label"][asked].equals(frame["llm_answer"].dropna())

    alone = askgnn(graph).to_frame()[30:]
    unaided = askgnn(graph, llm=WordLLM(), budget=budget).to_frame()[30:]
    asked = unaided["source"] == "llm"
    assert alone["confidence"][asked].max() <= alone["confidence"][~asked].min()
    assert unaided["label"][~asked].equals(alone["label"][~asked])


def test_an_llm_that_cannot_score_is_said_to_give_no_feedback(askgnn, caplog):
    llm = WordLLM()
    assert askgnn(llm=llm, budget=10).record.diagnostics.feedback_pairs == 0
    assert "--scorer-llm" in caplog.text
    with pytest.raises(gl.InputError, match="must be a local model"):
        askgnn(llm=llm, scorer_llm=llm)
    assert len(llm.prompts) == 10


def test_the_retriever_learns_which_examples_the_llm_likes(tmp_path):
    graph, truth = graph_and_truth(given=60, count=300)
    fit = partial(gl.Retriever.fit, graph, llm=Copying(), budget=1500, encoder=WordEncoder())

    def liked(beta):
        retriever = fit(method_settings={"beta": beta, "width": 64}, cache_dir=tmp_path)
        retriever.result.save("run")
        found = gl.Retriever(gl.load("run")).examples(truth["id"][60:], count=2)
        assert found.equals(retriever.examples(truth["id"][60:], count=2))
        assert set(found["id"]) <= set(truth["id"][:60])
        right = found["label"] == truth.set_index("id")["label"][found["query"]].to_numpy()
        return np.mean(right & (found["id"].str[-1].astype(int) % 2 == 0))

    assert liked(0.5) > liked(0) + 0.1


def test_the_llm_may_select_among_the_examples(askgnn):
    llm = WordLLM(lambda prompt: "4, 99" if "numbers only" in prompt else topic_of(prompt))
    assert askgnn(settings={"purify": "llm"}, llm=llm, budget=2).usage.llm_calls == 2
    offered, question = llm.prompts
    assert re.findall(r'"""(.*)""" is in', question) == re.findall(r'4\. """(.*)"""', offered)


@pytest.mark.parametrize("method", ["askgnn", "few-shot-knn"])
def test_the_examples_can_vote_with_no_llm(label, method):
    graph, truth = graph_and_truth(given=30)
    result = label(graph, method=method, method_settings=QUICK[method] | {"answer": "vote"})
    assert gl.evaluate(result, truth).accuracy > 0.85


@pytest.mark.parametrize(
    ("method", "shown"),
    [
        ("zero-shot", []),
        ("few-shot-knn", [("star orbit", "Astronomy")]),
        ("k-hop", [("goal", "")]),
        ("neighbours-llm", [("goal", "Football")]),
        ("graph-cot", [("oven", "Cooking"), ("goal", "")]),
    ],
)
def test_the_prompting_baselines_differ_in_their_context(label, method, shown):
    texts, labels = ["star", "goal", "oven", "star orbit"], ["", "", "Cooking", "Astronomy"]
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2]})
    graph = gl.Graph.from_pandas(pd.DataFrame({"text": texts, "label": labels}), edges)
    llm = WordLLM(lambda prompt: "1" if "open next" in prompt else topic_of(prompt))
    label(graph, CLASSES, method=method, llm=llm, ask_about=[0], method_settings={"examples": 1})
    found = re.findall(r'"""(.*)"""(?: is in the class (\w+))?', llm.prompts[-1])
    assert found == [("star", ""), *shown]


@pytest.mark.parametrize(("method", "model"), [("instruct-tuning", T5), ("instruct-glm", CHAT)])
def test_tuning_teaches_a_live_llm_and_leaves_the_original_alone(label, method, model):
    nodes = pd.DataFrame({"text": [f"{w} {i}" for i in range(8) for w in ("star", "oven")]})
    nodes["label"] = ["Cooking", "Astronomy"] * 6 + [""] * 4  # The other way round, on purpose.
    llm = gl.load_llm(f"local:{model}", dtype="float32")  # So that no processor rounds otherwise.
    before = llm.score(["A star"], CLASSES)
    settings = {"steps": 15, "batch_size": 2, "learning_rate": 0.002}
    result = label(gl.Graph.from_pandas(nodes), method=method, llm=llm, method_settings=settings)
    assert result.to_frame()["llm_answer"][12:].tolist() == ["Cooking", "Astronomy"] * 2
    assert np.allclose(before, llm.score(["A star"], CLASSES), atol=0.3)


def test_tuning_needs_a_local_model_before_any_spend(label):
    llm = WordLLM()
    with pytest.raises(gl.InputError, match="cannot be trained"):
        label(graph_and_truth(given=9)[0], method="instruct-tuning", llm=llm)
    assert not llm.prompts


def test_the_command_takes_a_live_scorer_beside_a_server(cli, server):
    nodes, edges = tables()
    nodes.assign(label=nodes["label"][:9]).to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    llms = ["--llm", "openai:m", "--base-url", server.url, "--scorer-llm", f"local:{T5}"]
    ran = cli("label", "nodes.csv", "edges.csv", "--method", "askgnn", *llms, "--budget", 20)
    assert (ran.status, len(server.requests)) == (0, 10)
    assert '"feedback_pairs": 10' in Path("run/run.json").read_text()
