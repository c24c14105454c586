"""What `auto` makes of an LLM's answers. All LLMs here are simulated."""

import json
import math
import zlib

import numpy as np
import pandas as pd
import pytest
from chat_server import completion, prompt_of
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import (
    CLASSES,
    CODES,
    DESCRIBED,
    WordLLM,
    graph_and_truth,
    subject_of,
    tables,
    topic_of,
)

import graphlabel as gl


def record(truth, accuracy=1.0, seed=0, **columns):
    """A recording that errs at random. Gives its spec and its answers."""
    rng, names = np.random.default_rng(seed), truth["label"].unique()
    indices = pd.Index(names).get_indexer(truth["label"])
    errors = (rng.random(len(truth)) > accuracy) * rng.integers(1, len(names), len(truth))
    answers = truth.assign(answer=np.take(names, (indices + errors) % len(names)), **columns)
    answers.drop(columns="label").to_csv("answers.csv", index=False)
    return "recorded:answers.csv", answers["answer"]


def answered(result):
    return result.to_frame().query("source != 'given'").dropna(subset="llm_answer")


def accuracy(result, truth):
    return gl.evaluate(result, truth).accuracy


@settings(max_examples=12)
@given(st.floats(0.3, 1), st.floats(0, 1), st.none() | st.floats(0, 1), st.integers(1, 90))
def test_without_labels_every_answer_stands(label, skill, noise, confidence, budget):
    graph, truth = graph_and_truth(noise=noise)
    llm, _ = record(truth, skill, confidence=confidence)
    rows = answered(label(graph, CLASSES, llm=llm, budget=budget))
    assert len(rows)
    assert (rows["label"] == rows["llm_answer"]).all()
    assert (rows["confidence"] < 1).all()


def test_an_answer_stands_for_every_copy_of_its_text(label):
    nodes = pd.DataFrame({"text": ["star orbit"] * 4 + ["oven", "goal"] * 9})
    graph, llm = gl.Graph.from_pandas(nodes), WordLLM(lambda _: "Cooking")
    result = label(graph, DESCRIBED, llm=llm, agreement=1, budget=99)
    new = gl.Graph.from_pandas(nodes.assign(id=nodes.index + 100))
    predicted = label(graph, CLASSES).predict(new, llm=llm, cache_dir="cache")
    for run in (result, predicted):
        assert (set(run.to_frame()["source"]), run.usage.llm_calls) == ({"llm"}, 3)
    assert result.record.diagnostics.agreement_shown == 1


@pytest.mark.parametrize(
    "options", [{}, {"discover": True}, {"agreement": 0.99}, {"ask_about": range(200)}]
)
def test_repeated_texts_are_asked_about_once_over_many_rounds(label, options):
    nodes, llm = tables(150)[0], WordLLM()
    graph = gl.Graph.from_pandas(pd.DataFrame({"text": nodes["text"].tolist() * 2}))
    frame = label(graph, DESCRIBED, llm=llm, budget=70, **options).to_frame()
    assert len(set(llm.prompts)) == len(llm.prompts) > 20
    assert frame["llm_answer"][:150].equals(frame["llm_answer"][150:].reset_index(drop=True))


def test_a_disputed_answer_is_flagged_less_sure_and_early_in_review(label):
    graph, truth = graph_and_truth(noise=0)
    planted = truth.assign(label=truth["label"].mask(truth.index.isin([3, 30]), "Football"))
    result = label(graph, CLASSES, llm=record(planted)[0], budget=90).save("run")
    frame = gl.load("run").to_frame().set_index("id")
    assert frame["note"].dropna().to_dict() == dict.fromkeys(["n3", "n30"], "disputed answer")
    assert set(frame["confidence"].nsmallest(2).index) == {"n3", "n30"}
    assert frame.loc["n3", ["label", "runner_up"]].tolist() == ["Football", "Astronomy"]
    assert {"n3", "n30"} <= set(result.review_queue(4))


@pytest.mark.parametrize(("skill", "noise", "overruled"), [(0.55, 0.2, True), (1, 0.7, False)])
def test_labels_measure_the_llm_and_decide_if_it_is_overruled(label, skill, noise, overruled):
    graph, truth = graph_and_truth(given=60, count=600, noise=noise)
    result = label(graph, llm=record(truth, skill)[0], budget=200)
    learned, rows = result.record.diagnostics, answered(result)
    assert 20 <= learned.llm_probes <= 40
    assert learned.llm_probes_right / learned.llm_probes == pytest.approx(skill, abs=0.2)
    assert (rows["label"] != rows["llm_answer"]).any() == overruled
    assert ((rows["note"] == "overrules the LLM") == (rows["label"] != rows["llm_answer"])).all()
    assert accuracy(result, truth.loc[rows.index]) > 0.9


def test_a_probe_never_shows_its_own_label(label):
    nodes = pd.DataFrame({"text": ["star", "star", *(f"oven {i}" for i in range(9))], "shelf": "a"})
    nodes["label"] = ["Astronomy", "Astronomy", "Cooking", *[""] * 8]
    llm = WordLLM()
    label(gl.Graph.from_pandas(nodes, text="text", link_by="shelf"), DESCRIBED, llm=llm)
    (probe,) = (prompt for prompt in llm.prompts if subject_of(prompt) == "star")
    assert "Example of Cooking" in probe
    assert probe.count("Astronomy") == 1


def test_nothing_outside_ask_about_is_a_probe_or_in_the_sample(label):
    graph, llm = graph_and_truth(given=30)[0], WordLLM()
    label(graph, llm=llm, ask_about=graph.ids[25:35])
    assert set(map(subject_of, llm.prompts)) <= set(graph.texts[25:35])
    assert set(llm.prompts[0].split('"""')[1::2]) <= set(graph.texts[25:35])


def test_corrections_show_that_an_llm_is_better_overruled(label):
    graph, truth = graph_and_truth(count=300)
    result = label(graph, CLASSES, llm=record(truth, 0.7)[0], budget=150)
    labels = truth.set_index("id")["label"]
    refitted = result.refit(labels[result.review_queue(20)])
    rows = answered(refitted)
    assert accuracy(result, truth.loc[rows.index]) < 0.85
    assert accuracy(refitted, truth.loc[rows.index]) > 0.95


def test_mending_a_few_of_a_good_llms_errors_does_not_overrule_it(label):
    graph, truth = graph_and_truth(count=600, noise=0.6, homophily=0)
    llm, answers = record(truth, 0.95)
    result = label(graph, CLASSES, llm=llm, budget=400)
    wrong = truth.loc[answered(result).index][lambda rows: rows["label"] != answers[rows.index]]
    rows = answered(result.refit(wrong[:6]))
    assert (rows["label"] == rows["llm_answer"]).all()


def test_a_small_local_model_is_overruled_and_describes_nothing(label):
    graph, truth = graph_and_truth(noise=0.1)
    result = label(graph, CLASSES, llm="local:google/flan-t5-small", budget=40)
    assert result.record.diagnostics.overruling
    assert (len(answered(result)), result.usage.output_tokens) == (40, 0)
    assert accuracy(result, truth) > 0.95


def test_a_good_llm_teaches_as_much_as_labels_do(label):
    nodes, edges = tables(900, noise=0.55, homophily=0.5)
    nodes["label"] = nodes["label"].map(CODES)
    graph = gl.Graph.from_pandas(nodes, edges, label="none")
    result = label(graph, CODES.values(), llm=record(nodes[["id", "label"]])[0], budget=150)
    known = nodes.loc[answered(result).index]
    by_labels = label(gl.Graph.from_pandas(nodes, edges, label="none", labels=known))
    others = nodes.drop(known.index)
    assert accuracy(result, others) > accuracy(by_labels, others) - 0.02


@pytest.mark.parametrize("homophily", [0.9, 0])
@pytest.mark.parametrize("stated", ["", " 0.95"])
def test_an_llm_that_takes_one_class_for_another_does_no_harm(label, homophily, stated, caplog):
    graph, truth = graph_and_truth(count=900, noise=0.3, homophily=homophily)
    said = [topic_of(f'"""{text}"""').replace("Football", "Cooking") for text in graph.texts]
    llm, _ = record(truth.assign(label=said), confidence=stated)
    result = label(graph, CLASSES, llm=llm, budget=900)
    others = truth.drop(answered(result).index)
    assert accuracy(result, others) > accuracy(label(graph, CLASSES), others) - 0.02
    assert result.usage.llm_calls < 150
    assert "hardly ever answers 'Football'" in caplog.text


@pytest.mark.parametrize("count", [14, 20])
def test_a_good_llm_is_not_blamed_for_one_misleading_name_among_many(label, count, caplog):
    rng = np.random.default_rng(0)
    names = ["".join(letters) for letters in rng.choice(list("bcdfghjklm"), (count, 7))]
    nodes = pd.DataFrame({"id": map(str, range(60 * count)), "topic": names * 60})
    nodes["text"] = [f"{x} {x} {' '.join(rng.choice(names, 2))} {i}" for i, x in nodes.to_numpy()]
    truth = nodes[["id"]].assign(label=nodes["topic"].replace(names[1], names[0]))
    llm, _ = record(truth, confidence=0.95)
    result = label(gl.Graph.from_pandas(nodes, text="text"), names, llm=llm, budget=300)
    assert "hardly ever answers" not in caplog.text
    assert accuracy(result, truth[nodes["topic"] == names[1]]) > 0.5
    assert result.usage.llm_calls == 300


@pytest.mark.parametrize(("chance", "trusted"), [(0.999, True), (0.6, False)])
def test_a_service_that_wavers_is_not_trusted_whatever_it_states(label, server, chance, trusted):
    def respond(request):
        topic = topic_of(prompt_of(request))
        steps = [{"token": topic, "logprob": math.log(chance)}]
        reply = json.dumps({"class": topic, "confidence": 0.95})
        return completion(reply, logprobs={"content": steps})

    server.respond = respond
    graph = graph_and_truth(count=300)[0]
    result = label(graph, DESCRIBED, llm="openai:m", base_url=server.url, budget=20)
    assert (result.record.diagnostics.llm_trust > 0.5) == trusted


def ask_one(label, server, respond, classes=DESCRIBED):
    server.respond = respond
    graph = gl.Graph.from_pandas(pd.DataFrame({"text": ["oven"]}))
    return label(graph, classes, llm="openai:m", base_url=server.url)


@pytest.mark.parametrize(
    ("reply", "name", "stated"),
    [
        ('{"class": "Cooking", "confidence": 0.6}', "Cooking", 0.6),
        ('```json\n{"class": "Cooking", "confidence": 0.6}\n```', "Cooking", 0.6),
        ('{"confidence": "60%", "class": "Cooking"}', "Cooking", 0.6),
        ("Cooking 0.6", "Cooking", 0.6),
        ("**Cooking**\n\nConfidence: 60%", "Cooking", 0.6),
        ("Cooking (0,6)", "Cooking", 0.6),
        ("<think>0.1</think>Cooking, confidence 0.6.", "Cooking", 0.6),
        ("Cooking 8", "Cooking", math.nan),
        ('{"class": "Cooking", "confidence": NaN}', "Cooking", math.nan),
        ("Python 0.9", "Python 0.9", math.nan),
        ("Python 0.9, 0.6", "Python 0.9", 0.6),
        ("1, 0.6", "1", 0.6),
        ("Cooking, 1", "Cooking", 1),
        ("Class: Python 0.9", "Python 0.9", math.nan),
        ("The answer is Python 0.9.", "Python 0.9", math.nan),
    ],
)
def test_a_services_stated_confidence_is_read_however_it_is_dressed(
    label, server, reply, name, stated
):
    classes = dict.fromkeys(["Cooking", "Python", "Python 0.9", "1"], "a class")
    result = ask_one(label, server, lambda _: completion(reply), classes)
    assert result.to_frame()["llm_answer"][0] == name
    assert result.evidence.answers.stated == pytest.approx([stated], nan_ok=True)
    (request,) = server.requests
    assert request["response_format"]["json_schema"]["schema"]["required"] == [
        "class",
        "confidence",
    ]
    assert "confidence" in prompt_of(request)


def test_log_probabilities_count_as_a_stated_confidence_does(label, server):
    def confidence(chance):
        top = [{"token": t, "logprob": math.log(p)} for t, p in (("0", chance), ("1", 1 - chance))]
        texts = '{"class": "', "0", '", "confidence": 0.95}'
        steps = [{"token": text, "logprob": 0.0} for text in texts]
        steps[1] = top[0] | {"top_logprobs": top}
        reply = completion("".join(texts), logprobs={"content": steps})
        classes = {"0": "oven", "1": f"star {chance}"}
        result = ask_one(label, server, lambda _: reply, classes)
        assert np.exp(result.evidence.answers.scores[0]) == pytest.approx([chance, 1 - chance])
        return result.to_frame()["confidence"][0]

    assert confidence(0.55) < confidence(0.999) - 0.03


@pytest.mark.parametrize("cells", [["0.6", "0.95"], ["0,6", "0,95"], ["60%", "95 %"], ["60", "95"]])
def test_a_recordings_confidence_is_read_and_moves_the_labels_confidence(label, cells):
    graph, truth = graph_and_truth()
    result = label(graph, CLASSES, llm=record(truth, confidence=cells * 45)[0], budget=90)
    stated = dict(zip(result.evidence.answers.nodes, result.evidence.answers.stated, strict=True))
    assert [stated[0], stated[1]] == pytest.approx([0.6, 0.95])
    confidence = result.to_frame()["confidence"]
    assert confidence[::2].median() < confidence[1::2].median() - 0.02


@pytest.mark.parametrize("blank", ["", "NaN", "n/a", "null"])
def test_a_missing_confidence_leaves_the_others_in_use(label, blank):
    graph, truth = graph_and_truth()
    result = label(graph, CLASSES, llm=record(truth, confidence=[blank, "0.8"] * 45)[0], budget=90)
    assert (
        np.isnan(result.evidence.answers.stated).sum()
        == np.sum(result.evidence.answers.stated == 0.8)
        == 45
    )


@pytest.mark.parametrize("cells", [["high", "low"], ["3", "5"], ["0.9", "1.5"], ["0.9", "-1"]])
def test_a_confidence_column_of_anything_else_is_set_aside_aloud(label, cells, caplog):
    graph, truth = graph_and_truth()
    result = label(graph, CLASSES, llm=record(truth, confidence=cells * 45)[0], budget=9)
    assert np.isnan(result.evidence.answers.stated).all()
    assert "write chances from 0 to 1" in caplog.text


@pytest.mark.parametrize("noise", [0.5, 0.7])
def test_held_out_answers_calibrate_and_estimate_the_agreement(label, noise):
    graph, truth = graph_and_truth(count=2400, noise=noise, homophily=0)
    llm, answers = record(truth, confidence=0.95)
    result = label(graph, CLASSES, llm=llm, budget=400)
    others = result.to_frame().drop(answered(result).index)
    agreement = np.mean(others["label"] == answers[others.index])
    assert result.record.diagnostics.held_out_agreement == pytest.approx(agreement, abs=0.1)
    assert gl.evaluate(result, truth).calibration_error < 0.08


@pytest.mark.parametrize("known", [600, 400])
def test_the_agreement_that_is_shown_holds(label, known):
    graph, truth = graph_and_truth(count=600, noise=0.4, homophily=0)
    llm, _ = record(truth[:known])
    held = []
    for seed in range(6):
        result = label(graph, CLASSES, llm=llm, agreement=0.85, seed=seed)
        held.append(0.85 <= result.record.diagnostics.agreement_shown <= accuracy(result, truth))
        assert result.usage.llm_calls < 390
        assert result.record.diagnostics.agreement_assumes_random == (known < 600)
    assert sum(held) >= 5


def test_an_agreement_counts_copies_of_a_text_and_answers_that_name_no_class(label, caplog):
    nodes = tables(100, noise=0)[0]
    graph = gl.Graph.from_pandas(
        pd.concat([nodes] * 4).drop(columns="id").reset_index(drop=True), label="none"
    )
    llm = WordLLM()
    assert (
        label(
            graph, DESCRIBED, llm=llm, agreement=0.9, budget=400
        ).record.diagnostics.agreement_shown
        >= 0.9
    )
    assert len(set(llm.prompts)) == len(llm.prompts) < 100
    llm = WordLLM(lambda prompt: topic_of(prompt) * bool(zlib.crc32(prompt.encode()) % 3))
    assert (
        label(
            graph, DESCRIBED, llm=llm, agreement=0.9, budget=400
        ).record.diagnostics.agreement_shown
        is None
    )
    assert "was not shown" in caplog.text


@pytest.mark.parametrize(("cap", "questions"), [([], 60), (["--budget", 75], 75)])
def test_an_agreement_stays_within_the_caps_of_a_service(cli, server, cap, questions):
    tables(200)[0].to_csv("nodes.csv")
    llm = ["--llm", "openai:m", "--base-url", server.url, "--encoder", "fast", *cap]
    ran = cli(
        "label",
        "nodes.csv",
        "--label",
        "none",
        "--classes",
        ",".join(CLASSES),
        "--agreement",
        0.999,
        *llm,
    )
    assert (ran.status, len(server.requests)) == (0, questions)
    assert "99.9% is not shown" in ran.out
    assert "no label checks the LLM" in ran.out
    with open("run/run.json") as file:
        assert json.load(file)["settings"]["agreement"] == 0.999


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"agreement": 90}, "from 0.001 to 1"),
        ({"agreement": 0}, "from 0.001 to 1"),
        ({"agreement": 0.9, "llm": None}, "name one with --llm"),
        ({"agreement": 0.9, "method": "llm-gnn"}, "Only --method auto"),
        ({"agreement": 0.9, "discover": True}, "discover them first"),
    ],
)
def test_an_agreement_that_cannot_be_tested_is_refused_before_any_spend(label, options, cause):
    llm = WordLLM()
    with pytest.raises(gl.InputError, match=cause):
        label(graph_and_truth()[0], CLASSES, **{"llm": llm} | options)
    assert not llm.prompts
