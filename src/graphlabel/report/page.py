"""The page as one file that needs no network. Users' text reaches it only as JSON.

Its code is the ES modules in `web`. An import map carries each one inside the file, so the browser
links them itself and there is nothing to build.
"""

import base64
import hashlib
import html
import re
from importlib.resources import files
from string import Template

from graphlabel.report.encoding import to_json
from graphlabel.report.offline import report_data
from graphlabel.run.data import Run

_WEB = files("graphlabel.report") / "web"
_IMPORTED_FOLDER = re.compile(r'(?<=from ")\.[./]*/')


def report(run: Run) -> str:
    """Give the HTML of a run's read-only report."""
    parts = (to_json(name) + b":" + part for name, part in report_data(run).items())
    return render(b"{" + b",".join(parts) + b"}", review=False)


def render(data: bytes, *, review: bool) -> str:
    """Fill the HTML template with this JSON, the styles and the code of a report or a review."""
    modules, styles = _assets(".js", review), _assets(".css", review)
    addresses = {name: _as_address(code) for name, code in modules.items()}
    # No text in the data can hold the data's own hash, so none can pass for one of our scripts.
    nonce = hashlib.sha256(data).hexdigest()
    policy = (
        f"default-src 'none'; img-src data:; style-src 'nonce-{nonce}'; "
        f"script-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'"
    )
    return Template((_WEB / "index.html").read_text("utf-8")).substitute(
        kind="review" if review else "report",
        policy=policy + "; connect-src 'self'" * review,
        nonce=nonce,
        style="".join(styles.values()),
        modules=to_json({"imports": addresses}).decode(),
        data=data.decode(),
    )


def summary(run: Run) -> str:
    """Give a run's table of classes as an HTML fragment, for display in a notebook."""
    table = run.class_table().drop(columns="description").to_html(index=False, na_rep="")
    heading = f"<p>{html.escape(repr(run))}</p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{table}</div>'


def _assets(suffix: str, review: bool) -> dict[str, str]:
    """Read the shared files of a kind, and then those of the report or of the review, by name."""
    folders = _WEB, _WEB / ("review" if review else "report")
    found = (x for folder in folders for x in sorted(folder.iterdir(), key=lambda x: x.name))
    return {file.name: file.read_text("utf-8") for file in found if file.name.endswith(suffix)}


def _as_address(code: str) -> str:
    """Give a module as a data URL. It has no folder there, so it imports others by name alone."""
    encoded = base64.b64encode(_IMPORTED_FOLDER.sub("", code).encode()).decode()
    return f"data:text/javascript;base64,{encoded}"
