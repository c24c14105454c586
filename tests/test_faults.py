"""Kills, a full disk and rival runs, each in a real process of its own against a real server."""

import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from chat_server import answer_by_topic
from samples import WordEncoder, tables

import graphlabel as gl
from graphlabel.cli.main import main

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        __name__,
        "graphlabel.cli.running",
        "graphlabel.api.labelling",
        "httpx2",
        "scipy.optimize",
        "genai_prices",
    ]
)
IN_FLIGHT = 4


def command(folder, arguments, most_bytes):
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    with open(f"{os.getpid()}.log", "w") as sys.stderr:
        sys.argv = ["graphlabel", *arguments]
        main()


@pytest.fixture
def start(server):
    nodes, edges = tables(noise=0.6)
    nodes.assign(label=nodes["label"][:6]).to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    np.save("features.npy", WordEncoder().encode(nodes["text"].tolist()))

    def started(out, cache, budget=30, most_bytes=None):
        files = f"nodes.csv edges.csv --features features.npy --out {out} --cache-dir {cache}"
        llm = f"--llm openai:m --base-url {server.url} --budget {budget} --concurrency {IN_FLIGHT}"
        arguments = os.getcwd(), f"label {files} {llm}".split(), most_bytes
        process = PROCESSES.Process(target=command, args=arguments)
        process.start()
        return process

    return started


def finish(process):
    process.join(120)
    return process.exitcode


def labels(out):
    return Path(out, "labels.csv").read_bytes()


def test_a_run_killed_at_any_moment_resumes_to_the_clean_result(start, server):
    assert finish(start("warm", "warm")) == 0
    began = time.monotonic()
    assert finish(start("clean", "clean")) == 0
    moments = np.random.default_rng(0).uniform(0, time.monotonic() - began, 50)
    for trial, moment in enumerate(moments):
        server.requests.clear()
        process = start(f"run{trial}", f"cache{trial}")
        process.join(moment)
        if process.is_alive():
            os.kill(process.pid, [signal.SIGKILL, signal.SIGINT, signal.SIGTERM][trial % 3])
        finish(process)
        if Path(f"run{trial}/run.json").exists():
            assert len(gl.load(f"run{trial}").ids) == 90
        assert finish(start(f"run{trial}", f"cache{trial}")) == 0
        assert labels(f"run{trial}") == labels("clean")
        assert len(set(server.prompts)) == 30 >= len(server.prompts) - IN_FLIGHT


def test_a_full_disk_leaves_the_earlier_run_whole(start):
    assert finish(start("run", "cache", budget=10)) == 0
    before = {file: file.read_bytes() for file in Path("run").iterdir()}
    for options in ({"budget": 5, "most_bytes": 20_000}, {"budget": 30, "most_bytes": 40_000}):
        process = start("run", "cache", **options)
        assert finish(process) in (1, 2)
        assert Path(f"{process.pid}.log").read_text().splitlines()[-1].startswith("Error: ")
        assert {file: file.read_bytes() for file in Path("run").iterdir()} == before
    assert finish(start("run", "cache")) == finish(start("clean", "clean")) == 0
    assert labels("run") == labels("clean")


def test_runs_that_share_a_cache_or_a_folder_all_finish_and_pay_for_each_prompt_once(start, server):
    server.respond = lambda request: time.sleep(0.1) or answer_by_topic(request)
    rivals = [start(out, "cache") for out in ("first", "second", "second")]
    assert (list(map(finish, rivals)), len(server.requests)) == ([0] * 3, 30)
    assert finish(start("clean", "clean")) == 0
    assert labels("first") == labels("second") == labels("clean")
    assert os.listdir("cache/claims") == ["folder.lock"]


def stalled(server, after):
    """Let the server answer `after` requests. Give events: "all slots wait", and "answer them"."""
    full, go = threading.Event(), threading.Event()

    def respond(request):
        if len(server.requests) >= after + IN_FLIGHT:
            full.set()
        if next(i for i, sent in enumerate(server.requests) if sent is request) >= after:
            go.wait(60)
        return answer_by_topic(request)

    server.respond = respond
    return full, go


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_run_that_is_told_to_stop_keeps_the_replies_in_flight(start, server, how):
    full, go = stalled(server, after=5)
    process = start("run", "cache")
    assert full.wait(60)
    os.kill(process.pid, how)
    process.join(1)
    if how == signal.SIGTERM:
        os.kill(process.pid, how)  # Supervisors often send it twice.
        process.join(0.5)
    go.set()
    assert finish(process) == 130
    assert "the same command resumes" in Path(f"{process.pid}.log").read_text()
    assert (finish(start("run", "cache")), len(server.requests)) == (0, 30)


def test_a_second_ctrl_c_quits_without_the_replies(start, server):
    full, go = stalled(server, after=5)
    process = start("run", "cache")
    assert full.wait(60)
    for seconds in (1, 30):
        os.kill(process.pid, signal.SIGINT)
        process.join(seconds)
    assert process.exitcode == 130
    go.set()


def test_a_run_takes_over_the_questions_of_a_rival_that_is_killed(start, server):
    full, go = stalled(server, after=5)
    first = start("first", "cache")
    assert full.wait(60)
    second = start("second", "cache")
    second.join(2)
    assert len(server.requests) == 5 + IN_FLIGHT
    first.kill()
    go.set()
    assert (finish(second), len(server.requests)) == (0, 30 + IN_FLIGHT)
