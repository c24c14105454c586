import os
import sys
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest
from chat_server import ChatServer
from hypothesis import HealthCheck, settings
from samples import WordEncoder

import graphlabel as gl
from graphlabel.cli.main import main

with suppress(ModuleNotFoundError):  # `scripts/test-lowest` installs no Playwright.
    from browsing import browser, new_tab, page, result, url  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder_and_no_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    services = ["OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "AZURE", "OPENROUTER", "OLLAMA"]
    for name in [name for name in os.environ if name.partition("_")[0] in services]:
        monkeypatch.delenv(name)


@pytest.fixture
def label(tmp_path):
    """gl.label with a cache of its own, a quick encoder and, by default, no LLM."""
    return partial(gl.label, llm=None, encoder=WordEncoder(), cache_dir=tmp_path / "cache")


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running
        running.shutdown()


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process. Any exception but an exit fails the test."""

    def run(*arguments):
        cache = ["--cache-dir", "cache"] * (
            arguments[0] not in ("evaluate", "refit", "audit", "export")
        )
        monkeypatch.setattr(sys, "argv", ["graphlabel", *map(str, arguments), *cache])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code, out=out, err=err)

    return run
