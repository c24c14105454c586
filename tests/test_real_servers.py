"""The back end for services, against a real llama.cpp server and a real Ollama."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from samples import CLASSES, graph_and_truth
from test_batches import MANY

import graphlabel as gl

SCRIPT = Path(__file__).parents[1] / "scripts/llama_server.py"
SERVE = [sys.executable, SCRIPT, "--model", "HuggingFaceTB/SmolLM2-135M-Instruct"]
TEMPLATE = "<|im_start|>user\n{{ .Prompt }}<|im_end|>\n<|im_start|>assistant\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, health, env=None):
    with subprocess.Popen(command, env=env) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                try:
                    urlopen(health).close()
                    break
                except OSError:
                    time.sleep(0.5)
            yield
        finally:
            server.terminate()


@contextmanager
def llama_cpp(port, _):
    with serving(
        [*SERVE, "--port", str(port), "--threads", "1"], f"http://127.0.0.1:{port}/health"
    ):
        yield "openai:smol"


@contextmanager
def ollama(port, folder):
    weights = subprocess.check_output([*SERVE, "--convert-only"], text=True).strip()
    (folder / "Modelfile").write_text(f'FROM {weights}\nTEMPLATE """{TEMPLATE}"""')
    own = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    with serving(["ollama", "serve"], f"http://127.0.0.1:{port}", os.environ | own):
        subprocess.run(["ollama", "create", "smol"], cwd=folder, env=os.environ | own, check=True)
        yield "ollama:smol"


@pytest.fixture(scope="module", params=["llama-server", "ollama"])
def llm(request, tmp_path_factory):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    port = free_port()
    start = ollama if request.param == "ollama" else llama_cpp
    with start(port, tmp_path_factory.mktemp("server")) as spec:
        yield gl.load_llm(spec, base_url=f"http://127.0.0.1:{port}/v1", batch_size=10)


def test_labels_a_graph(label, llm):
    graph, truth = graph_and_truth()
    result = label(graph, CLASSES, llm=llm, budget=12)
    assert (result.usage.llm_calls, result.usage.unusable_answers) == (12, 0)
    assert result.usage.input_tokens > 12 * 50
    assert gl.evaluate(result, truth).accuracy > 0.9


def test_a_model_too_weak_for_batches_still_answers_each_record(label, llm):
    classes = dict(list(MANY.items())[:14])
    result = label(graph_and_truth()[0], classes, llm=llm, budget=12)
    assert result.to_frame()["llm_answer"].notna().sum() == 12


def test_a_real_server_encodes(label):
    if not shutil.which("llama-server"):
        pytest.skip("needs llama-server")
    port = free_port()
    command = [*SERVE, "--port", str(port), "--embeddings", "--pooling", "mean", "--threads", "1"]
    graph, truth = graph_and_truth(given=15, count=45, noise=0, homophily=0)
    graph = replace(graph, texts=[*graph.texts[:-1], "goal, " * 400])
    with serving([*command, "--ubatch-size", "256"], f"http://127.0.0.1:{port}/health"):
        result = label(graph, encoder="openai:smol", base_url=f"http://127.0.0.1:{port}/v1")
    assert result.graph.features.shape == (45, 576)
    assert result.usage.encoded_tokens > 45 * 6
    assert gl.evaluate(result, truth).accuracy > 0.9


def test_generates_and_scores(llm):
    question = "What is the capital of France?"
    assert "Paris" in llm.generate([question])[0]
    scores = llm.score([question], ["Berlin", "Paris", "Madrid"])
    assert np.isfinite(scores).all()
    assert scores.argmax() == 1
