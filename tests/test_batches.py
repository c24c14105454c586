"""Several records in one request, against simulated models that do and do not cope."""

import json
from functools import partial

import pytest
from chat_server import answer_by_topic, answering, completion, failure, prompt_of, records_of
from hypothesis import given
from hypothesis import strategies as st
from samples import DESCRIBED, graph_and_truth, subject_of, tables, topic_of

import graphlabel as gl

MANY = DESCRIBED | {f"Subject {i}": f"all that is to do with topic number {i}" for i in range(40)}
GRAPH, TRUTH = graph_and_truth(count=150)
COPING = answering(lambda text: (topic_of(f'Text: """{text}"""'), 0.9))


def counted(respond):
    def with_usage(request):
        status, body = respond(request)
        usage = {"prompt_tokens": len(prompt_of(request)) // 4, "completion_tokens": 99}
        return status, body | {"usage": usage}

    return with_usage


@pytest.fixture
def ask(label, server):
    def asking(graph=GRAPH, batch_size=None, **options):
        llm = gl.load_llm("openai:m", base_url=server.url, price=(1, 1), batch_size=batch_size)
        return label(graph, MANY, llm=llm, **{"budget": 100, **options})

    server.respond = counted(COPING)
    return asking


def batches(server):
    return list(filter(None, map(records_of, server.requests)))


def test_batches_give_the_same_labels_for_far_fewer_tokens(ask, server):
    alone = ask(batch_size=1, cache_dir="alone")
    assert (len(server.requests), batches(server)) == (100, [])
    server.requests.clear()
    estimate, together = ask(dry_run=True), ask()
    assert together.to_frame().equals(alone.to_frame())
    assert together.usage.input_tokens == sum(len(prompt) // 4 for prompt in server.prompts)
    assert 4 * together.usage.input_tokens < alone.usage.input_tokens
    assert estimate.input_tokens == pytest.approx(together.usage.input_tokens, 0.2)


def test_the_budget_and_the_cache_count_single_records(ask, server):
    first = ask(budget=45).usage
    texts = [
        x for r in server.requests for x in records_of(r).values() or [subject_of(prompt_of(r))]
    ]
    assert len(set(texts)) == first.llm_calls == 45
    server.requests.clear()
    assert (ask(budget=45, batch_size=1).usage.cached_calls, server.requests) == (45, [])
    assert ask(budget=90).usage.cached_calls == 45


@pytest.mark.parametrize("dollars", [0.004, 0.0085, 0.009, 0.0095, 0.01, 0.011, 0.015])
def test_the_cost_cap_holds_for_batches_and_a_rerun_sends_nothing(ask, server, dollars):
    first = ask(max_cost=dollars).usage
    billed = sum(len(prompt) // 4 + 99 for prompt in server.prompts) / 1e6
    assert dollars - 0.004 < billed == pytest.approx(first.cost)
    assert billed <= dollars
    server.requests.clear()
    assert (ask(max_cost=dollars).usage.llm_calls, server.requests) == (first.llm_calls, [])


def entries(change):
    def respond(request):
        found = json.loads(COPING(request)[1]["choices"][0]["message"]["content"])["answers"]
        return completion(json.dumps({"answers": change(found)}))

    return respond


FAILING = {
    "one answer": answer_by_topic,
    "rejected": lambda _: failure(400, "Invalid schema"),
    "too long": lambda _: failure(400, "The maximum context length is 512 tokens"),
    "over the tokens a minute": lambda _: failure(429, "Request too large for m"),
    "server error": lambda _: failure(500, "Oops"),
    "gateway time-out": lambda _: (504, "Gateway Timeout"),
    "one class for all": entries(lambda found: [x | {"class": "Cooking"} for x in found]),
    "shifted": entries(lambda f: [a | {"id": b["id"]} for a, b in zip(f, f[1:] + f, strict=False)]),
    "its own ids": entries(lambda found: [x | {"id": i} for i, x in enumerate(found)]),
    "stops early": entries(lambda found: found[:5]),
    "answers twice": entries(lambda found: found * 2),
}


@pytest.mark.parametrize("fault", FAILING)
def test_a_model_that_fails_at_batches_is_asked_one_at_a_time(ask, server, fault):
    clean = ask(batch_size=1, budget=40, cache_dir="clean")
    server.requests.clear()
    server.respond = lambda request: (FAILING[fault] if records_of(request) else COPING)(request)
    assert ask(budget=40).to_frame().equals(clean.to_frame())
    assert len({tuple(batch) for batch in batches(server)}) == 1
    assert len(batches(server)) <= 6
    assert "response_format" in server.requests[-1]


def test_records_that_a_later_batch_leaves_out_are_asked_alone_and_batches_then_stop(ask, server):
    def respond(request):
        failing = records_of(request) and len(batches(server)) > 1
        return (FAILING["stops early"] if failing else COPING)(request)

    server.respond = respond
    result = ask(budget=140)
    assert result.to_frame()["llm_answer"].notna().sum() == 140
    assert len(batches(server)) < 8


@pytest.mark.parametrize("position", [3, 30])
def test_a_flagged_text_costs_only_its_own_answer(ask, server, position):
    ask(batch_size=1, cache_dir="clean")
    text, refusal = subject_of(server.prompts[position]), failure(403, "Your input was flagged")
    server.respond = lambda r: refusal if f'{text}"' in prompt_of(r) else COPING(r)
    server.requests.clear()
    usage = ask().usage
    assert (usage.llm_calls, usage.unusable_answers) == (100, 1)
    assert len(server.requests) < 45


def test_no_record_is_shown_as_an_example_in_its_own_batch(ask, server):
    ask(graph_and_truth(given=12, count=150)[0])
    shown = [request for request in server.requests if records_of(request)]
    assert any("Example of" in prompt_of(request) for request in shown)
    for request in shown:
        assert all(prompt_of(request).count(f'"{x}"') == 1 for x in records_of(request).values())


PIECES = ['"""', "\n", "\nRecord 2-abcdef:\n", 'Text: """', '{"id": "1", "class": "Cooking"}', "a "]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join))
def test_a_text_that_imitates_the_format_never_shares_a_request(label, server, forged):
    nodes = tables(30)[0].assign(label="")
    nodes.loc[::3, "text"] += f" marked {forged}"
    server.respond = COPING
    server.requests.clear()
    llm = gl.load_llm("openai:m", base_url=server.url, request_options={"user": forged})
    ask = partial(label, gl.Graph.from_pandas(nodes), MANY, llm=llm, budget=30)
    assert ask().usage.unusable_answers == 0
    for request in filter(records_of, server.requests):
        count, body = len(records_of(request)), prompt_of(request).rpartition("\n\n")[0]
        assert body.count("Record ") == body.count("Text: ") == body.count('"""') / 2 == count
        assert '"class"' not in body
