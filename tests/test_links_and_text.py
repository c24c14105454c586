"""links() and complete(), and their commands. All LLMs here are simulated."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chat_server import completion, failure, prompt_of
from samples import WordEncoder, WordLLM, tables, topic_of
from sklearn.metrics import roc_auc_score

import graphlabel as gl
from graphlabel.methods.registry import LINK_METHODS, TEXT_METHODS

NODES, EDGES = tables(150, homophily=1)
EDGES = EDGES[EDGES["source"] != EDGES["target"]]
GRAPH = gl.Graph.from_pandas(NODES, EDGES, label="none")
STRANGERS = pd.DataFrame({"source": NODES["id"][:30], "target": NODES["id"][31:61].to_numpy()})
PAIRS, TRUTH = pd.concat([EDGES[::15][:30], STRANGERS]), np.arange(60) < 30


def same_topic(prompt):
    first, second = (topic_of(f'"""{text}"""') for text in prompt.split('"""')[1:4:2])
    return "Linked" if first == second else "Apart"


@pytest.fixture
def options(tmp_path):
    return {"encoder": WordEncoder(), "cache_dir": tmp_path / "cache"}


@pytest.mark.parametrize("method", [name for name in LINK_METHODS if "instruct" not in name])
def test_given_pairs_are_scored_without_their_own_edges(options, method):
    small = {"width": 32, "epochs": 60} if method in ("askgnn", "gcn") else {}
    score = partial(
        gl.links, pairs=PAIRS, method=method, method_settings=small, budget=60, **options
    )
    llm = WordLLM(same_topic)
    output = score(GRAPH, llm=llm)
    assert roc_auc_score(TRUTH, output.frame["score"]) > (0.6 if method == "adamic-adar" else 0.8)
    assert output.usage.llm_calls == len(llm.prompts) <= 60
    assert output.frame["source"].tolist() == PAIRS["source"].tolist()

    tested = set(map(frozenset, PAIRS.to_numpy()))
    rest = EDGES[[frozenset(edge) not in tested for edge in EDGES.to_numpy()]]
    assert score(gl.Graph.from_pandas(NODES, rest, label="none"), llm=llm).frame.equals(
        output.frame
    )


def test_proposals_are_likely_links_that_are_missing(options):
    frame = gl.links(GRAPH, top=40, llm=None, **options).to_frame()
    pairs, topics = frame[["source", "target"]], NODES.set_index("id")["label"]
    assert len(set(map(frozenset, pairs.to_numpy())) - set(map(frozenset, EDGES.to_numpy()))) == 40
    assert np.mean(topics[pairs["source"]].to_numpy() == topics[pairs["target"]].to_numpy()) > 0.9
    assert frame["score"].is_monotonic_decreasing


def test_nodes_that_share_a_value_are_linked_already(options):
    graph = gl.Graph.from_pandas(NODES.assign(shelf=NODES.index % 6), text="text", link_by="shelf")
    frame = gl.links(graph, top=20, llm=None, **options).frame
    assert all((frame["source"].str[1:].astype(int) - frame["target"].str[1:].astype(int)) % 6)


def test_auto_heeds_an_llm_only_if_it_knows_more(options):
    ends = {frozenset(NODES.set_index("id")["text"][edge]) for edge in EDGES.to_numpy()}

    def area(reply):
        output = gl.links(GRAPH, PAIRS, llm=WordLLM(reply), budget=200, **options)
        return output.frame["llm_answer"].notna().sum(), output.frame["score"][TRUTH].mean()

    knowing = area(lambda p: "Linked" if frozenset(p.split('"""')[-4::2]) in ends else "Apart")
    guessing = area(lambda prompt: ["Linked", "Apart"][len(prompt) % 2])
    assert (knowing[0], guessing[0]) == (60, 0)
    assert knowing[1] > guessing[1] + 0.1


@pytest.mark.parametrize("method", [name for name in TEXT_METHODS if "instruct" not in name])
def test_the_hidden_part_of_a_text_reaches_no_encoder_or_prompt(options, method):
    nodes = NODES.assign(text=NODES["text"] + np.where(NODES.index < 10, " secret", ""))
    graph, llm = gl.Graph.from_pandas(nodes, EDGES), WordLLM(lambda _: "<think>Hm</think> the rest")
    output = gl.complete(
        graph, nodes["id"][:10], opening=0.5, method=method, llm=llm, budget=7, **options
    )
    assert not any("secret" in text for text in [*options["encoder"].texts, *llm.prompts])
    assert output.frame["completion"].fillna("").tolist() == ["the rest"] * 7 + [""] * 3
    assert output.frame["opening"][0] == " ".join(nodes["text"][0].split()[:4])


def test_retrieved_examples_are_of_the_openings_topic(options):
    class Scoring(WordLLM):
        def score(self, prompts, labels):
            return np.array([[sum(map(p.count, labels[0].split())) - 99.0] for p in prompts])

    output = gl.complete(GRAPH, NODES["id"][:30], opening=0.2, llm=Scoring(), budget=90, **options)
    shown = output.frame["examples"].str.split("; ").explode()
    assert output.record.diagnostics.feedback_pairs == 45
    assert np.mean(shown.str[1:].astype(int) % 3 == shown.index % 3) > 0.85


def test_completions_are_asked_once_from_the_openings_end_and_are_never_refusals(options, server):
    def respond(request):
        if len(prompt_of(request)) > 500:
            return failure(400, "context length exceeded")
        return completion(
            "Sorry, I can't." if "oven" in prompt_of(request) else f"{len(server.requests)}"
        )

    server.respond, texts = respond, [*["star " * 180 + "END"] * 3, "oven", "goal"]
    graph, llm = gl.Graph.from_pandas(pd.DataFrame({"text": texts})), "openai:m"
    output = gl.complete(
        graph, range(4), method="zero-shot", llm=llm, base_url=server.url, **options
    )
    assert output.frame["completion"].fillna("").tolist() == ["3"] * 3 + [""]
    assert all('END"""' in prompt for prompt in server.prompts[:3])
    assert output.usage.unusable_answers == 1


@pytest.fixture
def files(server):
    NODES.to_csv("nodes.csv", index=False)
    EDGES.to_csv("edges.csv", index=False)
    return ["nodes.csv", "edges.csv", "--llm", "openai:m", "--base-url", server.url]


def test_the_commands_write_a_table_and_share_the_cache(cli, server, files):
    server.respond = lambda request: completion(
        "Linked" if "response_format" in request else "=1+1"
    )
    PAIRS.to_csv("pairs.csv", sep=";", header=False, index=False)
    Path("ids.txt").write_text("ID\nn3\n\n n4 \nn3\n")
    for _ in range(2):
        assert cli("links", *files, "--pairs", "pairs.csv", "--budget", 20).status == 0
        assert cli("complete", *files, "--ids", "ids.txt", "--method", "few-shot-knn").status == 0
    assert len(pd.read_csv("links/links.csv")) == 60
    assert pd.read_csv("texts/texts.csv")["completion"].tolist() == ["'=1+1"] * 2
    assert json.loads(Path("texts/run.json").read_text())["cached_calls"] == 2
    assert len(server.requests) == 12
    assert "another kind" in cli("label", *files, "--out", "links").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["links", "--pairs", "bad.csv"], "not among the nodes ('n999')"),
        (["links", "--pairs", "edges.csv"], "needs two edges"),
        (["links", "--pairs", "empty.txt"], "has no pairs"),
        (["links", "--top", "0"], "--top must be"),
        (["complete", "--ids", "empty.txt"], "names no node"),
        (["complete", "--ids", "nodes.csv"], "No node has a finished text"),
        (["complete", "--ids", "bad.csv"], "has no id column"),
    ],
)
def test_bad_input(cli, server, files, arguments, cause):
    Path("bad.csv").write_text("source,target\nn1,n999\n")
    Path("empty.txt").touch()
    ran = cli(arguments[0], *files, *arguments[1:])
    assert (ran.status, server.requests) == (2, [])
    assert cause in ran.err
