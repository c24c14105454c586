"""Making corrections in the review, in a real Chromium."""

import json
import re
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from browsing import (
    MARKUP,
    class_action,
    class_names,
    corrections,
    expect_listed,
    fact,
    listed,
    open_record,
    reviewing,
    row,
    said,
    serving,
    visit,
)
from playwright.sync_api import expect
from samples import CLASSES, graph_and_truth, tables

import graphlabel as gl


def current(page):
    return page.inner_text("#current")


def decide(page, key):
    """Press a key that decides the panel's record, wait until it is saved, and give its id."""
    node = current(page)
    page.keyboard.press(key)
    said(page, f"Saved: {node} is")
    return node


def pick(page, node, typed):
    open_record(page, node)
    page.keyboard.type(f"o{typed}\n")


def intercept(page, url):
    """Open the page, and give a mapping to fill: from an action to what takes its requests."""
    takers = {}

    def take(route):
        action = (route.request.post_data_json or {}).get("action")
        takers.get(action, lambda route: route.continue_())(route)

    page.route("**/*", take)
    visit(page, url)
    return takers


def let_through(page, held):
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()


def test_one_key_decides_and_each_decision_is_on_disk_and_can_be_undone(page, url):
    visit(page, url)
    assert decide(page, "2") == "n0"
    page.keyboard.press("u")
    said(page, "Undone: n0 is Astronomy")
    assert (current(page), corrections()) == ("n0", [])
    page.keyboard.type("oastronomy\n")
    said(page, "Saved: n0 is Astronomy")
    decided = ["n0", decide(page, "a"), decide(page, "a")]
    assert [node for node, _ in corrections()] == decided
    page.get_by_role("button", name="Refit (3)").click()
    said(page, "Refitted")
    assert pd.read_csv("run/labels.csv")["label"][0] == "Astronomy"


@pytest.mark.parametrize(("keys", "name"), [("ocook\n", "Cooking"), ("a", "Astronomy")])
def test_keys_change_the_opened_record_and_not_the_queues(page, url, keys, name):
    visit(page, url)
    page.keyboard.type("/n60\n")
    expect(page.locator("#panel")).to_be_focused()
    page.keyboard.type(keys)
    said(page, f"Saved: n60 is {name}")
    assert corrections() == [("n60", name)]
    expect(row(page, "n60")).to_contain_text(f"{name}corrected")
    page.keyboard.press("Escape")
    expect(page.locator("#current")).to_have_text("n0")


@pytest.mark.parametrize("action", ["refit", "relabel"])
def test_a_key_that_is_pressed_while_the_page_is_busy_labels_nothing(page, url, action):
    takers, held = intercept(page, url), []
    seen, shown = [decide(page, "a")], current(page)
    takers[action] = lambda route: held.append(route)
    page.keyboard.press("r" if action == "refit" else "a")
    page.keyboard.type("a2s")
    said(page, "ignored")
    let_through(page, held)
    said(page, "Refitted" if action == "refit" else f"Saved: {shown}")
    assert [node for node, _ in corrections()] == seen + [shown] * (action == "relabel")
    assert (current(page) == shown) == (action == "refit")


def test_what_is_typed_for_the_picker_of_a_busy_page_is_not_taken_for_keys(page, url):
    held = []
    intercept(page, url)["relabel"] = lambda route: held.append(route)
    page.keyboard.type("aoastronomy\n")
    expect(page.get_by_role("alert")).to_contain_text("No record is on screen yet")
    let_through(page, held)
    expect(page.locator("dialog .about b")).to_have_text(re.compile(r"n[1-9]"))
    assert corrections() == [("n0", "Cooking")]


def test_a_double_click_accepts_one_record(page, url):
    visit(page, url)
    page.get_by_role("button", name="Accept").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        said(page, "Saved: n0")
        page.get_by_role("button", name="Accept").hover()
    page.keyboard.press("s")
    said(page, "Skipped")
    assert corrections() == [("n0", "Cooking")]


def test_a_key_does_not_label_a_record_that_is_scrolled_out_of_view(page, url):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, url).evaluate("scrollTo(0, choices.getBoundingClientRect().top)")
    page.keyboard.press("a")
    said(page, "out of view")
    expect(page.locator("#current")).to_be_in_viewport()
    assert corrections() == []


@pytest.mark.parametrize("by", ["Tab", "its box"])
def test_a_row_that_takes_the_focus_is_the_record_that_keys_act_on(page, url, by):
    first = listed(visit(page, url))[0]
    if by == "Tab":
        page.get_by_role("button", name="Note", exact=True).press("Tab")
    else:
        row(page, first).get_by_role("checkbox").click()
    expect(page.locator("#current")).to_have_text(first)
    assert [decide(page, "2")] == [node for node, _ in corrections()]


@pytest.mark.parametrize("view", ["records", "classes"])
def test_tab_passes_every_control_and_enter_and_space_press_them(page, url, view):
    decide(visit(page, f"{url}#view={view}"), "a")
    undo = page.get_by_role("button", name="Undo")
    page.locator("#views a").first.focus()
    for _ in range(45):
        if undo.evaluate("button => button === document.activeElement"):
            break
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    said(page, "Undone")
    page.get_by_role("button", name="Accept").press(" ")
    said(page, "Saved")


def test_a_double_click_in_the_picker_does_not_reach_the_map(page, url):
    visit(page, url).keyboard.press("o")
    page.locator("#option-1").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("dialog")).to_have_count(0)
    assert page.url == url


def test_a_tab_keeps_its_skips_and_its_audit_when_it_comes_back(page, url):
    visit(page, url).keyboard.press("s")
    said(page, "Skipped n0")
    page.get_by_role("button", name="Audit").click()
    expect(page.locator("#audit")).to_be_visible()
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#audit")).to_be_visible()
    page.keyboard.press("u")
    said(page, "n0 is no longer skipped")


def test_the_filter_follows_its_class_through_a_rename_and_its_undo(page, url):
    class_action(visit(page, url + "#class=Cooking"), "Rename Cooking")
    page.keyboard.type("Food\n")
    expect(page).to_have_url(re.compile("class=Food"))
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("u")
    expect(page).to_have_url(re.compile("class=Cooking"))


def test_a_description_that_another_tab_has_changed_is_shown_first(new_tab, label):
    features = tables()[0].index.to_numpy()[:, None] % [3, 5, 7]
    label(gl.Graph.from_pandas(tables()[0], features=features), encoder=None).save("run")
    with serving() as url:
        tabs = new_tab(url), new_tab(url)
        for tab, text in zip(tabs, ("Meals", "Food"), strict=True):
            class_action(tab, "Describe Cooking")
            tab.keyboard.type(text)
            tab.keyboard.press("Control+Enter")
            said(tabs[0], "Saved")
        expect(tabs[1].get_by_role("alert")).to_contain_text("changed the description to “Meals”")
    assert gl.load("run").refit().classes[1].description == "Meals"


def test_a_class_that_another_tab_has_merged_is_not_dismissed(new_tab, label):
    label(graph_and_truth(given=9)[0], [*CLASSES, "Law"]).save("run")
    with serving() as url:
        first, second = new_tab(url), new_tab(url)
        class_action(second, "Dismiss Cooking")
        class_action(first, "Merge Cooking")
        first.keyboard.type("football\n")
        said(first, "Saved: Cooking is merged into Football")
        second.get_by_role("button", name="Dismiss", exact=True).click()
        said(second, "nothing was done")
        expect(second.locator("dialog")).to_have_count(0)
        expect(second.locator("#classes")).not_to_contain_text("Cooking")
    assert class_names() == ["Astronomy", "Football", "Law"]


def test_each_tab_undoes_its_own_correction_and_asks_before_anothers(new_tab, url):
    first, second = new_tab(url), new_tab(url)
    for tab, node in ((first, "n60"), (second, "n63")):
        pick(tab, node, "cooking")
        said(tab, f"Saved: {node}")
    first.reload()
    expect(first.locator("#current")).to_have_text("n60")
    first.keyboard.press("u")
    said(first, "Undone: n60 is Cooking")
    first.keyboard.press("u")
    expect(first.locator("dialog")).to_contain_text("another tab's: n63 is Cooking")
    first.keyboard.press("Enter")
    expect(first.locator("dialog")).to_have_count(0)
    assert corrections() == [("n63", "Cooking")]


@pytest.mark.parametrize("servers", [1, 2])
def test_two_tabs_on_one_record_show_a_conflict(new_tab, url, servers):
    with serving() as another:
        first, second = new_tab(url), new_tab([url, another][servers - 1])
        decide(first, "2")
        second.keyboard.press("a")
        said(second, "Conflict: another tab has made n0 Astronomy")
        expect(fact(second, "Label")).to_have_text("Astronomyyour correction")
        assert corrections() == [("n0", "Astronomy")]
        decide(second, "2")
        assert corrections()[-1] == ("n0", "Cooking")


def test_undo_after_a_skip_undoes_the_skip(page, url):
    visit(page, url)
    decide(page, "a")
    skipped = current(page)
    page.keyboard.press("s")
    said(page, f"Skipped {skipped}")
    assert current(page) != skipped
    page.keyboard.press("u")
    said(page, f"Undone: {skipped} is no longer skipped")
    assert (current(page), corrections()) == (skipped, [("n0", "Cooking")])


def test_the_picker_completes_a_name_and_asks_before_it_adds_a_class(page, url):
    visit(page, url)
    pick(page, "n60", "coo")
    said(page, "Saved: n60 is Cooking")
    pick(page, "n63", "Cookery")
    expect(page.locator("dialog")).to_contain_text("No class has that name")
    assert corrections() == [("n60", "Cooking")]
    page.keyboard.press("Enter")
    said(page, "Saved: n63 is Cookery")
    expect(page.locator("#legend")).to_contain_text("Cookery1")


@pytest.mark.parametrize("by", ["arrows", "mouse"])
def test_the_picker_is_driven_by(page, url, by):
    visit(page, url).get_by_role("button", name="Other").click()
    options = page.locator("dialog").get_by_role("option")
    expect(options).to_have_text(["Cooking", "Astronomy", MARKUP])
    if by == "mouse":
        options.nth(1).dblclick(delay=30)
    else:
        for key in ("Enter", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
            page.keyboard.press(key)
    said(page, "Saved: n0 is Astronomy")
    expect(page.locator("dialog")).to_have_count(0)
    assert corrections() == [("n0", "Astronomy")]


def test_a_merge_keeps_the_spelling_and_a_former_name_means_the_class_it_went_to(page, url):
    class_action(visit(page, url), "Merge Cooking")
    page.keyboard.type("astronomy\n")
    said(page, "Saved: Cooking is merged into Astronomy.")
    assert set(class_names()) == {"Astronomy", MARKUP}
    page.get_by_role("link", name="Records").click()
    pick(page, "n50", "cooking")
    said(page, "Saved: n50 is Astronomy.")
    assert corrections() == [("n50", "Astronomy")]


def test_a_bad_rename_is_told_in_view_and_a_dismissal_says_what_goes(page, url, result):
    original = Path("run/labels.csv").read_bytes()
    pick(visit(page, url), "n60", "cooking")
    said(page, "Saved")
    class_action(page, "Rename Cooking")
    page.keyboard.type("astronomy\n")
    expect(page.get_by_role("alert")).to_contain_text("is a class already")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.get_by_label("New name").fill("<img src=y>")
    page.keyboard.press("Enter")
    said(page, "Saved: Cooking is renamed <img src=y>")

    class_action(page, "Dismiss <img src=y>")
    cooking = result.class_table().set_index("name").loc["Cooking"]
    expect(page.locator("dialog li")).to_have_text(
        [
            f"Its {cooking['nodes'] + 1} records will go to the other classes.",
            f"{cooking['given']} given labels will be dropped.",
            "1 correction of yours to this class will be dropped.",
        ]
    )
    assert "<img src=y>" in class_names()
    page.get_by_role("button", name="Dismiss", exact=True).click()
    said(page, "is dismissed")
    assert set(pd.read_csv("run/labels.csv")["label"]) == {"Astronomy", MARKUP}
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.type("uuu")
    said(page, "Undone: n60")
    assert Path("run/labels.csv").read_bytes() == original


def test_an_audit_goes_on_after_a_rename(page, url, cli, result):
    visit(page, url).get_by_role("button", name="Audit").click()
    expect(page.locator("#audit")).to_be_visible()
    checked = [decide(page, "a") for _ in range(6)]
    class_action(page, "Rename Cooking")
    page.keyboard.type("Food\n")
    said(page, "renamed Food")
    expect(page.locator("dialog")).to_have_count(0)
    checked += [decide(page, key) for key in "aaa2"]
    assert checked == result.audit_sample(10)
    expect(page.locator("#audit")).to_contain_text("90%, with a 95% interval of 55% to 100%")
    assert "55.5% to 99.7%" in cli("audit", "run").out
    assert gl.load("run").frame["label"].equals(result.frame["label"].replace("Cooking", "Food"))


def test_a_killed_server_and_an_old_tab_get_true_messages(page, new_tab, result):
    def kill_before_the_reply(route):
        route.fetch()
        first.process.kill()
        first.process.wait()
        route.abort()

    with reviewing() as first:
        old = new_tab(first.url)
        intercept(page, first.url)["relabel"] = kill_before_the_reply
        page.keyboard.press("2")
        said(page, "may or may not have been saved")
        said(page, "Run graphlabel review run again")
    with reviewing("--port", str(urlsplit(first.url).port)) as second:
        old.keyboard.press("a")
        said(old, "Nothing was done. This address is not that of the review that is running")
        expect(old.get_by_role("button", name="Refit", exact=True)).to_be_visible()
        fresh = new_tab(second.url)
        said(fresh, "The last correction that was saved: n0 is Astronomy")
        expect(fresh.get_by_role("button", name="Refit (1)")).to_be_visible()
        fresh.keyboard.press("u")
        said(fresh, "Undone: n0 is Astronomy")
    assert corrections() == []


def test_many_rows_are_relabelled_and_undone_at_once(page, url, result):
    visit(page, url + "#sort=id")
    row(page, "n3").get_by_role("checkbox").click()
    row(page, "n5").get_by_role("checkbox").click(modifiers=["Shift"])
    row(page, "n9").press(" ")
    expect(page.locator(".selection")).to_contain_text("4 selected")
    page.keyboard.type("lcook\n")
    said(page, "Saved: 4 records are Cooking")
    assert sorted(corrections()) == [(f"n{node}", "Cooking") for node in (3, 4, 5, 9)]

    row(page, "n7").get_by_role("checkbox").click()
    page.get_by_label("Confidence from").fill("1")
    expect(page.locator(".selection")).to_have_count(0)
    page.get_by_label("Select the rows of this page").click()
    page.get_by_role("button", name="Select all 90").click()
    page.get_by_role("button", name="Relabel").click()
    page.locator("dialog").get_by_role("option", name="Astronomy").click()
    said(page, "Saved: 90 records are Astronomy")
    page.get_by_role("button", name="Undo").click()
    said(page, "Undone: 90 records are Astronomy")
    assert len(corrections()) == 4


def test_corrected_rows_stay_in_the_list_until_it_is_updated(page, url):
    before = listed(visit(page, url + "#class=Astronomy&sort=id"))
    row(page, before[1]).locator(".text-cell").click()
    expect(page.locator("#current")).to_have_text(before[1])
    decide(page, "2")
    expect_listed(page, before)
    page.get_by_role("button", name="update it").click()
    expect_listed(page, [before[0], *before[2:]])


def test_a_refit_says_what_changed_and_lists_it(page, label):
    before = label(graph_and_truth(given=3, noise=0.7, homophily=0.4)[0]).save("run").frame
    with serving() as url:
        visit(page, url + "#sort=id")
        for key in "223":
            decide(page, key)
        page.keyboard.press("r")
        said(page, "Refitted")
        changed = before[before["label"] != gl.load("run").frame["label"]]
        said(page, f"{len(changed)} labels changed, 3 of them by your own corrections")
        page.get_by_role("button", name="List them").click()
        expect_listed(page, changed["id"][:50])
        expect(row(page, changed["id"].iloc[0])).to_contain_text(f"was {changed['label'].iloc[0]}")


def test_with_the_default_encoder_and_llm_a_description_is_edited_and_learned_from(page, cli):
    nodes = tables(30, noise=0)[0]
    nodes[["id", "text"]].to_csv("nodes.csv", index=False)
    assert (
        cli("label", "nodes.csv", "--classes", "Astronomy,Cooking,Other", "--budget", 3).status == 0
    )
    before = gl.load("run")
    assert (before.usage.llm_calls, before.record.small_llm) == (3, True)
    with serving() as url:
        class_action(visit(page, url), "Describe Other")
        page.keyboard.type("football: goals, strikers, referees and stadiums")
        page.get_by_role("button", name="Save", exact=True).click()
        said(page, "Saved: Other has a new description")
        expect(page.locator("#classes")).to_contain_text("goals, strikers")
        page.get_by_role("button", name="Refit (1)").click()
        said(page, "Refitted")
    after, football = gl.load("run"), (nodes["label"] == "Football").to_numpy()
    assert "goals, strikers" in Path("run/classes.csv").read_text()
    assert after.probabilities[football, 2].mean() > before.probabilities[football, 2].mean()


def test_a_description_that_cannot_be_used_is_not_lost(page, url):
    class_action(visit(page, url), "Describe Cooking")
    page.get_by_label("Description").fill("Meals")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("your own")
    expect(page.get_by_label("Description")).to_have_value("Meals")


def test_several_labels_are_ticked_by_key_or_in_the_picker(page, label):
    nodes = tables(noise=0)[0]
    nodes["label"] = nodes["label"].replace("Cooking", "Cooking; Food")[:45]
    label(nodes, multi_label=True).save("run")
    with serving() as url:
        open_record(visit(page, url), "n61")
        expect(page.locator("#choices [aria-pressed=true]")).to_have_count(2)
        page.keyboard.type("3a")
        said(page, "Saved: n61")
        pick(page, "n60", "foot\n")
        said(page, "Saved: n60 is Astronomy; Football")
        expect(page.locator("dialog")).to_have_count(0)
        page.keyboard.press("r")
        said(page, "Refitted")
    labels = gl.load("run").frame["label"].str.split("; ")
    assert set(labels[61]) > {"Cooking", "Food"}
    assert set(labels[60]) == {"Astronomy", "Football"}


def test_a_parent_is_renamed_with_its_classes_and_is_not_dismissed_before_them(page, label):
    nodes = tables()[0]
    nodes["label"] = ("All > " + nodes["label"])[:30]
    before = label(nodes).save("run").to_frame()["label"]
    with serving() as url:
        class_action(visit(page, url), "Dismiss All")
        page.get_by_role("button", name="Dismiss", exact=True).click()
        expect(page.get_by_role("alert")).to_contain_text("dismiss those first")
        page.keyboard.press("Escape")
        visit(page, url + "#class=All&record=n40")
        expect(page.locator("#current")).to_have_text("n40")
        page.keyboard.type("oAll > Law\n\n")
        said(page, "Saved: n40 is All > Law")
        expect(page.locator("#legend").locator("[aria-pressed=true]")).to_contain_text("90")
        expect(page.locator("dialog")).to_have_count(0)
        class_action(page, "Rename All")
        page.keyboard.type("Topics\n")
        said(page, "renamed Topics")
    assert gl.load("run").to_frame()["label"].tolist() == [f"Topics{x[3:]}" for x in before]


def test_a_later_run_is_not_overwritten_by_an_open_review(page, url, label):
    visit(page, url)
    label(gl.Graph.from_pandas(tables(30)[0][["text"]]), ["Astronomy", "Law"]).save("run")
    page.keyboard.press("a")
    said(page, "changed on disk")
    expect(page.locator("#legend")).to_contain_text("Law")
    assert corrections() == []


def test_other_sites_can_neither_read_nor_change_it(url):
    address = urlsplit(url)
    change = {"action": "relabel", "version": 1, "nodes": [1], "label": "Cooking"}

    def status(method, path=address.path, body=change, **headers):
        connection = HTTPConnection(address.netloc)
        sent = json.dumps(body) * (method == "POST")
        connection.request(method, path, sent, {"Content-Type": "application/json"} | headers)
        response = connection.getresponse()
        assert not any(name.lower().startswith("access-control") for name in response.headers)
        return response.status

    assert status("GET", "/") == status("GET", Host="example.com") == 403
    assert status("POST", "/guess/") == status("POST", Origin="http://example.com") == 403
    assert status("POST", **{"Content-Type": "text/plain"}) == 403
    assert status("OPTIONS") == 501
    for wrong in ({"nodes": [-1]}, {"nodes": [90]}, {"nodes": []}, {"action": "x"}, {"label": 1}):
        assert status("POST", body=change | wrong) == 400
    assert not Path("run/corrections.json").exists()
    assert status("GET") == status("POST") == 200
    assert corrections() == [("n1", "Cooking")]
