"""One suite for every simulated service, and each provider's address, key and options."""

import time
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
from chat_server import answer_by_topic, completion, failure, prompt_of
from providers import SERVICES, Service
from samples import CLASSES, DESCRIBED, graph_and_truth, subject_of, tables

import graphlabel as gl
from graphlabel.llm.openai.providers import PROVIDERS

GRAPH, TRUTH = graph_and_truth()
PRICE = 1, 10
KEYS = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "ollama": "OLLAMA_API_KEY",
}


@pytest.fixture(params=SERVICES)
def service(request, server, monkeypatch):
    server.respond = simulation = replace(SERVICES[request.param])
    monkeypatch.setenv(KEYS[simulation.kind], "made-up-key")
    return simulation


def opened(service, server, **options):
    return gl.load_llm(f"{service.kind}:m", base_url=server.url, price=PRICE, **options)


def bill(service):
    return (PRICE[0] * service.billed[0] + PRICE[1] * service.billed[1]) / 1e6


def test_every_service_labels_with_default_settings_and_is_paid_once(label, server, service):
    result = label(GRAPH, DESCRIBED, llm=opened(service, server), budget=30)
    assert (result.usage.llm_calls, result.usage.unusable_answers) == (30, 0)
    assert gl.evaluate(result, TRUTH).accuracy > 0.95
    assert {
        name: server.requests[-1].get(name) for name in service.settles_on
    } == service.settles_on
    assert service.cut <= 2
    assert bill(service) <= result.usage.cost + 1e-9 <= 1.05 * bill(service)
    sent = len(server.requests)
    again = label(GRAPH, DESCRIBED, llm=opened(service, server), budget=30)
    assert (len(server.requests), again.usage.cost) == (sent, pytest.approx(result.usage.cost))


@pytest.mark.parametrize("dollars", [0.1, 0.25])
def test_no_service_passes_the_cost_cap_even_over_reruns(label, server, service, dollars):
    first, again = (
        label(GRAPH, DESCRIBED, llm=opened(service, server), max_cost=dollars).usage
        for _ in range(2)
    )
    assert 0 < bill(service) <= dollars
    assert (again.llm_calls, again.new_cost) == (first.llm_calls, 0)


def test_every_service_can_be_called_directly(server, service):
    (reply,) = opened(service, server).generate(['Text: """oven"""'])
    assert "Cooking" in reply
    assert "<think>" not in reply


def test_long_instructions_leave_the_text_whole_except_on_ollama(label, server, service):
    text = "oven " * 300 + "end"
    graph = gl.Graph.from_pandas(pd.DataFrame({"text": [text]}))
    label(graph, DESCRIBED, llm=opened(service, server), instructions="Be strict. " * 1000)
    assert (subject_of(server.prompts[-1]) == text) == (service.kind != "ollama")


def test_a_model_that_never_stops_thinking_ends_the_run_early(label, server):
    server.respond = endless = Service("openai", thinks=lambda _: 10**6)
    with pytest.raises(gl.RunError, match=r"thinks for over 16,.* --request-option"):
        label(GRAPH, DESCRIBED, llm=opened(endless, server))
    assert endless.billed[1] < 80_000


@pytest.mark.parametrize("habit", ["gives no count", "rambles"])
def test_room_grows_only_for_what_needs_it(label, server, habit):
    def respond(request):
        limit = request["max_tokens"]
        if habit == "rambles" and len(prompt_of(request)) % 4 == 0:
            status, body = completion("so " * limit, finish_reason="length")
            return status, body | {"usage": {"completion_tokens": limit}}
        status, body = answer_by_topic(request)
        body["choices"][0]["message"]["reasoning_content"] = "hm" * (habit != "rambles") * 9
        return status, body | {"usage": None} if habit == "gives no count" else body

    server.respond = respond
    label(GRAPH, DESCRIBED, llm="openai:m", base_url=server.url, budget=40)
    assert 1024 < max(request["max_tokens"] for request in server.requests) < 1200


@pytest.mark.parametrize("classes", [CLASSES, DESCRIBED])
def test_a_question_that_the_cap_cuts_off_is_not_blamed_or_paid_again(
    label, server, caplog, classes
):
    server.respond = thinker = Service("openai", thinks=lambda _: 3000)
    first, again = (
        label(GRAPH, classes, llm=opened(thinker, server), max_cost=0.04).usage for _ in range(2)
    )
    assert 0 < bill(thinker) == pytest.approx(first.cost)
    assert (first.unusable_answers, again.new_cost, again.cost) == (0, 0, first.cost)
    assert "--max-cost" in caplog.text
    result = label(GRAPH, classes, llm=opened(thinker, server), max_cost=1, budget=5)
    assert result.to_frame()["llm_answer"].notna().sum() >= 4


def losing(server, lost, every):
    """Serve every request in full, but lose each `every`th response. Give the LLM and the bill."""
    served = []

    def respond(request):
        served.append(request["max_tokens"] * 10 / 1e6)
        if len(served) % every == 0:
            return lost()
        status, body = answer_by_topic(request)
        return status, body | {"usage": {"completion_tokens": request["max_tokens"]}}

    server.respond = respond
    return gl.load_llm("openai:m", base_url=server.url, price=(0, 10), timeout=1), served


LOSSES = {
    "time-out": lambda: time.sleep(1.2) or (None, None),
    "dropped": lambda: (None, None),
    "gateway": lambda: (504, "Gateway Timeout"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_each_try_that_may_have_been_served_is_held_against_the_cap(label, server, loss):
    llm, served = losing(server, LOSSES[loss], every=4)
    usage = label(GRAPH, DESCRIBED, llm=llm, max_cost=0.03).usage
    assert 0.028 < sum(served) == pytest.approx(usage.cost)
    assert usage.cost <= 0.03
    llm, served = losing(server, LOSSES[loss], every=1)
    with pytest.raises(gl.RunError, match="the same command"):
        label(GRAPH, DESCRIBED, llm=llm, max_cost=0.003, cache_dir="other")
    assert len(served) == 2


@pytest.mark.parametrize("how", ["named", "seen in a reply"])
def test_prompts_stay_inside_ollamas_context(label, server, monkeypatch, how):
    def respond(request):
        status, body = answer_by_topic(request)
        return status, body | {"system_fingerprint": "fp_ollama"}

    nodes = {"text": [f"{i}{'🔭' * 3000}" for i in range(5)], "label": [*CLASSES, "", ""]}
    server.respond, graph = respond, gl.Graph.from_pandas(pd.DataFrame(nodes))
    spec = "ollama:m" if how == "named" else "openai:m"
    ask = partial(label, graph, DESCRIBED, llm=spec, base_url=server.url)
    usage = ask().usage
    sizes = [len(prompt.encode()) for prompt in server.prompts[-usage.llm_calls :]]
    assert 5000 < max(sizes) < 12_000
    with pytest.raises(gl.InputError, match="OLLAMA_CONTEXT_LENGTH"):
        ask(instructions="Be strict. " * 2000)
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "32768")
    ask(instructions="Be strict. " * 2000)
    assert len(subject_of(server.prompts[-1])) == 2000


@pytest.mark.parametrize("kind", KEYS)
def test_a_key_goes_only_to_its_own_provider(server, monkeypatch, kind):
    for name, variable in KEYS.items():
        monkeypatch.setenv(variable, f"key-of-{name}")
    monkeypatch.setenv("OPENAI_ORG_ID", "key-of-openai-organisation")
    gl.load_llm(f"{kind}:m", base_url=server.url).generate(["Hello"])
    assert server.keys == {f"Bearer key-of-{kind}"}
    assert all(f"key-of-{kind}" in value for value in server.headers if "key-of" in value)
    server.respond = lambda _: failure(401, "No")
    with pytest.raises(gl.InputError, match=f"check {KEYS[kind]}"):
        gl.load_llm(f"{kind}:m", base_url=server.url).generate(["Hello"])


@pytest.mark.parametrize(
    ("spec", "address"),
    [
        ("anthropic:claude-haiku-4-5", "https://api.anthropic.com/v1"),
        ("gemini:gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("openrouter:openai/gpt-5-mini", "https://openrouter.ai/api/v1"),
        ("ollama:qwen3:8b", "http://localhost:11434/v1"),
    ],
)
def test_each_provider_has_its_usual_address_and_a_price(monkeypatch, spec, address):
    """Opening an LLM sends nothing."""
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-provider")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    variable = KEYS[spec.partition(":")[0]]
    if "ollama" not in spec:
        with pytest.raises(gl.InputError, match=f"Set {variable}"):
            gl.load_llm(spec)
    monkeypatch.setenv(variable, "made-up-key")
    traits = gl.load_llm(spec).traits
    assert (traits.name, traits.identity.split()[1]) == (spec, address)
    assert (traits.price.output > 0) == ("ollama" not in spec)
    assert set(KEYS) == {provider.name for provider in PROVIDERS}


@pytest.mark.parametrize(
    ("kind", "variable", "value", "path"),
    [
        ("azure", "AZURE_OPENAI_ENDPOINT", "http://{}/", "/openai/v1"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "http://{}/openai/v1/", "/openai/v1"),
        ("anthropic", "ANTHROPIC_BASE_URL", "http://{}", "/v1"),
        ("ollama", "OLLAMA_HOST", "{}", "/v1"),
        ("ollama", "OLLAMA_HOST", "http://{}", "/v1"),
        ("openai", "OPENAI_BASE_URL", "http://{}/api?v=2", "/api"),
    ],
)
def test_an_address_comes_from_the_providers_variable(
    server, monkeypatch, kind, variable, value, path
):
    monkeypatch.setenv(KEYS[kind], "made-up-key")
    if kind == "azure":
        with pytest.raises(gl.InputError, match=f"Set {variable}"):
            gl.load_llm("azure:m")
    monkeypatch.setenv(variable, value.format(f"127.0.0.1:{server.server_port}"))
    gl.load_llm(f"{kind}:m").generate(["Hello"])
    assert server.paths == {f"{path}/chat/completions" + "?v=2" * ("?" in value)}


def test_a_key_that_is_refused_with_a_400_stops_the_run_at_once(label, server):
    server.respond = lambda _: (400, [{"error": {"message": "Please pass a valid API key"}}])
    with pytest.raises(gl.InputError, match=r"\(400: Please pass a valid API key\): check GEMINI"):
        label(GRAPH, DESCRIBED, llm="gemini:m", base_url=server.url)
    assert len(server.requests) == 1


def test_the_rate_spaces_every_request_even_those_that_are_rejected(label, server):
    service, times = replace(SERVICES["OpenAI, a small GPT-5"]), []
    server.respond = lambda request: times.append(time.monotonic()) or service(request)
    started = time.monotonic()
    label(GRAPH, DESCRIBED, llm=opened(service, server, rate=1200), budget=12)
    assert len(times) > 15
    assert all(moment - started >= 0.05 * index for index, moment in enumerate(sorted(times)))


def test_request_options_replace_ours_and_key_the_cache(cli, server):
    tables()[0].to_csv("nodes.csv")
    command = [
        "label",
        "nodes.csv",
        "--label",
        "none",
        "--classes",
        "Cooking: a,Football: b,Astronomy: c",
    ]
    command += ["--encoder", "fast", "--llm", "openai:m", "--base-url", server.url, "--budget", 2]
    pairs = (
        "reasoning_effort=high",
        'provider={"sort": "price"}',
        "temperature=null",
        "max_completion_tokens=900",
    )
    own = [part for pair in pairs for part in ("--request-option", pair)]
    statuses = [cli(*command, *more).status for more in ([], own, [*own, "--rate", 6000])]
    assert (statuses, len(server.requests)) == ([0] * 3, 4)
    last = server.requests[-1]
    assert (last["reasoning_effort"], last["provider"]) == ("high", {"sort": "price"})
    assert last["max_completion_tokens"] == 900
    assert not {"temperature", "thinking", "max_tokens"} & last.keys()
    server.respond = lambda r: failure(400, "Unknown: colour") if "colour" in r else completion("a")
    for options, cause in {
        ("--request-option", "colour=red"): "Unknown: colour",
        ("--request-option", "colour"): "NAME=VALUE",
        ("--request-option", "a={'b': 1}"): "NAME=VALUE",
        ("--request-option", "n=5"): "cannot set 'n'",
        ("--request-option", "max_tokens=null"): "whole number",
        ("--rate", 0): "--rate",
        ("--batch-size", 0): "--batch-size",
    }.items():
        ran = cli(*command, *options)
        assert (ran.status, cause in ran.err) == (2, True)


def test_a_limit_of_the_users_is_held_against_the_cap(label, server):
    own = {"price": (0, 10), "request_options": {"max_tokens": 5000}}
    llm = gl.load_llm("openai:m", base_url=server.url, **own)
    assert label(GRAPH, DESCRIBED, llm=llm, max_cost=0.04).usage.llm_calls == 0
