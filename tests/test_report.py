"""The page that a report and a review share, in a real Chromium: table, search, map and record."""

import re
import unicodedata
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import (
    MARKUP,
    expect_listed,
    fact,
    listed,
    open_record,
    report,
    row,
    serving,
    visit,
)
from playwright.sync_api import expect
from samples import CLASSES, graph_and_truth, tables

import graphlabel as gl

PIXELS = """() => {
  const { data } = map.getContext('2d').getImageData(0, 0, map.width, map.height);
  const found = new Set();
  for (let at = 0; at < data.length; at += 4) found.add(data.slice(at, at + 3).join());
  return [...found];
}"""


@pytest.fixture(params=["report", "review"])
def address(request):
    """Give a function that gives the address of `run`, as a report or as a review."""
    with ExitStack() as stack:
        yield lambda: report() if request.param == "report" else stack.enter_context(serving())


@pytest.fixture
def frame(label):
    """The table of a saved run that has doubtful labels of every class."""
    nodes, edges = tables(300, noise=0.7, homophily=0.5)
    nodes["label"] = nodes["label"][:30]
    nodes.loc[0, "label"] = "Cooking"
    return label(gl.Graph.from_pandas(nodes, edges)).save("run").to_frame()


def expect_count(page, count):
    expect(page.locator("#count")).to_have_text(re.compile(f"^{count:,} (of|record)"))


def by_confidence(frame):
    return frame.sort_values("confidence", kind="stable")["id"].tolist()


def picture(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate("map.toDataURL()")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_users_markup_stays_text_in_every_view(page, result, scheme):
    page.emulate_media(color_scheme=scheme)
    visit(page, report())
    expect(page.locator("#legend")).to_contain_text(MARKUP)
    picture(page)
    assert len(page.evaluate(PIXELS)) > 50
    page.keyboard.type("/N50 goal\n")
    expect(page.locator("#detail")).to_contain_text(f"goal {MARKUP}")
    expect(page.locator("#detail")).to_contain_text(
        f"Neighbours ({result.graph.adjacency[[50]].nnz})"
    )
    page.get_by_role("group", name="Supported by").get_by_role("button").first.click()
    expect(page.locator("#current")).to_have_text(result.frame["supported_by"][50].split(";")[0])
    page.get_by_role("link", name="Classes").click()
    expect(page.locator("#classes")).to_contain_text(MARKUP)


def test_the_filters_give_the_rows_of_labels_csv(page, frame, address):
    visit(page, address())
    expect_listed(page, by_confidence(frame)[:50])
    page.get_by_label("Class", exact=True).select_option("Cooking")
    page.get_by_label("Confidence below").fill("80")
    page.get_by_label("Source").select_option("inferred")
    doubtful = frame.query("label == 'Cooking' and confidence < 0.8")
    assert len(doubtful) > 3
    expect_count(page, len(doubtful))
    expect_listed(page, by_confidence(doubtful)[:50])
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Source").select_option("given")
    expect_listed(page, frame["id"][:30])


def test_the_notes_are_listed(page, result):
    visit(page, report())
    page.get_by_role("button", name="given label looks wrong").click()
    expect_listed(page, ["n0"])
    page.get_by_label("Note").select_option("any note")
    expect_listed(page, by_confidence(result.frame.dropna(subset="note")))


def test_each_column_sorts_and_the_pages_hold_every_record(page, frame, address):
    visit(page, address())
    texts = pd.Series(gl.load("run").graph.texts)
    for column, order in [
        ("Id", frame["id"]),
        ("Id", frame["id"][::-1]),
        ("Class", frame.sort_values("label", kind="stable")["id"]),
        ("Confidence", by_confidence(frame)),
    ]:
        page.get_by_role("button", name=column, exact=True).click()
        expect_listed(page, order[:50])
    for first in range(50, 300, 50):
        page.get_by_label("Next page").first.click()
        expect_listed(page, by_confidence(frame)[first : first + 50])
    expect(page.get_by_label("Next page").first).to_be_disabled()
    page.get_by_role("button", name="Text", exact=True).click()
    expect(page.locator("th.text-cell")).to_have_attribute("aria-sort", "ascending")
    openings = [texts[int(node[1:])][:25] for node in listed(page)]
    assert openings == sorted(texts.str[:25])[:50]


def test_a_click_on_a_class_a_bar_or_the_map_sets_the_filter(page, frame):
    visit(page, report())
    page.locator("#legend").get_by_role("button", name="Football").click()
    football = frame.query("label == 'Football'")
    expect_count(page, len(football))
    top = football.query("confidence >= 0.9")
    page.get_by_role("button", name=f"{len(top)} records from 90% to 100%").click()
    expect_count(page, len(top))
    page.get_by_role("button", name="Clear").click()
    expect_count(page, 300)

    box, picked = page.locator("#map").bounding_box(), set()
    for across in np.linspace(0.1, 0.9, 7):
        for down in (0.25, 0.5, 0.75):
            page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])
            picked.add(page.get_by_label("Class", exact=True).input_value())
    assert picked >= set(CLASSES)
    page.get_by_role("link", name="Classes").click()
    page.locator("#classes").get_by_role("button", name="Cooking", exact=True).click()
    expect_count(page, sum(frame["label"] == "Cooking"))


def test_a_record_and_a_filter_each_have_an_address(page, new_tab, frame, address):
    visit(page, start := address())
    page.locator("#legend").get_by_role("button", name="Cooking").click()
    cooking = by_confidence(frame.query("label == 'Cooking'"))
    row(page, cooking[2]).locator(".text-cell").click()
    expect(page.locator("#current")).to_have_text(cooking[2])
    again = new_tab(page.url)
    expect_listed(again, cooking[:50])
    expect(again.locator("#current")).to_have_text(cooking[2])
    page.go_back()
    page.go_back()
    expect_count(page, 300)
    visit(page, f"{start}#record=nobody&class=Law&page=x&sort=constructor&min=a&source=toString")
    expect(page.locator("#panel")).to_contain_text("No record here has the id nobody")
    expect(page.locator("#count")).to_have_text("No record matches.")


SEARCHED = {
    "mention": "Notes\nOn deep learning for graphs, and more",
    "scattered": "Graphs for the learning of deep things",
    "longer": "Deep Learning for Graphs: A Survey\nAn abstract",
    "title": "Deep learning for graphs\nAn abstract",
    "accents": "Über Gödel’s Straße in Łódź — a “naïve” ﬁnding",
    "chinese": "图神经网络的半监督学习",
    "arabic": "تَعَلُّم الآلة",
    "code": "Templates in C++",
}


def test_search_is_ranked_ignores_accents_and_finds_a_pasted_title(page, label, address):
    nodes = pd.concat([tables(30)[0], pd.DataFrame(SEARCHED.items(), columns=["id", "text"])])
    label(nodes).save("run")
    visit(page, address())
    for query, ids in [
        ("  DEEP LEARNING for Graphs. ", ["title", "longer", "mention", "scattered"]),
        ("Deep Learning for Graphs – A Survey", ["longer"]),
        ("uber godel's strasse lodz finding", ["accents"]),
        (unicodedata.normalize("NFD", "GÖDEL"), ["accents"]),
        ("半监督", ["chinese"]),
        ("تعلم", ["arabic"]),
        ("c++", ["code"]),
        ("title", ["title"]),
        ("N29", ["n29"]),
        ("(?!", []),
    ]:
        page.fill("#search", query)
        expect_listed(page, ids)
    page.fill("#search", "Deep Lerning for Graphs: A Survey")
    expect(page.locator("#listing")).to_contain_text("No record has every word")
    assert listed(page)[0] == "longer"
    page.fill("#search", "strasse naive")
    expect(page.locator("#table mark")).to_have_text(["Straße", "naïve"])


def test_a_report_and_a_review_find_the_same_in_any_script(new_tab, label):
    """The two fold text in different languages, so each is a reference for the other."""
    rng = np.random.default_rng(0)
    codes = [
        *range(0x21, 0x700),
        *range(0x900, 0x980),
        *range(0x1E00, 0x2200),
        *range(0x3040, 0x3100),
    ]
    letters = [chr(code) for code in codes if unicodedata.category(chr(code))[0] not in "CZ"]
    words = ["".join(rng.choice(letters, 6)) for _ in range(400)]
    nodes = tables(400)[0].assign(text=[f"star {word} oven" for word in words])
    texts = label(nodes).save("run").graph.texts
    with serving() as url:
        tabs = new_tab(report()), new_tab(url)
        for node in rng.choice(400, 25, replace=False):
            found = []
            for tab in tabs:
                tab.fill("#search", texts[node])
                expect(tab.locator("#table td.id-cell").first).to_have_text(f"n{node}")
                found.append(listed(tab))
            assert found[0] == found[1]


def test_a_large_report_stays_small_and_says_what_only_a_review_holds(page, label):
    rng, count = np.random.default_rng(0), 60_000
    nodes = pd.DataFrame({"text": [f"{i} " + "星<" * 100 + f" end{i}" for i in range(count)]})
    nodes["label"] = ["a", "b"] * 5 + [""] * (count - 10)
    edges = pd.DataFrame(rng.integers(count, size=(8 * count, 2)))
    graph = gl.Graph.from_pandas(nodes, edges, features=rng.normal(size=(count, 4)))
    label(graph, encoder=None, method="propagation").save("run")
    assert Path("run/report.html").stat().st_size < 10**7
    visit(page, report())
    expect(page.locator("#limits")).to_contain_text("40,000 of the run's 60,000 records")
    expect(page.locator("#limits")).to_contain_text(re.compile(r"only the first \d+ characters"))
    page.locator("#table tbody .text-cell").first.click()
    expect(page.locator("#detail")).to_contain_text("holds only the opening of this text")
    with serving() as url:
        visit(page, url)
        expect_count(page, count)
        page.keyboard.type("/end59999\n")
        expect(row(page, "59999").locator("mark").last).to_have_text("end59999")
        expect(page.locator("#detail mark")).to_be_in_viewport()
        expect(page.locator("#limits")).to_have_count(0)


def test_long_ids_do_not_swell_a_report(label):
    nodes = tables(3000)[0]
    label(nodes.assign(id=nodes["id"] + "<" * 900, label=nodes["label"][:9])).save("run")
    assert Path("run/report.html").stat().st_size < 10**7


def test_a_hubs_neighbours_can_all_be_listed(page, label, address):
    nodes = tables(150)[0].assign(label=lambda rows: rows["label"][:9])
    edges = pd.DataFrame({"source": "n0", "target": nodes["id"][1:130]})
    label(gl.Graph.from_pandas(nodes, edges)).save("run")
    visit(page, address() + "#record=n0")
    shown = page.get_by_role("group", name="Neighbours (129)").get_by_role("button")
    expect(shown).to_have_count(10)
    page.get_by_role("button", name="Show more").click()
    expect(shown).to_have_count(50)
    page.get_by_role("button", name="List in the table").click()
    expect_count(page, 129)


def test_the_map_zooms_and_marks_any_of_77_classes_and_any_found_record(page, label):
    rng, count = np.random.default_rng(0), 5_000
    nodes = pd.DataFrame({"text": [f"record {i}" for i in range(count)]})
    nodes["label"] = [f"intent_{i % 77}" if i < 231 else "" for i in range(count)]
    features = np.eye(77)[nodes.index % 77] + rng.normal(0, 0.1, (count, 77))
    label(gl.Graph.from_pandas(nodes, features=features), encoder=None).save("run")
    visit(page, report())
    expect(page.locator("#legend button")).to_have_count(77)
    whole = picture(page)
    page.get_by_label("Zoom in").click()
    zoomed = picture(page)
    page.press("#map", "ArrowLeft")
    assert len({whole, zoomed, picture(page)}) == 3
    page.get_by_label("Show the whole map").click()
    assert picture(page) == whole

    page.get_by_label("Find a class").fill("intent 76")
    entry = page.locator("#legend button")
    colour = entry.locator(".dot").evaluate("dot => getComputedStyle(dot).backgroundColor")
    entry.hover()
    assert picture(page) != whole
    page.mouse.move(0, 0)
    assert picture(page) == whole
    for _ in range(6):
        page.get_by_label("Zoom in").click()
    page.fill("#search", "record 4927")
    expect_listed(page, ["4927"])
    picture(page)
    assert ",".join(re.findall(r"\d+", colour)) in page.evaluate(PIXELS)


def test_labels_below_min_confidence_show_as_blank(page, label, address):
    graph = graph_and_truth(given=9, noise=0.8, homophily=0.4)[0]
    frame = label(graph, min_confidence=0.6).save("run").to_frame()
    blank = frame[frame["label"].isna()]
    assert 0 < len(blank) < 81
    visit(page, address())
    first = blank.sort_values("confidence", kind="stable").iloc[0]
    expect(row(page, first["id"]).locator(".class-cell .class")).to_have_text("blank")
    open_record(page, first["id"])
    expect(fact(page, "Label")).to_have_text("left blank")
    expect(fact(page, "Best guess")).to_contain_text(first["best_guess"])
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Source").select_option("inferred")
    expect_count(page, 81 - len(blank))
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Class", exact=True).select_option(first["best_guess"])
    page.get_by_role("button", name="were left blank").click()
    expect_count(page, sum(blank["best_guess"] == first["best_guess"]))
    page.get_by_role("link", name="Run").click()
    expect(fact(page, "Labels")).to_contain_text(f"{81 - len(blank)} inferred, {len(blank)} left")


def test_a_predictions_report_shows_its_supporters_and_neighbours_among_saved_nodes(
    page, label, address
):
    saved = label(graph_and_truth(given=9, noise=0)[0])
    nodes = pd.DataFrame({"id": ["x", "y"], "text": ["oven flour", "butter sauce"]})
    edges = pd.DataFrame({"source": "x", "target": ["n40", "y"]})
    made = saved.predict(gl.Graph.from_pandas(nodes, edges, saved_ids=saved.ids), cache_dir="cache")
    made.save("first")
    gl.load("first").refit({"y": "Football"}).save("run")
    visit(page, address() + "#record=x")
    supporters = made.frame["supported_by"][0].split("; ")
    expect(page.get_by_role("group", name="Supported by").locator(".mention")).to_have_text(
        [f"{saved.graph.texts[int(x[1:])]}{x} in the saved run: Cooking" for x in supporters]
    )
    expect(page.get_by_role("group", name="Neighbours (2)").locator(".mention")).to_have_text(
        ["butter sauce", f"{saved.graph.texts[40]}n40 in the saved run: Cooking"]
    )


def test_if_withheld_names_the_class_that_the_model_would_give(page, result):
    for node, name in [("n1", "Cooking"), ("n3", "Astronomy"), ("n0", "Astronomy")]:
        visit(page, f"{report()}#record={node}")
        expect(page.locator("#current")).to_have_text(node)
        expect(fact(page, "If withheld")).to_have_text(re.compile(rf"{name}(\d\d|100)%"))


def test_a_cached_rerun_says_that_none_of_its_cost_is_new(page, label, server):
    service = {"llm": "openai:gpt-4o-mini", "base_url": server.url, "budget": 5}
    for folder in ("first", "run"):
        label(graph_and_truth()[0], CLASSES, **service).save(folder)
    visit(page, report("first") + "#view=run")
    expect(fact(page, "Cost")).to_have_text(re.compile(r"^\$0\.\d+$"))
    visit(page, report() + "#view=run")
    expect(fact(page, "Cost")).to_contain_text("(none of it new)")
    expect(page.locator("#figures")).to_contain_text("5 LLM questions, all cached")


FIRST_LETTER_SHOWS = """(element) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
  range.setStart(walker.nextNode(), 0);
  range.setEnd(walker.currentNode, 1);
  const [letter, box] = [range.getBoundingClientRect(), element.getBoundingClientRect()];
  return Math.abs(letter.right - box.right) < 2 && letter.top < box.top + 10;
}"""


def test_arabic_starts_at_its_opening_and_a_percentage_stays_whole(page, label):
    nodes, edges = tables()
    names = dict(zip(CLASSES, ["علم الفلك", "الطبخ", "كرة القدم"], strict=True))
    nodes["text"] = "بداية النص " + "كلمة طويلة أخرى " * 20 + nodes["text"]
    nodes["label"] = nodes["label"].map(names)[:9]
    frame = label(gl.Graph.from_pandas(nodes, edges)).save("run").to_frame()
    visit(page, report() + "#record=n40")
    for part in ("#table td.text-cell div", "#detail .text", ".mention .line"):
        assert page.locator(part).first.evaluate(FIRST_LETTER_SHOWS)
    name, figure = (fact(page, "Label").locator(part) for part in ("bdi", ".figure"))
    expect(figure).to_have_text(f"{frame['confidence'][40]:.0%}")
    name, figure = name.bounding_box(), figure.bounding_box()
    assert name["x"] + name["width"] <= figure["x"]


SPLIT_WORDS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), split = [];
  while (walker.nextNode()) {
    for (const { 0: word, index } of walker.currentNode.data.matchAll(/[A-Za-z]{2,30}/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, index);
      range.setEnd(walker.currentNode, index + word.length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) split.push(word);
    }
  }
  return split;
}"""


def test_on_a_phone_names_break_between_words_and_an_opened_record_is_in_view(page, label, address):
    nodes, edges = tables()
    long = ["Reinforcement Learning", "Probabilistic_Methods_and_Approximate_Inference_Algorithms"]
    nodes["label"] = nodes["label"].replace(CLASSES[:2], long)[:9]
    label(gl.Graph.from_pandas(nodes, edges)).save("run")
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, address())
    for view, opener in [("Records", "#table .text-cell"), ("Classes", "#classes .mention")]:
        page.get_by_role("link", name=view).click()
        page.locator(opener).last.click()
        expect(page.locator("#panel.opened #current")).to_be_in_viewport()
        assert page.evaluate(SPLIT_WORDS) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.get_by_role("button", name="Close").click()
        expect(page.locator(opener).last).to_be_in_viewport()


def test_arrows_move_in_each_list_and_escape_returns(page, frame, address):
    visit(page, address())
    order, press = by_confidence(frame), page.keyboard.press
    for key in ("/", "ArrowDown"):
        press(key)
    expect(row(page, order[0])).to_be_focused()
    press("ArrowDown")
    expect(page.locator("#current")).to_have_text(order[1])
    press("Enter")
    expect(page.locator("#panel")).to_be_focused()
    press("Escape")
    expect(row(page, order[1])).to_be_focused()
    for key in ("End", "ArrowDown"):
        press(key)
    expect(row(page, order[50])).to_be_focused()
    expect(page.locator("#current")).to_have_text(order[50])
    press("Tab")
    expect(page.get_by_label("Previous page").last).to_be_focused()

    for items in (
        "#legend button",
        ".bars button",
        "#views a",
        "#detail .mention",
        "#classes tbody tr",
    ):
        if "classes" in items:
            page.get_by_role("link", name="Classes").click()
        page.locator(items).first.focus()
        press("ArrowDown")
        expect(page.locator(items).nth(1)).to_be_focused()


def test_each_level_of_a_path_has_its_confidence_and_a_parent_lists_its_classes(page, label):
    nodes = tables()[0]
    nodes["label"] = nodes["label"].map(
        {x: f"{'Fun' if x > 'B' else 'Work'} > {x}" for x in CLASSES}
    )[:30]
    frame = label(nodes).save("run").to_frame()
    visit(page, report() + "#record=n50&class=Fun")
    levels = zip(["Fun", frame["label"][50]], frame["confidences"][50].split(" > "), strict=True)
    expect(fact(page, "Label")).to_have_text("".join(f"{x}{float(y):.0%}" for x, y in levels))
    expect_count(page, frame["label"].str.startswith("Fun").sum())


def test_a_record_with_several_labels_is_listed_under_each(page, label):
    nodes = tables(noise=0)[0]
    nodes["label"] = nodes["label"].replace(CLASSES[1:], ["Cooking; Fun", "Football; Fun"])[:45]
    frame = label(nodes, multi_label=True).save("run").to_frame()
    visit(page, report() + "#class=Fun&record=n1")
    expect_count(page, frame["label"].str.contains("Fun").sum())
    expect(fact(page, "If withheld").locator("bdi")).to_have_count(2)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_run_is_shown(page, address, release):
    result = gl.load(Path(__file__).parent / "released" / release / "run").save("run")
    visit(page, address())
    open_record(page, "n20")
    expect(fact(page, "Label")).to_contain_text(result.frame["label"][20])
