"""A real Ray cluster on loopback: a head without workers, and two nodes."""

import os
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub.constants import HF_HOME
from samples import CLASSES, graph_and_truth, tables
from test_local import T5

import graphlabel as gl


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    # Without this file, a Ray head asks cloud metadata addresses where it is running.
    Path(tmp_path, "ray_bootstrap_config.yaml").write_text("{}")
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    for name, value in (quiet | {"HF_HOME": HF_HOME, "HOME": os.fspath(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    from ray.cluster_utils import Cluster

    small = {"object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
    cluster.workers = [cluster.add_node(num_cpus=1, **small) for _ in range(2)]
    yield cluster
    cluster.shutdown()


def test_a_node_killed_mid_run_changes_no_label_and_breaks_no_budget(cluster, caplog):
    graph = graph_and_truth(given=3, count=1200, noise=0.5)[0]

    def kill_one(stage, done, total):
        if stage == "Asking the LLM" and done >= 10 and len(cluster.workers) == 2:
            cluster.remove_node(cluster.workers.pop(), allow_graceful=False)

    llms = [gl.load_llm(f"local:{T5}", dtype="float32") for _ in range(2)]
    here = gl.label(graph, CLASSES, llm=llms[0], budget=70, cache_dir="here")
    options = {"budget": 70, "cache_dir": "there", "ray": cluster.address}
    there = gl.label(graph, CLASSES, llm=llms[1], progress=kill_one, **options)
    assert "A Ray worker was lost" in caplog.text
    assert "model" not in vars(llms[1])
    assert "_network" not in vars(there.encoder)
    assert there.usage == here.usage
    assert there.to_frame()["label"].equals(here.to_frame()["label"])
    assert (
        gl.label(graph, CLASSES, llm=llms[1], budget=70, cache_dir="there").usage.cached_calls == 70
    )

    new = gl.Graph.from_pandas(tables(seed=1)[0][["text"]])
    found = there.predict(new, ray=cluster.address, cache_dir="there")
    assert np.allclose(
        found.probabilities, there.predict(new, cache_dir="here").probabilities, atol=0.02
    )
