"""The page as one file that needs no network. Users' text reaches it only as JSON."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from graphlabel.report.data import describe
from graphlabel.run.data import Run


def report(run: Run) -> str:
    """Give the HTML of a run's read-only report."""
    return render(describe(run, np.zeros(0, np.int64))[0], review=False)


def render(data: dict[str, Any], *, review: bool) -> str:
    """Fill the HTML template with the data, styles and scripts, adding the controls if `review`."""

    def asset(name: str) -> str:
        return (files("graphlabel.report") / name).read_text("utf-8")

    style = asset("page.css")
    script = asset("page.js") + (asset("review.js") if review else "") + "start();\n"
    policy = (
        f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; "
        f"script-src '{_digest(script)}'; base-uri 'none'; form-action 'none'"
    )
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return Template(asset("page.html")).substitute(
        policy=policy + "; connect-src 'self'" * review,
        style=style,
        script=script,
        data=text.replace("<", "\\u003c"),
    )


def summary(run: Run) -> str:
    """Give a run's table of classes as an HTML fragment, for display in a notebook."""
    table = run.class_table().drop(columns="description").to_html(index=False, na_rep="")
    heading = f"<p>{html.escape(repr(run))}</p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{table}</div>'


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
