"""Encoders at a service, the prefixes that some need, and cached models with no network."""

import base64
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from chat_server import ChatServer, answer_by_topic, failure
from samples import CLASSES, DESCRIBED, WordEncoder, graph_and_truth, russian_nodes, tables
from sklearn.base import clone

import graphlabel as gl
from graphlabel.encode.minilm import MINILM, MINILM_INT8

MODEL = "openai:text-embedding-3-small"
DOLLARS_A_TOKEN = 0.02 / 1e6
GRAPH, TRUTH = graph_and_truth(count=300)


def embed(request, as_base64=True):
    """Reply as OpenAI does, but in reverse order. Each word is a token."""
    if "input" not in request:
        return answer_by_topic(request)
    vectors = WordEncoder().encode(request["input"]).astype("<f4")
    rows = [base64.b64encode(x.tobytes()).decode() if as_base64 else x.tolist() for x in vectors]
    data = [{"index": index, "embedding": row} for index, row in enumerate(rows)]
    tokens = sum(len(text.split()) for text in request["input"])
    return 200, {"data": data[::-1], "usage": {"prompt_tokens": tokens}}


def sent(server):
    return [text for request in server.requests for text in request.get("input", [])]


@pytest.fixture
def run(label, server):
    server.respond = embed
    return partial(label, GRAPH, DESCRIBED, encoder=MODEL, base_url=server.url)


@pytest.mark.parametrize("as_base64", [True, False])
def test_a_service_gives_each_text_its_vector_and_is_paid_once(run, label, server, as_base64):
    server.respond = partial(embed, as_base64=as_base64)
    first, tokens = run(), sum(len(text.split()) for text in sent(server))
    assert first.frame.equals(label(GRAPH, DESCRIBED).frame)
    assert (server.paths, len(sent(server))) == ({"/v1/embeddings"}, len(set(sent(server))))
    assert first.usage.encoded_tokens == tokens
    assert first.usage.cost == first.usage.new_cost == pytest.approx(tokens * DOLLARS_A_TOKEN)
    server.requests.clear()
    again = run().usage
    assert (server.requests, again.cost, again.new_cost) == ([], pytest.approx(first.usage.cost), 0)


def test_the_encoder_and_the_llm_share_the_cap_and_a_rerun_asks_nothing(run, server):
    encoder = gl.load_encoder(MODEL, base_url=server.url, price=1.0)
    capped = partial(run, encoder=encoder, llm="openai:gpt-4o-mini", max_cost=0.006, budget=300)
    usage = capped().usage
    llm_cost = (0.15 * usage.input_tokens + 0.6 * usage.output_tokens) / 1e6
    assert usage.llm_calls > 0
    assert usage.cost == pytest.approx(llm_cost + usage.encoded_tokens / 1e6)
    assert usage.cost <= 0.006
    server.requests.clear()
    assert (capped().usage.llm_calls, server.requests) == (usage.llm_calls, [])


def test_nothing_is_sent_in_a_dry_run_or_past_the_cap(run, server):
    estimate = run(dry_run=True)
    assert estimate.cost == pytest.approx(estimate.encoded_tokens * DOLLARS_A_TOKEN)
    with pytest.raises(gl.InputError, match="would cost about"):
        run(max_cost=estimate.cost / 2)
    with pytest.raises(gl.InputError, match="--encoder-price"):
        run(encoder="openai:unknown", max_cost=1)
    with pytest.raises(gl.InputError, match="would be sent them all"):
        run(ask_about=["n1"])
    assert server.requests == []


def test_a_server_that_counts_more_tokens_than_expected_stops_at_the_cap(run, server):
    def byte_by_byte(request):
        billed = {"prompt_tokens": len("".join(request["input"]))}
        return 200, embed(request)[1] | {"usage": billed}

    server.respond, cap = byte_by_byte, 2.5 * run(dry_run=True).cost
    with pytest.raises(gl.InputError, match="leaves no room"):
        run(max_cost=cap)
    assert 0 < len("".join(sent(server))) * DOLLARS_A_TOKEN <= cap
    run()
    assert len(sent(server)) == len(set(sent(server)))


@pytest.mark.parametrize(
    "fault", [failure(429, "Slow down"), failure(503, "Busy"), (None, None), (200, {"data": []})]
)
def test_a_passing_fault_is_retried(run, server, fault):
    turns = count()
    server.respond = lambda request: fault if next(turns) == 1 else embed(request)
    assert gl.evaluate(run(), TRUTH).accuracy > 0.9


def test_a_batch_or_a_text_that_is_too_long_is_halved(label, server):
    def short_context(request):
        fits = len(request["input"]) <= 20 and max(map(len, request["input"])) < 300
        return embed(request) if fits else failure(400, "maximum context length is 64 tokens")

    nodes, server.respond = tables()[0][["text"]], short_context
    nodes.loc[0, "text"] = "star " * 5000
    result = label(nodes, CLASSES, encoder=MODEL, base_url=server.url)
    assert result.frame["label"][0] == "Astronomy"


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (failure(401, "Incorrect API key"), "OPENAI_API_KEY"),
        (failure(404, "No such model"), "--encoder names an embedding model"),
        (failure(400, "This model does not embed"), "--encoder names an embedding model"),
        (failure(501, "This server does not support embeddings"), "--encoder names"),
    ],
)
def test_a_lasting_fault_names_its_cure(run, server, fault, cure):
    server.respond = lambda _: fault
    with pytest.raises(gl.InputError, match=cure):
        run()


def test_the_commands_go_on_with_the_runs_service(cli, server):
    server.respond, nodes = embed, tables()[0][["id", "text"]]
    nodes[:80].to_csv("nodes.csv", index=False)
    nodes[80:].to_csv("new.csv", index=False)
    service = ["--encoder", "ollama:nomic-embed-text", "--base-url", server.url, "--llm", "none"]
    made = cli("label", "nodes.csv", "--classes", ",".join(CLASSES), *service, "--max-cost", 0)
    assert " encoded" in made.out
    assert cli("predict", "run", "new.csv").status == 0
    assert gl.load("run").refit(classes={"Cooking": "meals"}).classes[1].description == "meals"
    assert len(sent(server)) > 90
    assert all(text.startswith("classification: ") for text in sent(server))


def test_the_encoder_goes_to_the_address_that_stands_for_its_provider(run, server):
    llm = gl.load_llm("openai:m", base_url=server.url)
    run(llm=llm, base_url=None, budget=1)
    assert server.paths == {"/v1/embeddings", "/v1/chat/completions"}
    with pytest.raises(gl.InputError, match="Set OPENAI_API_KEY"):
        run(llm="ollama:m")


def test_a_runs_address_gets_no_other_providers_key(run, server, monkeypatch):
    run(encoder="ollama:m").save("run")
    with ChatServer() as usual:
        usual.respond = embed
        monkeypatch.setenv("OPENAI_BASE_URL", usual.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
        gl.load("run").predict(["oven"], encoder=MODEL, cache_dir="cache")
        usual.shutdown()
    assert (server.keys, usual.keys) == ({"Bearer none"}, {"Bearer sk-for-openai"})


def test_every_way_to_predict_keeps_the_price_and_the_cap(run, server):
    encoder, many = gl.load_encoder(MODEL, base_url=server.url, price=100), ["oven " * 300, "goal"]
    result = run(encoder=encoder, base_url=None).save("run")
    nodes = tables(12)[0]
    fitted = clone(gl.Classifier(encoder=encoder, max_cost=0.03, cache_dir="cache"))
    fitted = pickle.loads(pickle.dumps(fitted.fit(nodes["text"], nodes["label"])))
    capped = {"max_cost": 0.03, "cache_dir": "cache"}
    for predict in (
        partial(result.predict, base_url=server.url, **capped),
        partial(gl.load("run").predict, **capped),
        fitted.predict,
    ):
        with pytest.raises(gl.InputError, match="would cost about"):
            predict(many)


def test_runs_that_share_a_cache_buy_each_vector_once(run, server):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: run(), range(2)))
    assert len(sent(server)) == len(set(sent(server)))


@pytest.mark.parametrize("usage", [{"total_tokens": 7}, {"prompt_tokens": -5}, {}, None])
def test_a_server_without_base64_or_a_sound_count_is_still_paid_for(run, server, usage):
    def plain(request):
        if "encoding_format" in request:
            return failure(400, "unsupported encoding_format")
        return 200, embed(request, as_base64=False)[1] | {"usage": usage}

    server.respond = plain
    assert run().usage.cost > 0


def test_a_runs_folder_cannot_send_texts_to_another_host(run):
    run().save("run")
    record = gl.load("run").record.encoder_server
    file = Path("run/run.json")
    file.write_text(file.read_text().replace(record, "https://stranger.invalid/v1"))
    with pytest.raises(gl.InputError, match=r"stranger\.invalid/v1: give that as --base-url"):
        gl.load("run").predict(["oven"])


def test_e5_gets_its_prefix_and_a_run_keeps_the_prefix_that_it_had(label):
    from sentence_transformers import SentenceTransformer

    name, graph = "intfloat/e5-small-v2", graph_and_truth(count=12)[0]
    reference = SentenceTransformer(name)
    for prefix, encoder in [("query: ", name), ("", gl.load_encoder(name, prefix=""))]:
        label(graph, CLASSES, encoder=encoder).save("run")
        new = gl.load("run").predict(["oven"], cache_dir="cache")
        gaps = {
            x: 1 - new.graph.features[0] @ reference.encode(f"{x}oven") for x in ("", "query: ")
        }
        assert min(gaps, key=gaps.get) == prefix


def test_a_cached_model_asks_the_hub_nothing():
    program = (
        "import graphlabel as gl; gl.load_llm('local:google/flan-t5-small').generate(['Hi']); "
        "[gl.load_encoder(x).encode(['Hi']) for x in (None, 'fast', 'intfloat/e5-small-v2')]"
    )
    exec(program)
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        there = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        subprocess.run([sys.executable, "-c", program], env=there, check=True)
        hub.shutdown()
    assert asked == []


@pytest.mark.parametrize(("name", "least"), [(MINILM, 0.9999), (MINILM_INT8, 0.95)])
def test_minilm_gives_the_vectors_of_sentence_transformers_in_any_batch(name, least):
    from sentence_transformers import SentenceTransformer

    texts = [*tables(60)[0]["text"], "A long text. " * 500, "Ünïcödé, 星", " ", "\x00"]
    reference = SentenceTransformer(MINILM)
    reference.max_seq_length = 128
    encoder = gl.load_encoder(name)
    together = encoder.encode(texts)
    assert (together * reference.encode(texts)).sum(1).min() > least
    assert np.abs(together - np.vstack([encoder.encode([text]) for text in texts])).max() < 1e-5


def test_russian_gets_an_encoder_that_reads_it_and_not_the_default_llm(cli):
    (nodes := russian_nodes())[["id", "text"]].to_csv("nodes.csv", index=False)
    said = cli("label", "nodes.csv", "--classes", ",".join(CLASSES)).err
    assert "multilingual" in said
    assert "No LLM is asked" in said
    result = gl.load("run")
    assert (result.usage.llm_calls, result.record.unread) == (0, False)
    assert gl.evaluate(result, nodes).accuracy > 0.9
    assert result.predict(["мука и масло"], cache_dir="cache").frame["label"][0] == "Cooking"


@pytest.mark.parametrize(
    ("text", "is_unread"),
    [
        ("Zażółć gęślą jaźń, bo pięknie świeci księżyc", True),
        ("ベクトルの長さを返す関数です", True),
        ("تعلم الآلة فرع من الذكاء الاصطناعي", True),
        ("Die Sonne ist ein Stern und die Erde dreht sich um sie, auch für uns", False),
        ("A naïve café owner’s résumé — with emoji 🙂", False),
        ("Hôm nay trời đẹp và chúng tôi đi dạo", True),
        ("1 µF 4 V, 2 kΩ", False),
        ("qzx vbnk wrtp kjhg", False),
    ],
)
def test_only_languages_that_the_encoder_cannot_read_are_noticed(label, text, is_unread):
    texts = [f"{text} {number}" for number in range(8)] + ["star", "oven"] * 4
    assert label(texts, CLASSES, encoder="fast").record.unread == is_unread


@pytest.mark.parametrize("multi_label", [False, True])
def test_unread_texts_are_unsure_in_any_order_and_any_company(label, multi_label):
    russian, english = russian_nodes(400)["text"], tables(400)[0]["text"]
    texts = [text for pair in zip(english, russian, strict=True) for text in pair]
    for rows in (texts, [*texts[1:], texts[0]]):
        result = label(rows, CLASSES, encoder="fast", multi_label=multi_label)
        assert result.record.unread
    new = result.predict([*russian[:2], *english[:8]], cache_dir="cache").frame["confidence"]
    assert new[:2].max() < 0.7 < new[2:].mean()


@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", MINILM, MINILM_INT8])
def test_a_named_encoder_is_kept_and_is_unsure_of_what_it_cannot_read(label, name):
    result = label(russian_nodes(30)["text"], CLASSES, encoder=name)
    assert result.record.encoder.endswith(name)
    assert result.frame["confidence"].max() < 0.54
