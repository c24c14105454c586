"""The openai back end, against an HTTP server on loopback."""

import math
import threading
from functools import partial

import numpy as np
import pytest
from chat_server import answer_by_topic, completion, failure
from samples import CLASSES, graph_and_truth

import graphlabel as gl


@pytest.fixture
def ask(label, server):
    return partial(label, graph_and_truth()[0], CLASSES, llm="openai:m", base_url=server.url)


def test_requests_are_constrained_and_tokens_and_cost_are_counted(ask, server):
    usage = ask(llm="openai:gpt-4o-mini", budget=10).usage
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["class"]["enum"] == CLASSES
    assert server.requests[0]["logprobs"]
    assert (len(server.requests), usage.input_tokens, usage.output_tokens) == (10, 1000, 50)
    assert usage.cost == pytest.approx((1000 * 0.15 + 50 * 0.60) / 1e6)


def test_requests_run_concurrently(ask, server):
    together = threading.Barrier(8, timeout=20)

    def respond(request):
        if len(server.requests) > 1:
            together.wait()
        return answer_by_topic(request)

    server.respond = respond
    assert ask(budget=17).usage.llm_calls == len(server.requests) == 17


@pytest.mark.parametrize("dollars", [0, 0.001, 0.004, 0.009])
def test_the_cost_cap_holds_alone_and_across_reruns(ask, server, dollars):
    llm = gl.load_llm("openai:m", base_url=server.url, price=(1, 1))
    first, again = (ask(llm=llm, base_url=None, max_cost=dollars).usage for _ in range(2))
    assert dollars - 0.001 <= len(server.requests) * 105e-6 <= dollars
    assert (again.llm_calls, again.new_cost) == (first.llm_calls, 0)
    assert again.cost == pytest.approx(first.cost)


def test_a_cost_cap_needs_a_price(ask, server):
    with pytest.raises(gl.InputError, match="--price"):
        ask(max_cost=1)
    assert not server.requests


@pytest.mark.parametrize("complaint", ["Unknown parameter: {}", "Bad request"])
@pytest.mark.parametrize("option", ["response_format", "logprobs", "temperature", "max_tokens"])
def test_an_option_that_the_server_rejects_is_given_up(ask, server, option, complaint):
    server.respond = lambda request: (
        failure(400, complaint.format(option)) if option in request else answer_by_topic(request)
    )
    assert ask(budget=12).usage.unusable_answers == 0
    assert sum(option not in request for request in server.requests) == 12
    assert all({"max_tokens", "max_completion_tokens"} & set(r) for r in server.requests)


@pytest.mark.parametrize("status", [429, 500, 503])
def test_passing_faults_are_retried_and_are_not_questions(ask, server, status):
    server.respond = lambda request: (
        failure(status, "Later")
        if server.requests.count(request) == 1
        else answer_by_topic(request)
    )
    assert (ask(budget=12).usage.llm_calls, len(server.requests)) == (12, 24)


@pytest.mark.parametrize(("status", "cause"), [(401, "refused the key"), (404, "model 'm'")])
def test_a_refusal_is_bad_input_and_never_shows_the_key(ask, server, monkeypatch, status, cause):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    server.respond = lambda _: failure(status, "No: sk-made-up")
    with pytest.raises(gl.InputError, match=cause) as raised:
        ask()
    assert "sk-made-up" not in str(raised.value)
    assert (len(server.requests), server.keys) == (1, {"Bearer sk-made-up"})


def test_a_run_that_the_server_ends_resumes_where_it_stopped(ask, server):
    good = threading.Semaphore(25)
    server.respond = lambda request: (
        answer_by_topic(request) if good.acquire(blocking=False) else failure(500, "Down")
    )
    with pytest.raises(gl.RunError, match="resumes"):
        ask()
    server.respond = answer_by_topic
    assert ask().usage.cached_calls == 25


@pytest.mark.parametrize(
    "reply", [completion(None), completion("Cooking", finish_reason="length"), completion("No.")]
)
def test_mostly_unusable_answers_end_the_run_early(ask, server, reply):
    server.respond = lambda _: reply
    with pytest.raises(gl.RunError, match="name no single class"):
        ask()
    assert len(server.requests) == 20


def test_scores_come_from_the_likeliest_tokens(server):
    def step(token, **chances):
        top = [{"token": t, "logprob": math.log(p)} for t, p in chances.items()]
        return {"token": token, "logprob": math.log(chances[token]), "top_logprobs": top}

    steps = [step("Co", Co=0.6, Foot=0.3, Hm=0.01), step("oking", oking=0.5, mets=0.5)]
    server.respond = lambda _: completion("Cooking", logprobs={"content": steps})
    llm = gl.load_llm("openai:m", base_url=server.url)
    scores = llm.score(["?"], ["Cooking", "Comets", "Football", "Law"])
    assert np.exp(scores[0]) == pytest.approx([0.3, 0.3, 0.3, 0.01])
    assert llm.generate(["a", "b"]) == ["Cooking", "Cooking"]
