"""A column of HTML or Markdown as plain text."""

import html
import re

import pandas as pd

_BLOCKS = (
    "p|div|br|hr|li|[uod]l|d[td]|h[1-6]|t[rdh]|table|tbody|thead|pre|blockquote|section|article"
    "|figure|figcaption|header|footer|html|head|body|title|jats:(?:p|title|sec)"
)
_INLINE = r"a|b|i|u|s|em|strong|span|font|code|su[bp]|small|img|meta|link|iframe|center|\w+:[\w-]+"
_ATTRIBUTES = r"""(?:\s+[\w:-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>]+))?)*\s*/?>"""
_HIDDEN = re.compile(
    r"<(script|style)\b[^<>]*>.*?(?:</\1>|$)|<!--.*?(?:-->|$)|<!doctype[^<>]*>", re.I | re.S
)
_BLOCK = re.compile(rf"</?(?:{_BLOCKS}){_ATTRIBUTES}", re.IGNORECASE)
_TAG = re.compile(rf"</?(?:{_INLINE}){_ATTRIBUTES}", re.IGNORECASE)
_MARKDOWN = re.compile(
    r"!?\[([^\[\]]*)\]\([^()\s]*[/.][^()\s]*\)|\*\*(\S[^*\n]*)\*\*|^#+ |^```\w*", re.M
)

_SIGNS_OF_HTML = rf"(?i)</(?:{_BLOCKS}|{_INLINE})>|<(?:p|br|li) ?/?>|&(?:amp|[lg]t|quot|nbsp|#\d+);"
_SIGNS_OF_MARKDOWN = r"\]\((?:http|/)|\*\*\w[^*\n]*\*\*|(?m:^##+ )"
_LEAST_SHARE = 0.1
"""If fewer of a column's cells have signs of a markup, those are taken for a part of the text."""
_PLACEHOLDER = r"(?i)\[no \w+ available\]"


def plain_text(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Remove the markup that a column is written in, and a database's words for "no text"."""
    least = max(_LEAST_SHARE * (cells != "").sum(), 1)
    if cells.str.contains(_SIGNS_OF_HTML).sum() >= least:
        cells = cells.map(_from_html)
    if cells.str.contains(_SIGNS_OF_MARKDOWN).sum() >= least:
        cells = cells.map(lambda cell: _MARKDOWN.sub(r"\1\2", cell).strip())
    return cells.mask(cells.str.fullmatch(_PLACEHOLDER), "")


def _from_html(cell: str) -> str:
    """Drop only the tags that HTML has, so that `vector<int>` stays."""
    text = html.unescape(_TAG.sub("", _BLOCK.sub("\n", _HIDDEN.sub("", cell))))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
