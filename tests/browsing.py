"""A real Chromium, a real review server, and the few ways in which tests read the page."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from samples import WordLLM, tables

import graphlabel as gl
from graphlabel.report.server import ReviewServer
from graphlabel.review.service import ReviewService

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
MARKUP = "</script><img src=x onerror=alert(1)><!-- $data"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def new_tab(browser):
    """Opens tabs that fail the test on any error, alert, injected element or outside request."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 900}), []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def open_tab(address=None):
        tab = context.new_page()
        tab.on("console", on_console)
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        ours = re.compile("file:.*html$|http://127.0.0.1:")
        tab.on("request", lambda request: ours.match(request.url) or faults.append(request))
        return visit(tab, address) if address else tab

    yield open_tab
    assert (faults, sum(tab.locator("img").count() for tab in context.pages)) == ([], 0)
    context.close()


@pytest.fixture
def page(new_tab):
    return new_tab()


@pytest.fixture
def result(label):
    """A saved run with markup in a class and a text, in which n0's given label is wrong."""
    nodes, edges = tables(noise=0)
    nodes["label"] = nodes["label"].replace("Football", MARKUP)[:45]
    nodes.loc[0, "label"], nodes.loc[50, "text"] = "Cooking", f"goal {MARKUP}"
    llm = WordLLM(lambda prompt: "Cooking")
    return label(gl.Graph.from_pandas(nodes, edges), llm=llm, budget=6).save("run")


@contextmanager
def reviewing(*arguments):
    """Run `graphlabel review run`, and give its `url` and its `process`."""
    command = [sys.executable, "-m", "graphlabel", "review", "run", "--no-browser", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            yield SimpleNamespace(url=url, process=process)
        finally:
            was_running = process.poll() is None
            process.terminate()
        assert process.wait(30) == 0 or not was_running


@contextmanager
def serving():
    """Serve the review of `run` from a thread, which starts far sooner than a process."""

    with ReviewServer(ReviewService(Path("run").absolute()), 0) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


@pytest.fixture
def url(result):
    with serving() as address:
        yield address


def report(folder="run"):
    return Path(folder, "report.html").absolute().as_uri()


def visit(page, address):
    page.goto(address)
    page.wait_for_selector("#count", state="attached")
    return page


def listed(page):
    """Give the ids on the table's page."""
    return page.locator("#table td.id-cell").all_inner_texts()


def expect_listed(page, ids):
    expect(page.locator("#table td.id-cell")).to_have_text(list(ids))


def row(page, node):
    return page.locator("#table tbody tr", has=page.get_by_role("link", name=node, exact=True))


def fact(page, term):
    """Find the value of a term in the record's evidence, or in the Run view."""
    return page.locator(f"dt:text-is('{term}') + dd")


def said(page, words):
    expect(page.locator("#status")).to_contain_text(words)


def open_record(page, node):
    page.fill("#search", node)
    page.press("#search", "Enter")
    expect(page.locator("#panel")).to_be_focused()
    expect(page.locator("#current")).to_have_text(node)


def class_action(page, name):
    """Click a button of the class table, such as `Rename Cooking`."""
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("button", name=name, exact=True).click()


def corrections():
    """Give each active correction of a node, as its id and its class."""
    return [(x.node, x.to.name) for x in gl.load("run").log.active if hasattr(x, "node")]


def class_names():
    return [item.name for item in gl.load("run").classes]
