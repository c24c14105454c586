"""The report and the review, in a real Chromium."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from samples import WordLLM, tables

import graphlabel as gl

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
MARKUP = "</script><img src=x onerror=alert(1)><!-- $data"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Fails the test on any console error, dialog, injected element or outside request."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request", lambda r: re.match("file:.*html$|http://127.0.0.1:", r.url) or faults.append(r)
    )
    yield page
    assert (faults, page.locator("img").count()) == ([], 0)
    page.close()


@pytest.fixture
def result(label):
    nodes, edges = tables(noise=0)
    nodes["label"] = nodes["label"].replace("Football", MARKUP)[:45]
    nodes.loc[0, "label"], nodes.loc[50, "text"] = "Cooking", f"goal {MARKUP}"
    llm = WordLLM(lambda prompt: "Cooking")
    return label(gl.Graph.from_pandas(nodes, edges), llm=llm, budget=6).save("run")


@contextmanager
def reviewing():
    command = [sys.executable, "-m", "graphlabel", "review", "run", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield re.search(r"http\S+", process.stdout.readline())[0]
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0


@pytest.fixture
def url(result):
    with reviewing() as address:
        yield address


def decisions():
    return list(gl.load("run").log.active)


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_report_shows_the_run_and_is_searched_by_keyboard(page, result, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(Path("run/report.html").absolute().as_uri())
    expect(section(page, "Classes")).to_contain_text(MARKUP)
    expect(section(page, "Given labels that look wrong")).to_contain_text(result.graph.texts[0])
    overruled = sum(result.to_frame()["note"] == "overrules the LLM")
    expect(section(page, "Where the LLM and the graph disagree").locator("button")).to_have_count(
        overruled
    )
    assert (
        page.evaluate("new Set(map.getContext('2d').getImageData(0, 0, 999, 420).data).size") > 50
    )
    page.keyboard.type("/N50 goal")
    page.keyboard.press("Enter")
    expect(page.locator("#detail")).to_contain_text(f"goal {MARKUP}")
    expect(page.locator("#detail")).to_contain_text(
        f"Neighbours ({result.graph.adjacency[[50]].nnz})"
    )
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_have_text(
        result.to_frame()["supported_by"][50].split(";")[0]
    )


def test_a_large_graphs_report_stays_small(page, label):
    rng, count = np.random.default_rng(0), 80_000
    nodes = pd.DataFrame({"text": [f"{i} " + "星<" * 200 for i in range(count)]})
    nodes["label"] = ["a", "b"] * 5 + [""] * (count - 10)
    edges = pd.DataFrame(rng.integers(count, size=(8 * count, 2)))
    graph = gl.Graph.from_pandas(nodes, edges, features=rng.normal(size=(count, 4)))
    label(graph, encoder=None).save("run")
    assert Path("run/report.html").stat().st_size < 10**7
    page.goto(Path("run/report.html").absolute().as_uri())
    expect(section(page, "Map")).to_contain_text("A random 4,000 nodes")


def test_one_key_decides_and_each_decision_is_on_disk_and_can_be_undone(page, url):
    page.goto(url)
    expect(page.locator("#current")).to_have_text("n0")
    page.keyboard.press("2")
    expect(page.locator("#status")).to_contain_text("Saved: n0 is")
    page.keyboard.press("u")
    expect(page.locator("#current")).to_have_text("n0")
    assert decisions() == []
    page.keyboard.press("o")
    page.keyboard.type("astronomy\n")
    expect(page.locator("#current")).not_to_have_text("n0")
    page.keyboard.type("saa")
    expect(page.locator("#desk")).to_contain_text("3 saved")
    assert len({decision.node for decision in decisions()}) == 3
    page.get_by_role("button", name="Refit").click()
    expect(page.locator("#status")).to_contain_text("labels changed")
    assert pd.read_csv("run/labels.csv")["label"][0] == "Astronomy"


def test_several_labels_are_ticked_by_key_and_saved_together(page, label):
    nodes = tables(noise=0)[0]
    nodes["label"] = nodes["label"].replace("Cooking", "Cooking; Food")[:45]
    before = label(nodes, multi_label=True).save("run").to_frame().set_index("id")["label"]
    with reviewing() as address:
        page.goto(address)
        expect(section(page, "Classes")).to_contain_text("chosen from")
        node, chosen = (
            page.inner_text("#current"),
            page.locator("#desk .row [aria-pressed=true]:has(kbd)"),
        )
        count = len(before[node].split("; "))
        expect(chosen).to_have_count(count)
        page.keyboard.press(str(count + 1))
        expect(chosen).to_have_count(count + 1)
        page.keyboard.type("ar")
        expect(page.locator("#status")).to_contain_text("changed")
    after = gl.load("run").to_frame().set_index("id").loc[node]
    assert set(after["label"].split("; ")) > set(before[node].split("; "))
    assert after["source"] == "given"


def test_the_report_gives_each_level_of_a_path_its_confidence(page, label):
    nodes = tables()[0]
    nodes["label"] = ("All > " + nodes["label"])[:30]
    row = label(nodes).save("run").to_frame().loc[50]
    page.goto(Path("run/report.html").absolute().as_uri())
    page.keyboard.type("/n50")
    page.keyboard.press("Enter")
    expect(page.locator("#detail")).to_contain_text(
        f"All, 100%{row['label']}, {row['confidence']:.0%}"
    )


def test_a_parent_is_renamed_with_its_classes_and_is_not_dismissed_before_them(page, label):
    nodes = tables()[0]
    nodes["label"] = ("All > " + nodes["label"])[:30]
    before = label(nodes).save("run").to_frame()["label"]
    with reviewing() as address:
        page.goto(address)
        page.get_by_role("button", name="Dismiss All", exact=True).click()
        expect(page.locator("#status")).to_contain_text("dismiss those first")
        page.get_by_role("button", name="Rename All", exact=True).click()
        page.keyboard.type("Topics\n")
        expect(page.locator("#status")).to_contain_text("Saved")
    assert gl.load("run").to_frame()["label"].tolist() == [f"Topics{x[3:]}" for x in before]


def test_classes_are_renamed_merged_and_dismissed_and_brought_back(page, url):
    original = Path("run/labels.csv").read_bytes()
    page.goto(url)
    for tool, typed, left in [
        ("Rename Cooking", "Astronomy\n", None),
        ("Rename Cooking", "<img src=y>\n", {"Astronomy", "<img src=y>", MARKUP}),
        ("Merge Astronomy", "<img src=y>\n", {"<img src=y>", MARKUP}),
        ("Undo", "", {"Astronomy", "<img src=y>", MARKUP}),
        ("Dismiss Astronomy", "", {"<img src=y>", MARKUP}),
    ]:
        with page.expect_response(re.compile("rename|merge|undo|dismiss")):
            page.get_by_role("button", name=tool).click()
            page.keyboard.type(typed)
        expect(page.locator("#status")).to_contain_text("Saved" if left else "is a class already")
        assert not left or set(pd.read_csv("run/labels.csv")["label"]) == left
    page.keyboard.type("uu")
    expect(page.locator("#desk")).to_contain_text("0 saved")
    assert Path("run/labels.csv").read_bytes() == original


def test_the_audit_reports_on_the_checked_sample(page, url, cli):
    page.goto(url)
    page.get_by_role("button", name="Audit").click()
    page.keyboard.type("a" * 9 + "2")
    expect(page.locator("#audit")).to_contain_text(
        "Accuracy 90%, with a 95% interval of 55% to 100%"
    )
    assert "55.5% to 99.7%" in cli("audit", "run").out


def test_a_later_run_is_not_overwritten_by_an_open_review(page, url, result, label):
    page.goto(url)
    label(gl.Graph.from_pandas(tables(30)[0][["text"]]), ["Astronomy", "Law"]).save("run")
    page.keyboard.press("a")
    expect(page.locator("#status")).to_contain_text("changed on disk")
    expect(section(page, "Classes")).to_contain_text("Law")


def test_other_sites_can_neither_read_nor_change_it(url):
    address, body = urlsplit(url), json.dumps({"node": "n1", "label": "Cooking"})

    def status(method, path, **headers):
        connection = HTTPConnection(address.netloc)
        connection.request(
            method, path, body * (method == "POST"), {"Content-Type": "application/json"} | headers
        )
        response = connection.getresponse()
        assert not any(name.lower().startswith("access-control") for name in response.headers)
        return response.status

    page, act = address.path, address.path + "decide"
    assert status("GET", "/") == status("GET", page, Host="example.com") == 403
    assert (
        status("POST", "/guess/decide") == status("POST", act, Origin="http://example.com") == 403
    )
    assert status("POST", act, **{"Content-Type": "text/plain"}) == status("GET", act) == 403
    assert status("OPTIONS", act) == 501
    assert not Path("run/corrections.json").exists()
    assert status("GET", page) == status("POST", act) == 200
