"""The openai back end, against a real llama.cpp server started by the documented script."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from samples import CLASSES, graph_and_truth

import graphlabel as gl

SCRIPT = Path(__file__).parents[1] / "scripts/llama_server.py"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp")


@pytest.fixture(scope="module")
def llm():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [sys.executable, SCRIPT, "--model", MODEL, "--port", str(port)]
    ) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                try:
                    urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.5)
            yield gl.load_llm("openai:smol", base_url=f"http://127.0.0.1:{port}/v1")
        finally:
            server.kill()


def test_labels_a_graph(label, llm):
    graph, truth = graph_and_truth()
    result = label(graph, CLASSES, llm=llm, budget=12)
    assert (result.usage.llm_calls, result.usage.unusable_answers) == (12, 0)
    assert result.usage.input_tokens > 12 * 50
    assert gl.evaluate(result, truth).accuracy > 0.9


def test_generates_and_scores(llm):
    question = "What is the capital of France?"
    assert "Paris" in llm.generate([question])[0]
    scores = llm.score([question], ["Berlin", "Paris", "Madrid"])
    assert np.isfinite(scores).all()
    assert scores.argmax() == 1
