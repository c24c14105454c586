"""A dry run beside the real run, on a server that counts with a real tokenizer."""

import os
import re
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
import transformers as tf
from chat_server import answer_by_topic, completion, prompt_of
from samples import CLASSES, QUICK, WordEncoder, tables
from test_local import CHAT, T5

import graphlabel as gl

NODES, EDGES = tables(300, noise=0.7)
NODES["text"] += " This is a short account of the work, and of why it matters to the reader." * 3
GRAPH = gl.Graph.from_pandas(NODES, EDGES, label="none", labels=NODES[:9])
CALLS = {
    **{
        method: partial(gl.label, method=method, method_settings=QUICK[method])
        for method in ("auto", "lano", "askgnn", "llm-gnn", "neighbours-llm")
    },
    "discovery": partial(gl.label, num_classes=4),
    "links": partial(gl.links, pairs=EDGES.query("source != target")[:50], method="few-shot-knn"),
    "complete": partial(gl.complete, ids=NODES["id"][:30], opening=0.2, method="few-shot-knn"),
}


@cache
def tokenizer():
    return tf.AutoTokenizer.from_pretrained(CHAT)


def counted(request):
    prompt = prompt_of(request)
    status, body = answer_by_topic(request)
    if "the pair" in prompt or "The rest:" in prompt:
        status, body = completion("Linked" if "the pair" in prompt else NODES["text"][0])
    read, written = map(tokenizer().encode, (prompt, body["choices"][0]["message"]["content"]))
    return status, body | {
        "usage": {"prompt_tokens": len(read) + 7, "completion_tokens": len(written)}
    }


@pytest.mark.parametrize("cap", [{"budget": 40}, {"max_cost": 0.01}])
@pytest.mark.parametrize("call", CALLS)
def test_the_estimate_is_within_a_fifth_and_nothing_is_sent(server, call, cap):
    server.respond, encoder = counted, WordEncoder()
    llm = gl.load_llm("openai:m", base_url=server.url, price=(1, 4))
    run = partial(CALLS[call], GRAPH, llm=llm, encoder=encoder, cache_dir="cache", **cap)
    estimate = run(dry_run=True)
    assert (server.requests, encoder.texts, os.listdir()) == ([], [], [])
    usage = run().usage
    expected = usage.llm_calls, usage.input_tokens, usage.cost
    assert (estimate.questions, estimate.input_tokens, estimate.cost) == pytest.approx(
        expected, 0.2
    )
    assert estimate.prompt[:40] in {prompt[:40] for prompt in server.prompts}


@pytest.mark.parametrize("method", ["auto", "lano"])
def test_a_local_model_is_counted_without_its_weights(label, method):
    llm, settings = gl.load_llm(f"local:{T5}"), {"tuning_steps": 0} if method == "lano" else {}
    run = partial(
        label, GRAPH, llm=llm, budget=8, method=method, method_settings=QUICK[method] | settings
    )
    estimate = run(dry_run=True)
    assert "model" not in vars(llm)
    assert estimate.input_tokens == pytest.approx(run().usage.input_tokens, 0.2)
    assert estimate.seconds["ask"] > 0


def test_a_large_graph_is_estimated_from_a_sample(label, server):
    nodes = pd.DataFrame({"text": [f"star w{index}" for index in range(50_000)]})
    graph = gl.Graph.from_pandas(nodes, features=np.ones((len(nodes), 2)))
    options = {"llm": "openai:m", "base_url": server.url, "method": "zero-shot", "encoder": None}
    asked = nodes.index[::10]
    estimate = label(graph, CLASSES, ask_about=asked, budget=10**6, dry_run=True, **options)
    assert estimate.questions == pytest.approx(5000, 0.1)


def test_the_command_prints_it_and_writes_nothing(cli, server):
    NODES.to_csv("nodes.csv")
    llm = ["--llm", "openai:gpt-4o-mini", "--base-url", server.url, "--classes", ",".join(CLASSES)]
    ran = cli("label", "nodes.csv", "--label", "none", *llm, "--dry-run")
    assert re.search(
        r"- Cooking\n.*Questions +60\nTokens.*Cost +\$0.00\d+\nTime", ran.out, re.DOTALL
    )
    assert (ran.status, server.requests, os.listdir()) == (0, [], ["nodes.csv"])
