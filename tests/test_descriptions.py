"""Class descriptions that the LLM writes and the user edits. All LLMs here are simulated."""

import json
from pathlib import Path

import pandas as pd
import pytest
from chat_server import answer_by_topic, completion, failure, prompt_of
from hypothesis import given
from hypothesis import strategies as st
from samples import CLASSES, CODES, WORDS, WordEncoder, WordLLM, graph_and_truth, tables, topic_of

import graphlabel as gl

ABOUT = {CODES[name]: " ".join(words[1:]) for name, words in WORDS.items()}
LINES = "\n".join(f"{name}: {text}" for name, text in ABOUT.items())
GRAPH, TRUTH = graph_and_truth()
TRUTH = TRUTH.assign(label=TRUTH["label"].map(CODES))


def describing(reply=LINES, **options):
    return WordLLM(lambda p: reply if "Describe each" in p else CODES[topic_of(p)], **options)


def descriptions(result):
    return {item.name: item.description for item in result.classes}


def accuracy(result):
    return gl.evaluate(result, TRUTH).accuracy


def test_one_question_describes_the_classes_and_they_are_saved_as_model_written(label):
    llm = describing()
    result = label(GRAPH, list(ABOUT), llm=llm, budget=1).save("run")
    assert accuracy(label(GRAPH, list(ABOUT))) < 0.7 < 0.9 < accuracy(result)
    (prompt,) = llm.prompts
    assert len(set(prompt.split('"""')[1::2]) & set(GRAPH.texts)) == 20
    saved = pd.read_csv("run/classes.csv")
    assert dict(saved[["name", "description"]].to_numpy()) == descriptions(gl.load("run")) == ABOUT
    assert saved["model_written"].all()
    assert accuracy(gl.load("run").refit({"n0": "xa"})) > 0.9
    assert descriptions(label(GRAPH, "run/classes.csv")) == ABOUT


def test_the_users_descriptions_are_kept_and_need_no_question(label):
    result = label(GRAPH, {"xa": "mine", "xb": "", "xc": ""}, llm=describing(), budget=1)
    assert descriptions(result) == ABOUT | {"xa": "mine"}
    assert [item.model_written for item in result.classes] == [False, True, True]
    for options in (
        {"classes": ABOUT},
        {"classes": list(ABOUT), "method_settings": {"describe": False}},
    ):
        llm = describing()
        label(GRAPH, llm=llm, budget=3, **options)
        assert not any("Describe each" in prompt for prompt in llm.prompts)


@pytest.mark.parametrize(
    "reply",
    [
        "Sure, here they are:\n\n"
        + "\n".join(f"{i}. **{k}**: {x}" for i, (k, x) in enumerate(ABOUT.items())),
        "<think>xa: wrong</think>" + "\n".join(f"- {k.upper()} – {x}" for k, x in ABOUT.items()),
        "\n\n".join(f"### {name}\n{text}" for name, text in ABOUT.items()),
        "\n".join(f"Class: {name}\nDescription: {text}" for name, text in ABOUT.items()),
        "| class | about |\n|---|---|\n" + "\n".join(f"| {k} | {x} |" for k, x in ABOUT.items()),
        "\n".join(f"- {name}: {name}: {text}" for name, text in ABOUT.items()),
        "\n".join(f"- **{name}:** : {text}" for name, text in ABOUT.items()),
        json.dumps(ABOUT),
        f"```json\n{json.dumps(ABOUT, indent=1)}\n```",
        json.dumps([{"name": name, "description": text} for name, text in ABOUT.items()]),
    ],
)
def test_descriptions_are_read_however_they_are_dressed(label, reply):
    assert descriptions(label(GRAPH, list(ABOUT), llm=describing(reply), budget=1)) == ABOUT


@pytest.mark.parametrize(
    "reply",
    [
        "Sorry, I cannot help.",
        "\n".join(f"{name}: {name}" for name in CLASSES),
        "\n".join(f"{name}: Texts that are mostly about {name}." for name in CLASSES),
        "\n".join(
            f"{a}: {' '.join(WORDS[b])}"
            for a, b in zip(CLASSES, CLASSES[1:] + CLASSES, strict=False)
        ),
    ],
)
def test_poor_descriptions_are_not_used(label, reply):
    result = label(GRAPH, CLASSES, llm=describing(reply), budget=1)
    assert set(descriptions(result).values()) == {""}


def test_descriptions_that_blur_good_names_are_saved_but_do_no_harm(label):
    graph, truth = graph_and_truth(count=300, homophily=0, noise=0.1)
    filler = {name: " ".join(f"{name[0]}word{c}" for c in "abcdefghijklmnopqr") for name in CLASSES}
    reply = "\n".join(f"{name}: {name} {name} {text}" for name, text in filler.items())
    result = label(graph, CLASSES, llm=describing(reply), budget=1)
    assert all(item.model_written for item in result.classes)
    assert gl.evaluate(result, truth).accuracy == gl.evaluate(label(graph, CLASSES), truth).accuracy


def test_names_that_look_like_layout_and_descriptions_in_bullets_are_read(label):
    reply = "1. Intro: stars and galaxies\nTopic: ovens and butter\nxc:\n- goals\n- big leagues"
    llm = WordLLM(lambda _: reply)
    assert descriptions(label(GRAPH, ["1. Intro", "Topic", "xc"], llm=llm, budget=1)) == {
        "1. Intro": "stars and galaxies",
        "Topic": "ovens and butter",
        "xc": "goals; big leagues",
    }


@given(
    st.lists(
        st.sampled_from([*ABOUT, ":", "\n", "=1+1 " * 4, '"', "\ud83d"]) | st.text(max_size=20)
    )
)
def test_any_reply_is_saved_as_text_and_reads_back(label, pieces):
    result = label(GRAPH, list(ABOUT), llm=describing("".join(pieces)), budget=1).save("run")
    assert ",=" not in Path("run/classes.csv").read_text()[:200].replace('",=', "").split('"')[0]
    if any(descriptions(result).values()):
        assert not result.refit(classes="run/classes.csv").unsaved_decisions


@pytest.mark.parametrize(
    "complaint",
    [
        "maximum context length is 512",
        "max_tokens is too large",
        "max_new_tokens must be <= 9",
        "No",
    ],
)
def test_a_server_that_has_no_room_for_descriptions_is_still_asked_about_nodes(
    label, server, complaint
):
    def respond(request):
        return (
            failure(400, complaint)
            if "Describe" in prompt_of(request)
            else answer_by_topic(request)
        )

    server.respond = respond
    result = label(GRAPH, CLASSES, llm="openai:m", base_url=server.url, budget=6)
    assert result.to_frame()["llm_answer"].notna().sum() == 5
    assert {"logprobs", "max_tokens", "temperature"} <= server.requests[-1].keys()


def test_an_option_for_labels_is_still_given_up_after_descriptions_were_answered(label, server):
    server.respond = lambda r: failure(400, "Bad") if "logprobs" in r else answer_by_topic(r)
    result = label(GRAPH, CLASSES, llm="openai:m", base_url=server.url, budget=12)
    assert result.to_frame()["llm_answer"].notna().sum() == 11
    assert "temperature" in server.requests[-1]


def test_edits_are_applied_with_no_question_and_outlast_later_refits_and_runs(cli, server):
    tables()[0].to_csv("nodes.csv")
    wrong = dict(zip(ABOUT, [*ABOUT.values()][::-1], strict=True))
    server.respond = lambda _: completion("\n".join(f"{k}: {x}" for k, x in wrong.items()))
    llm = ["--llm", "openai:m", "--base-url", server.url, "--budget", 1, "--encoder", "fast"]
    command = ["label", "nodes.csv", "--label", "none", "--classes", "xa,xb,xc", *llm]
    assert "3 with a model-written description" in cli(*command).out
    assert accuracy(gl.load("run")) < 0.5
    edited = pd.read_csv("run/classes.csv").assign(description=list(ABOUT.values()))
    edited.to_csv("run/classes.csv", index=False, sep=";")
    Path("fix.csv").write_text("id,label\nn0,xa")
    for step in (
        ["refit", "run", "--classes", "run/classes.csv"],
        ["refit", "run", "--labels", "fix.csv"],
        command,
    ):
        assert cli(*step).status == 0
        result = gl.load("run")
        assert (descriptions(result), len(server.requests)) == (ABOUT, 1)
        assert [item.model_written for item in result.classes] == [False, True, False]
        assert accuracy(result) > 0.9
    assert cli(*command, "--classes", "xa: sky,xb,xc").status == 0
    assert descriptions(gl.load("run"))["xa"] == "sky"


def test_what_a_refit_cannot_apply_is_refused(label):
    label(GRAPH, list(ABOUT)).save("run")
    for cause, options in {
        "no class called 'xd'": {"classes": {"xd": "new"}},
        "has no descriptions": {"classes": list(ABOUT)},
        "pass it as encoder": {"classes": ABOUT},
    }.items():
        with pytest.raises(gl.InputError, match=cause):
            gl.load("run").refit(**options)
    gl.load("run").refit(classes=ABOUT, encoder=WordEncoder()).save("run")
    assert accuracy(gl.load("run").refit({"n0": "xa"})) > 0.9


def test_no_class_list_of_the_users_is_lost(label):
    result = label(GRAPH, ABOUT)
    Path("classes.csv").write_text("mine")
    result.save(".").save(".")
    assert Path("classes.csv").read_text() == "mine"
    assert pd.read_csv("classes.run.csv")["name"].tolist() == list(ABOUT)
    result.save("run")
    Path("run/classes.csv").write_text("edited")
    result.save("run")
    assert [file.read_text() for file in Path("run").glob("classes.edited-*")] == ["edited"]
