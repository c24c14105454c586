"""How quickly the report and the review respond, in Chromium.

Usage: python benchmarks/page.py DATA_DIR WORK_DIR [RUN ...]

`titles` is arxiv_2023. `abstracts` and `large` are generated graphs of 34,000 and 245,000 nodes,
each of whose texts is a title of arxiv_2023 and an abstract of Cora. A time runs from the event to
the frame after the page is drawn. Filters and searches give their median and their slowest.
"""

import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from generate import NODES, generate
from playwright.sync_api import sync_playwright

import graphlabel as gl

SIZES = {"titles": None, "abstracts": 34_000, "large": 245_000}
QUERIES = ["a", "ne", "neural", "neural net", "of the", "graph learning model", "zebra crossing"]
SETTLING_MS = 15_000
"""A person takes about this long to begin, during which the search and the refit get ready."""

TIMED = """async ([selector, action, value, watched]) => {
  const target = document.querySelector(selector);
  const drawn = new Promise((resolve) =>
    new MutationObserver(resolve).observe(document.querySelector(watched), { childList: true }));
  const key = new KeyboardEvent("keydown", { key: value, bubbles: true });
  const started = performance.now();
  if (action === "click") target.click();
  else if (action === "key") target.dispatchEvent(key);
  else Object.assign(target, { value }).dispatchEvent(new Event("input"));
  await drawn;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - started;
}"""


def make_run(data, folder, size):
    nodes = pd.read_parquet(data / "arxiv_2023/nodes.parquet")
    if size is None:
        nodes["label"] = nodes["label"].where(nodes.index % 50 == 0, "")
        edges = pd.read_parquet(data / "arxiv_2023/edges.parquet")
        graph = gl.Graph.from_pandas(nodes, edges, text="title")
    else:
        generate(files := folder.with_suffix(".input"), size / NODES)
        rng, rows = np.random.default_rng(0), pd.read_parquet(files / "nodes.parquet")
        abstracts = pd.read_parquet(data / "cora/nodes.parquet")["abstract"]
        for column in (nodes["title"], abstracts):
            rows[column.name] = rng.choice(column.to_numpy(), len(rows))
        edges, features = pd.read_parquet(files / "edges.parquet"), np.load(files / "features.npy")
        graph = gl.Graph.from_pandas(rows, edges, features=features, text=["title", "abstract"])
    gl.label(graph, llm=None).save(folder)


def timed(page, selector, action, value=None, watched="#listing"):
    page.wait_for_timeout(100)
    return page.evaluate(TIMED, [selector, action, value, watched])


def spread(times):
    return f"{np.median(times):.0f}, {max(times):.0f}"


def browse(page, address, titles):
    started = time.perf_counter()
    page.goto(address)
    page.wait_for_selector("#count")
    row = {"open": 1000 * (time.perf_counter() - started)}
    page.wait_for_timeout(SETTLING_MS)
    controls = [
        ".entry",
        ".entry:nth-child(3)",
        ".bars :nth-child(6)",
        "#clear",
        ".bars :last-child",
    ]
    row["filter"] = spread([timed(page, x, "click") for x in [*controls, "#clear"]])
    row["search"] = spread([timed(page, "#search", "type", x) for x in [*QUERIES, *titles]])
    timed(page, "#clear", "click")
    row["sort"] = spread(
        [timed(page, f"th.{x}-cell button", "click") for x in ("class", "id", "text")]
    )
    row["open a record"] = timed(page, "#table tbody tr", "click")
    timed(page, "body", "key", "Escape")
    return row


def until_said(page, act, words):
    started = time.perf_counter()
    act()
    page.locator("#status", has_text=words).wait_for()
    return 1000 * (time.perf_counter() - started)


def accepting(page):
    return spread([timed(page, "body", "key", "a", "#status") for _ in range(9)])


def correct(page):
    row = {"accept": accepting(page)}
    row["refit"] = until_said(page, lambda: page.keyboard.press("r"), "Refitted")
    page.locator(".entry").nth(3).click()
    page.get_by_label("Select the rows of this page").click()
    page.get_by_role("button", name="Select all").click()
    page.get_by_role("button", name="Relabel").click()
    row["rows relabelled at once"] = page.inner_text("#dialog-title").split()[1]
    row["relabel them"] = until_said(page, page.locator("#option-0").click, "records are")
    row["accept, after that"] = accepting(page)
    return row


@contextmanager
def reviewing(folder):
    copy = folder.with_suffix(".copy")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder, copy)
    command = [sys.executable, "-m", "graphlabel", "review", copy, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(120_000)
        yield page


def main(data, work, *names):
    columns = {}
    with chromium() as page:
        for name in names or SIZES:
            if not (folder := Path(work, name).absolute()).exists():
                make_run(Path(data), folder, SIZES[name])
            run, report = gl.load(folder), folder / "report.html"
            run.save(folder)
            titles = [text.partition("\n")[0] for text in run.graph.texts[:3]]
            size = {"report, MB": f"{report.stat().st_size / 1e6:.1f}"}
            columns[name, "report"] = size | browse(page, report.as_uri(), titles)
            with reviewing(folder) as address:
                columns[name, "review"] = browse(page, address, titles) | correct(page)
    table = pd.DataFrame(columns).fillna("").map(lambda x: x if isinstance(x, str) else f"{x:.0f}")
    print("Milliseconds", table.to_string(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
