"""A column of HTML or Markdown as plain text."""

import html
import re

import pandas as pd

_BLOCKS = (
    "p|div|br|hr|li|[uod]l|d[td]|h[1-6]|t[rdh]|table|tbody|thead|pre|blockquote|section|article"
    "|figure|figcaption|header|footer|html|head|body|title|jats:(?:p|title|sec)"
)
_INLINE = r"a|b|i|u|s|em|strong|span|font|code|su[bp]|small|img|meta|link|iframe|center|\w+:[\w-]+"
_ATTRIBUTES = r"""(?:\s+[\w:-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>]+))?)*+\s*/?>"""
_HIDDEN = re.compile(r"<(script|style)\b[^<>]*>.*?</\1>|<!--.*?-->|<!doctype[^<>]*>", re.I | re.S)
_BLOCK = re.compile(rf"</?(?:{_BLOCKS}){_ATTRIBUTES}", re.IGNORECASE)
_TAG = re.compile(rf"</?(?:{_INLINE}){_ATTRIBUTES}", re.IGNORECASE)
_MARKDOWN = re.compile(
    r"!?\[([^\[\]]*)\]\((?:http|/)[^()]*+\)|\B\*\*(\w[^*\n]*+)\*\*\B|^#+ |^```\w*", re.M
)

_SIGNS_OF_HTML = rf"(?i)</(?:{_BLOCKS}|{_INLINE})>|<(?:p|br|li) ?/?>|&(?:amp|[lg]t|quot|nbsp|#\d+);"
_SIGNS_OF_MARKDOWN = r"\]\((?:http|/)|\B\*\*\w[^*\n]*\*\*\B|(?m:^##+ )"
_LEAST_SHARE = 0.1
"""If fewer of a column's cells have signs of a markup, those are taken for a part of the text."""
_OPENS_AS_HTML = r"(?i)(?:<|&lt;)(?:p|div|html|!doctype|!--|h[1-6]|ul|jats:p)\b"
_NO_TEXT = r"(?i:\[no \w+ available\])|NULL|nan|NaN|#N/A|<NA>"


def plain_text(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Remove the markup that a column is written in, and a program's signs for "no text"."""
    least = _LEAST_SHARE * (cells != "").sum()
    marked = cells.str.contains(_SIGNS_OF_HTML)
    if marked.sum() < least:
        marked &= cells.str.match(_OPENS_AS_HTML)
    if marked.any():
        cells = cells.mask(marked, cells[marked].map(_from_html))
    marked = cells.str.contains(_SIGNS_OF_MARKDOWN)
    if marked.sum() >= max(least, 1):
        cells = cells.mask(marked, cells[marked].map(lambda x: _MARKDOWN.sub(r"\1\2", x).strip()))
    return cells.mask(cells.str.fullmatch(_NO_TEXT), "")


def _from_html(cell: str) -> str:
    """Drop only the tags that HTML has, so that `vector<int>` stays."""
    if cell.startswith("&lt;"):  # It was escaped once more, as feeds and Reddit do.
        cell = html.unescape(cell)
    text = html.unescape(_TAG.sub("", _BLOCK.sub("\n", _HIDDEN.sub("", cell))))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
