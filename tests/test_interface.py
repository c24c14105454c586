"""The public calls' signatures, and the checks on their arguments."""

import inspect
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_type_hints

import pytest
from samples import CLASSES, graph_and_truth

import graphlabel as gl
from graphlabel.api import keywords
from graphlabel.methods.registry import LINK_METHODS, METHODS, find_method

ROOT = Path(__file__).parents[1]
KEYWORDS = {
    gl.label: keywords.LabelKeywords,
    gl.links: keywords.LinkKeywords,
    gl.complete: keywords.CompleteKeywords,
    gl.Result.predict: keywords.PredictKeywords,
}


@pytest.mark.parametrize("call", KEYWORDS)
def test_the_overloads_and_the_manual_have_every_keyword(call):
    parameters = inspect.signature(call).parameters.values()
    named = {item.name for item in parameters if item.kind is item.KEYWORD_ONLY} - {"dry_run"}
    assert {name: get_type_hints(call)[name] for name in named} == get_type_hints(KEYWORDS[call])
    manual = (ROOT / "docs/python.md").read_text()
    assert [name for name in named if f"| `{name}` |" not in manual] == []


def test_every_public_call_has_a_docstring_and_a_return_type():
    public = [getattr(gl, name) for name in gl.__all__]
    calls = [x for x in public if inspect.isfunction(x)] + [
        member
        for kind in filter(inspect.isclass, public)
        for name, member in inspect.getmembers(kind, inspect.isroutine)
        if name[0] != "_" and str(getattr(member, "__module__", None)).startswith("graphlabel")
    ]
    vague = (inspect.Signature.empty, Any, "Any")
    assert [
        x for x in calls if not x.__doc__ or inspect.signature(x).return_annotation in vague
    ] == []


def test_mypy_knows_the_types_and_rejects_a_misspelt_keyword():
    lines = [
        "import graphlabel as gl",
        "graph = gl.read_graph('nodes.csv', text=['title'])",
        "result: gl.Result = gl.label(graph, ['A'], llm=gl.load_llm('local'), budget=5)",
        "estimate: gl.Estimate = result.refit({'a': 'A'}).predict(graph, dry_run=True)",
        "gl.label(graph, budgit=5)",
        "gl.links(graph, budget='5')",
        "gl.complete(graph, ['a'], dry_run=True).save('texts')",
        "result.predict(graph, budgit=5)",
        "gl.Retriever.fit(graph, budgit=5)",
    ]
    Path("program.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", Path("program.py").resolve()]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    errors = {line.split(":")[1] for line in printed.splitlines() if ": error:" in line}
    assert errors == set("56789")


@pytest.mark.parametrize("wrong", ["nan", float("nan"), float("inf"), -1, "", None])
def test_no_setting_of_any_method_takes_a_senseless_value(wrong):
    for table in (METHODS, LINK_METHODS):
        for name, method in table.items():
            for setting in asdict(method.settings):
                if (setting, wrong) not in (("answer", None), ("purify", None)):
                    with pytest.raises(gl.InputError, match=f"The setting {setting} must be"):
                        find_method(table, name, {setting: wrong})


@pytest.mark.parametrize("wrong", [float("nan"), float("inf"), -1, "5", True])
@pytest.mark.parametrize(
    "keyword", ["budget", "max_cost", "seed", "min_confidence", "num_classes", "agreement"]
)
def test_no_number_keyword_takes_a_senseless_value(label, keyword, wrong):
    with pytest.raises(gl.InputError, match=f"--{keyword.replace('_', '-')} must be"):
        label(graph_and_truth()[0], CLASSES, **{keyword: wrong})
