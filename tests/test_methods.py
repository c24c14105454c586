"""What every method must do, and then what `auto` does besides. All LLMs here are simulated."""

import zlib
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import (
    CLASSES,
    CODES,
    DESCRIBED,
    QUICK,
    WordEncoder,
    WordLLM,
    graph_and_truth,
    subject_of,
    tables,
    topic_of,
)
from scipy import sparse

import graphlabel as gl
from graphlabel.methods.base import AsksLLM, NeedsLabels
from graphlabel.methods.incontext.method import InContextMethod
from graphlabel.methods.registry import METHODS


def accuracy(result, truth):
    return gl.evaluate(result, truth).accuracy


# The tuned methods need a live model: see test_in_context.py.
@pytest.mark.parametrize("method", [name for name in METHODS if "instruct" not in name])
class TestEveryMethod:
    @pytest.fixture
    def label(self, label, method):
        return partial(label, method=method, method_settings=QUICK[method])

    @pytest.mark.parametrize(("given", "budget"), [(0, 15), (9, 0), (9, 15)])
    def test_learns_from_labels_answers_or_both(self, label, method, given, budget):
        if isinstance(METHODS[method], NeedsLabels | InContextMethod):
            given, budget = 9, budget * isinstance(METHODS[method], AsksLLM)
        nodes, edges = tables()
        truth = nodes.assign(label=nodes["label"].map(CODES))
        known = truth.assign(label=truth["label"].where(truth.index < given))
        llm = WordLLM(lambda prompt: CODES[topic_of(prompt)])
        result = label(gl.Graph.from_pandas(known, edges), CODES.values(), llm=llm, budget=budget)
        assert accuracy(result, truth) > 0.9 - 0.1 * isinstance(METHODS[method], InContextMethod)
        assert result.usage.llm_calls == len(llm.prompts) == budget

    def test_a_given_label_is_kept_even_if_wrong_and_asked_about_only_as_a_probe(
        self, label, method
    ):
        nodes, edges = tables()
        nodes["label"] = ["Football"] + [""] * 89
        llm = WordLLM()
        frame = label(gl.Graph.from_pandas(nodes, edges), CLASSES, llm=llm, budget=999).to_frame()
        assert frame.loc[0, ["label", "confidence", "source"]].tolist() == ["Football", 1, "given"]
        asked = [subject_of(prompt) for prompt in llm.prompts if "Text: " in prompt]
        assert (nodes["text"][0] in asked) == (method == "auto")

    @settings(max_examples=2)
    @given(st.integers(1, 99))
    def test_row_order_and_ids_do_not_matter(self, label, seed):
        nodes, edges = tables(noise=0.8, seed=seed)
        nodes.loc[12:, "label"], nodes.loc[80:, "text"] = "", "star"
        shuffled = nodes.assign(id="x" + nodes["id"]).sample(frac=1, random_state=seed)
        first, second = (
            label(gl.Graph.from_pandas(*pair), llm=WordLLM(), budget=10)
            for pair in ((nodes, edges), (shuffled, ("x" + edges)[::-1]))
        )
        assert np.array_equal(first.probabilities[shuffled.index], second.probabilities)
        cited = second.to_frame()["supported_by"].str.replace("x", "").set_axis(shuffled.index)
        assert cited.sort_index().equals(first.to_frame()["supported_by"])

    def test_a_seed_fixes_the_result(self, label):
        graph = graph_and_truth(given=9, noise=0.8)[0]
        first, again = (label(graph, llm=WordLLM(), budget=10, seed=3) for _ in range(2))
        assert np.array_equal(first.probabilities, again.probabilities)

    @pytest.mark.filterwarnings("error::RuntimeWarning")
    @settings(max_examples=12)
    @given(data=st.data())
    def test_any_small_graph_gets_a_distribution_for_every_node(self, label, data):
        texts = st.sampled_from(["", "7", "star", "star", "oven goal", "星"])
        rows = st.lists(st.tuples(texts, st.sampled_from(["", "", "Cooking"])), max_size=8)
        nodes = pd.DataFrame(
            [("star", ""), ("oven", "Cooking"), *data.draw(rows)], columns=["text", "label"]
        )
        ends = st.integers(0, len(nodes) - 1)
        edges = pd.DataFrame(
            data.draw(st.lists(st.tuples(ends, ends))), columns=["source", "target"]
        )
        budget = data.draw(st.integers(0, 9))
        result = label(gl.Graph.from_pandas(nodes, edges), CLASSES, llm=WordLLM(), budget=budget)
        assert np.allclose(result.probabilities.sum(1), 1, atol=1e-5)
        assert result.to_frame()["label"].notna().all()
        assert result.usage.llm_calls <= budget


def test_class_names_alone_are_enough(label):
    graph, truth = graph_and_truth()
    assert accuracy(label(graph, CLASSES), truth) > 0.9


def test_links_help_where_text_is_noisy(label):
    nodes, edges = tables(600, noise=0.3)
    linked, alone = (gl.Graph.from_pandas(nodes, e, label="none") for e in (edges, None))
    assert accuracy(label(linked, CLASSES), nodes) > accuracy(label(alone, CLASSES), nodes) + 0.05


def test_random_links_do_little_harm(label):
    nodes, edges = tables(600, noise=0.4, homophily=0)
    linked, alone = (gl.Graph.from_pandas(nodes, e, label="none") for e in (edges, None))
    assert accuracy(label(linked, CLASSES), nodes) > accuracy(label(alone, CLASSES), nodes) - 0.02


def test_linking_by_a_column_equals_listing_every_pair(label):
    nodes = tables(noise=0.6)[0]
    nodes["author"] = nodes["label"] + (nodes.index // 15).astype(str)
    pairs = nodes.merge(nodes, on="author")[["id_x", "id_y"]].set_axis(["source", "target"], axis=1)
    grouped = gl.Graph.from_pandas(nodes, label="none", link_by="author")
    assert grouped.adjacency.nnz + grouped.groups.nnz == len(nodes)
    # Each of a group's four links weighs a quarter. Listed edges are scaled to a mean of 1, so one
    # heavy edge between two more nodes, which have no text, makes theirs a quarter too.
    pairs = pairs[pairs["source"] < pairs["target"]].assign(weight=1.0)
    pairs.loc[-1] = ["p", "q", 3 * len(pairs) + 4]
    more = pd.concat([nodes, pd.DataFrame({"id": ["p", "q"]})])
    listed = gl.Graph.from_pandas(more, pairs, label="none", weight="weight")
    expected = label(listed, CLASSES).probabilities[:-2]
    assert np.allclose(label(grouped, CLASSES).probabilities, expected, atol=0.01)


def test_a_node_without_text_follows_its_neighbours_or_is_unsure(label):
    nodes, edges = tables()
    nodes = pd.concat([nodes, pd.DataFrame({"id": ["linked", "alone"]})])
    edges = pd.concat([edges, pd.DataFrame({"source": "linked", "target": ["n1", "n4"]})])
    frame = label(gl.Graph.from_pandas(nodes, edges, label="none"), CLASSES).to_frame()
    assert frame["label"].iloc[-2] == "Cooking"
    assert frame["confidence"].iloc[-1] < 0.4


def test_an_llm_that_answers_at_random_does_no_harm_and_is_dropped(label):
    graph, truth = graph_and_truth(count=1500, noise=0.8)
    llm = WordLLM(lambda prompt: CLASSES[zlib.crc32(prompt.encode()) % 3])
    result = label(graph, CLASSES, llm=llm, budget=1500)
    assert accuracy(result, truth) > accuracy(label(graph, CLASSES), truth) - 0.01
    assert result.usage.llm_calls < 1500


def test_a_scorer_with_a_favourite_label_still_teaches(label):
    class Leaning:
        def score(self, prompts, labels):
            hits = [[CODES[topic_of(p)] == name for name in labels] for p in prompts]
            return 3 * np.array(hits) + [4, 0, 0]

    graph, truth = graph_and_truth(count=300)
    result = label(graph, CODES.values(), llm=Leaning())
    assert set(result.to_frame()["llm_answer"].dropna()) == {"xa"}
    others = truth[result.to_frame()["llm_answer"].isna()]
    assert accuracy(result, others.assign(label=others["label"].map(CODES))) > 0.85


def test_asking_stops_once_answers_change_nothing(label):
    graph, truth = graph_and_truth(count=900, noise=0)
    result = label(graph, CLASSES, llm=WordLLM(), budget=900)
    assert result.usage.llm_calls < 200
    assert accuracy(result, truth) > 0.98


@pytest.mark.parametrize("noise", [0.5, 0.8, 1.0])
def test_confidence_follows_accuracy_where_there_are_labels(label, noise):
    graph, truth = graph_and_truth(given=240, count=1500, noise=noise, homophily=0)
    assert gl.evaluate(label(graph), truth).calibration_error < 0.07


@pytest.mark.parametrize("kind", ["dense", "counts"])
def test_features_replace_text(label, kind):
    nodes, edges = tables(300)
    words = nodes["text"].str.get_dummies(" ").to_numpy()
    features = WordEncoder().encode(nodes["text"].tolist())
    features = sparse.csr_array(words) if kind == "counts" else features
    bare = nodes[["id"]]
    graph = gl.Graph.from_pandas(bare, edges, features=features, labels=nodes[:9])
    assert accuracy(label(graph, encoder=None, llm=WordLLM()), nodes) > 0.9
    with pytest.raises(gl.InputError, match="Nothing ties the classes"):
        label(gl.Graph.from_pandas(bare, features=features), CLASSES, encoder=None)


def test_labels_show_that_links_are_good_when_text_is_too_noisy_to(label):
    graph, truth = graph_and_truth(given=30, count=600, noise=0.7)
    assert accuracy(label(graph), truth) > 0.9


def test_links_alone_are_used_when_text_says_nothing(label):
    graph, truth = graph_and_truth(given=60, count=600, noise=1)
    assert accuracy(label(graph), truth) > 0.85


def test_a_given_label_that_looks_wrong_is_flagged(label):
    nodes, edges = tables(noise=0)
    nodes.loc[0, "label"] = "Football"
    flagged = label(gl.Graph.from_pandas(nodes, edges)).to_frame().dropna(subset="note")
    assert flagged[["id", "label", "runner_up", "note"]].to_numpy().tolist() == [
        ["n0", "Football", "Astronomy", "given label looks wrong"]
    ]


def test_each_label_cites_labelled_nodes_of_its_class(label):
    frame = label(graph_and_truth(given=15)[0]).to_frame().set_index("id")
    cited = frame["supported_by"].str.split("; ").explode().dropna()
    assert cited.index.nunique() == 90
    assert (cited != cited.index).all()
    assert (frame.loc[cited, "source"] == "given").all()
    assert frame.loc[cited, "label"].tolist() == frame.loc[cited.index, "label"].tolist()


@pytest.mark.parametrize("noise", [0.6, 1.0])
def test_cross_validation_estimates_the_accuracy(label, noise):
    graph, truth = graph_and_truth(given=1200, count=3000, noise=noise, homophily=0)
    result = label(graph, llm=WordLLM(), budget=30)
    estimates = result.cross_validation()
    assert estimates["cv_accuracy"] == pytest.approx(accuracy(result, truth), abs=0.05)
    assert estimates["cv_accuracy_without_llm"] == pytest.approx(
        label(graph).cross_validation()["cv_accuracy"], abs=0.02
    )
    assert result.class_table()["cv_accuracy"].mean() == pytest.approx(
        estimates["cv_accuracy"], abs=0.001
    )


def test_a_prompt_shows_labelled_examples_and_neighbours(label):
    nodes = pd.DataFrame({"text": ["star", "oven", "star orbit"], "label": [*CLASSES[:2], ""]})
    llm, edges = WordLLM(), pd.DataFrame({"source": [2], "target": [1]})
    label(gl.Graph.from_pandas(nodes, edges), DESCRIBED, llm=llm)
    assert 'Example of Astronomy: """star"""' in llm.prompts[0]
    assert "these classes: Cooking (1)." in llm.prompts[0]


def test_answers_too_show_that_links_are_good(label):
    graph, truth = graph_and_truth(count=600, noise=0.7)
    known = dict(zip(graph.texts, truth["label"], strict=True))
    llm = WordLLM(lambda prompt: known[prompt.split('"""')[-2]])
    assert accuracy(label(graph, CLASSES, llm=llm, budget=100), truth) > 0.9


def test_answers_stand_where_nothing_else_says_anything(label):
    nodes = tables(300, noise=1)[0]
    nodes.assign(answer=nodes["label"].map(CODES)).to_csv("answers.csv")
    graph = gl.Graph.from_pandas(nodes, label="none")
    frame = label(graph, CODES.values(), llm="recorded:answers.csv", budget=300).to_frame()
    assert (frame["source"] == "llm").mean() > 0.95


def test_a_node_without_text_is_unsure_when_links_say_nothing(label):
    nodes, edges = tables(600, homophily=0)
    nodes.loc[300:, "text"] = ""
    frame = label(gl.Graph.from_pandas(nodes, edges, label="none"), CLASSES).to_frame()
    assert frame["confidence"][300:].max() < 0.5


def test_a_classs_only_label_is_not_cross_validated(label):
    result = label(graph_and_truth(given=3)[0])
    assert result.cross_validation() == {}
    assert result.to_frame()["note"].isna().all()
