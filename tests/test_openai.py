"""The openai back end, against an HTTP server on loopback."""

import json
import math
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chat_server import answer_by_topic, completion, failure, prompt_of
from samples import CLASSES, DESCRIBED, graph_and_truth, subject_of, tables

import graphlabel as gl


@pytest.fixture
def ask(label, server):
    return partial(label, graph_and_truth()[0], DESCRIBED, llm="openai:m", base_url=server.url)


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


PASSING = {
    "rate limit": lambda: failure(429, "Later"),
    "slow upstream": lambda: failure(504, "The request took too long"),
    "empty 200": lambda: (200, ""),
    "500": lambda: failure(500, "Oops"),
    "503": lambda: (503, "<html>Busy</html>"),
    "error in a 200": lambda: failure(200, "Upstream", code=502),
    "aborted": lambda: completion("Cooking", finish_reason="abort"),
    "upstream fault": lambda: completion("Cook", finish_reason="error"),
    "no choices": lambda: (200, {"choices": []}),
    "choices left out": lambda: (200, {"id": "a"}),
    "counted error": lambda: (200, {"error": "Upstream", "usage": {"completion_tokens": 9}}),
    "error after a start": lambda: (200, {"error": "Upstream", "choices": [{"message": {}}]}),
    "dropped": lambda: (None, None),
    "time-out": lambda: time.sleep(2.5) or completion("Cooking"),
}
UNBILLED = {"rate limit", "500", "503", "error in a 200"}


@pytest.mark.parametrize("fault", PASSING)
def test_passing_faults_are_retried_and_change_nothing_but_the_bill(ask, server, fault):
    llm = gl.load_llm("openai:m", base_url=server.url, timeout=2)
    clean = ask(llm=llm, base_url=None, budget=6, cache_dir="clean")
    server.respond = lambda request: (
        PASSING[fault]() if server.requests.count(request) == 2 else answer_by_topic(request)
    )
    result = ask(llm=llm, base_url=None, budget=6)
    assert (result.usage.llm_calls, len(server.requests)) == (6, 18)
    assert (result.usage == clean.usage) == (fault in UNBILLED)
    assert result.to_frame().equals(clean.to_frame())


@pytest.mark.parametrize(("status", "cause"), [(401, "refused the key"), (404, "model 'm'")])
def test_a_refusal_is_bad_input_and_never_shows_the_key(ask, server, monkeypatch, status, cause):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    server.respond = lambda _: failure(status, "No: sk-made-up")
    with pytest.raises(gl.InputError, match=cause) as raised:
        ask()
    assert "sk-made-up" not in str(raised.value)
    assert (len(server.requests), server.keys) == (1, {"Bearer sk-made-up"})


@pytest.mark.parametrize(
    ("fault", "cause", "most_tries"),
    [
        (failure(500, "Down"), "stopped answering", 5),
        (failure(429, "Pay up", code="insufficient_quota"), "quota .* is spent", 1),
        (failure(401, "Revoked"), "refused the key", 1),
        (failure(403, "Revoked"), "refused the key", 5),
    ],
)
def test_a_run_that_the_server_ends_stops_promptly_and_resumes(
    ask, server, fault, cause, most_tries
):
    good = threading.Semaphore(25)
    server.respond = lambda r: answer_by_topic(r) if good.acquire(blocking=False) else fault
    with pytest.raises(gl.GraphlabelError, match=cause):
        ask()
    assert len(server.requests) <= 25 + 8 * most_tries
    server.respond = answer_by_topic
    resumed = ask()
    assert resumed.usage.cached_calls == 25
    assert resumed.to_frame().equals(ask(cache_dir="clean").to_frame())


def test_a_complaint_about_no_option_drops_none_once_the_server_has_answered(ask, server):
    server.respond = lambda r: (
        failure(400, "Reloading") if server.requests[3:] else answer_by_topic(r)
    )
    with pytest.raises(gl.RunError, match="Reloading"):
        ask()
    assert all(request.keys() == server.requests[0].keys() for request in server.requests)
    server.respond = answer_by_topic
    assert (ask().usage.cached_calls, ask().usage.unusable_answers) == (3, 0)


@pytest.mark.parametrize("fault", ["aborted", "upstream fault", "no choices"])
def test_a_broken_reply_is_never_cached(ask, server, fault):
    server.respond = lambda _: PASSING[fault]()
    with pytest.raises(gl.RunError, match="keeps breaking off"):
        ask()
    assert len(server.requests) <= 4 * 5
    server.respond = answer_by_topic
    usage = ask().usage
    assert (usage.cached_calls, usage.unusable_answers) == (0, 0)


def test_a_key_spelled_with_escapes_is_hidden_too(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made/up+key")
    server.respond = lambda _: (401, r'{"error": {"message": "Not made\/up\u002Bkey"}}')
    with pytest.raises(gl.InputError, match=r"Not \[key\]"):
        ask()


def test_a_server_that_is_gone_is_named(ask, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(gl.RunError, match=f"{server.url} does not answer"):
        ask()


REFUSAL = {"role": "assistant", "content": None, "refusal": "Not Cooking"}
UNUSABLE = {
    "empty": completion(None),
    "cut short": completion("Cooking", finish_reason="length"),
    "content filter": completion("Cooking", finish_reason="content_filter"),
    "a content filter": failure(400, "No", code="content_filter"),
    "filter": failure(403, "m requires moderation on OpenAI. Your input was flagged"),
    "outside the schema": failure(400, "Failed to validate JSON", code="json_validate_failed"),
    "a refusal": (200, {"choices": [{"message": REFUSAL}]}),
    "help with Cooking": completion("Sorry, I can't help with Cooking."),
    "No": completion("No."),
}


@pytest.mark.parametrize("method", ["auto", "llm-gnn", "zero-shot"])
@pytest.mark.parametrize("shown", UNUSABLE)
def test_mostly_unusable_answers_end_the_run_early_and_show_one(ask, server, shown, method):
    server.respond = lambda _: UNUSABLE[shown]
    with pytest.raises(gl.RunError, match=f"name no single class .one was .*{shown}"):
        ask(method=method)
    assert len(server.requests) == 20


ONE_TEXTS = UNUSABLE | {
    "too long": failure(400, "This model's maximum context length is 256 tokens"),
    "out of tokens": failure(400, "Could not finish the message because max_tokens was reached"),
    "unexplained": failure(400, "No"),
    "forbidden": failure(403, "Blocked"),
    "over the tokens a minute": failure(429, "Request too large for m on tokens per min"),
    "no choices": (200, {"choices": []}),
}


@pytest.mark.parametrize("position", [0, 7])
@pytest.mark.parametrize("kind", ONE_TEXTS)
def test_a_fault_of_one_text_costs_that_answer_alone(ask, server, caplog, kind, position):
    ask(
        budget=8,
        cache_dir="clean",
        llm=gl.load_llm("openai:m", base_url=server.url, concurrency=1),
        base_url=None,
    )
    text, usual = subject_of(server.prompts[position]), server.requests[0].keys()
    server.respond = lambda r: (
        ONE_TEXTS[kind] if text[:20] == subject_of(prompt_of(r))[:20] else answer_by_topic(r)
    )
    hit = [x[:20] == text[:20] for x in graph_and_truth()[0].texts]
    for _ in range(2):
        result = ask(budget=90)
        assert result.usage.unusable_answers == sum(hit)
        assert result.to_frame()["llm_answer"].isna().tolist() == hit
    answered = [r for r in server.requests if text[:20] not in prompt_of(r)]
    assert all(request.keys() == usual for request in answered)
    assert "no single class" not in caplog.text


@pytest.mark.parametrize("name", ["Moderate", "flagged", "Credit balance", "Context window"])
def test_our_own_words_in_a_complaint_are_not_taken_for_the_servers(label, server, name):
    def respond(request):
        if "response_format" in request:
            return failure(400, f"response_format is not supported in {json.dumps(request)}")
        return answer_by_topic(request)

    server.respond, classes = respond, DESCRIBED | {name: "anything else"}
    result = label(graph_and_truth()[0], classes, llm="openai:m", base_url=server.url, budget=5)
    assert (result.usage.llm_calls, result.usage.unusable_answers) == (5, 0)


def test_a_flagged_example_does_not_cost_the_answers_that_show_it(label, server):
    graph = graph_and_truth(given=3)[0]
    flagged = graph.texts[0]
    server.respond = lambda r: UNUSABLE["filter"] if flagged in prompt_of(r) else answer_by_topic(r)
    usage = label(graph, DESCRIBED, llm="openai:m", base_url=server.url, budget=20).usage
    assert (usage.llm_calls, usage.unusable_answers) == (20, 1)


@pytest.mark.parametrize("method", ["auto", "zero-shot"])
def test_a_large_share_of_unusable_answers_gets_a_warning_that_shows_one(
    ask, server, caplog, method
):
    server.respond = lambda r: (
        completion("Hard to say") if len(prompt_of(r)) % 4 == 0 else answer_by_topic(r)
    )
    count = ask(budget=60, method=method).usage.unusable_answers
    assert (
        caplog.text.count(f"{count} of the 60 answers") == caplog.text.count("'Hard to say'") == 1
    )


@pytest.mark.parametrize(
    "complaint",
    [
        failure(400, "This model's maximum context length is 256 tokens; reduce max_tokens"),
        failure(500, "the request exceeds the available context size"),
        (413, "Too large"),
    ],
)
def test_text_beyond_the_context_is_cut_and_the_rest_stays_whole(label, server, complaint):
    server.respond = lambda r: complaint if len(prompt_of(r)) > 780 else answer_by_topic(r)
    graph = gl.Graph.from_pandas(pd.DataFrame({"text": ["oven " * 999]}))
    ask = partial(label, graph, DESCRIBED, llm="openai:m", base_url=server.url)
    advice = 'Say """no""" to ' + "guessing, " * 20
    assert ask(instructions=advice).to_frame()["llm_answer"][0] == "Cooking"
    first, *_, last = server.requests
    assert prompt_of(last).split('"""')[::2] == prompt_of(first).split('"""')[::2]
    assert last.keys() == first.keys()
    with pytest.raises(gl.InputError, match="instructions and classes alone"):
        ask(instructions=advice * 4)


def test_another_server_or_model_is_never_served_a_stale_answer(ask, server):
    others = [{}, {"llm": "openai:n"}, *({"base_url": server.url + x} for x in ("/b", "?v=2"))]
    assert [ask(budget=5, **other).usage.cached_calls for other in [*others, {}]] == [0] * 4 + [5]


@pytest.mark.parametrize("status", [200, 401, 500])
def test_no_key_is_in_any_file_or_message(cli, server, monkeypatch, status):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    said = "Cooking sk-made-up made-up-password"
    server.respond = lambda _: completion(said) if status == 200 else failure(status, said)
    tables()[0].to_csv("nodes.csv")
    url = server.url.replace("//", "//me:made-up-password@")
    arguments = ["--label", "none", "--classes", "Cooking,Law", "--discover", "--budget", 8]
    ran = cli("label", "nodes.csv", *arguments, "--llm", "openai:m", "--base-url", url)
    assert (ran.status == 0) == (status == 200)
    files = [file.read_bytes() for file in Path().rglob("*") if file.is_file()]
    assert not any(b"made-up" in data for data in [*files, (ran.out + ran.err).encode()])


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
