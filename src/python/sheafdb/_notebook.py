"""Results in notebooks: a table, and a picture that the console's code draws."""

from __future__ import annotations

import base64
import json
import os
from dataclasses import dataclass, field
from html import escape
from importlib import resources
from pathlib import Path as FilePath
from typing import TYPE_CHECKING, Any

from sheafdb import _errors
from sheafdb._elements import Edge, Node, Path
from sheafdb._export import _elements

if TYPE_CHECKING:
    from sheafdb._native import Result

_TABLE_ROWS = 50
_TABLE_COLUMNS = 50
_LONGEST_CELL = 200
_LONGEST_PROPERTY = 1000
_POLICY = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'"


def _fields(fields: dict[Any, Any]) -> str:
    return "{" + ", ".join(f"{name}: {_literal(value)}" for name, value in fields.items()) + "}"


def _literal(value: Any) -> str:
    if isinstance(value, Node | Edge):
        labels = ":" + "&".join(value.labels) if value.labels else ""
        inside = f"{labels} {_fields(value.properties) if value.properties else ''}".strip()
        return f"({inside})" if isinstance(value, Node) else f"[{inside}]"
    if isinstance(value, Path):
        text = _literal(value.nodes[0])
        for before, edge, after in zip(value.nodes, value.edges, value.nodes[1:], strict=False):
            arrow = "~{}~" if not edge.directed else "-{}->" if edge.source == before.id else "<-{}-"
            text += arrow.format(_literal(edge)) + _literal(after)
        return text
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, dict):
        return _fields(value)
    return "NULL" if value is None else repr(value) if isinstance(value, str) else str(value)


def _text(value: Any, longest: int) -> str:
    text = value if isinstance(value, str) else _literal(value)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _cell(value: Any) -> str:
    style = "text-align:left;white-space:pre-wrap" + (";opacity:.5" if value is None else "")
    return f'<td style="{style}">{escape(_text(value, _LONGEST_CELL))}</td>'


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def to_html(result: Result) -> str:
    """The first rows as a table. It moves the result's position."""
    if not result.columns:
        return "<p>No table.</p>"
    headings = "".join(
        f'<th style="text-align:left">{escape(name)}<br><small>{escape(_text(kind, 30))}</small></th>'
        for name, kind in zip(result.columns[:_TABLE_COLUMNS], result.types, strict=False)
    )
    rows = "".join(f"<tr>{''.join(map(_cell, row[:_TABLE_COLUMNS]))}</tr>" for row in result.fetchmany(_TABLE_ROWS))
    sizes = ((result.row_count, _TABLE_ROWS, "row"), (len(result.columns), _TABLE_COLUMNS, "column"))
    summary = ", ".join(
        (f"first {most} of " if count > most else "") + _counted(count, noun) for count, most, noun in sizes
    )
    # Without these classes, notebooks typeset what stands between dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><thead><tr>{headings}</tr></thead><tbody>{rows}</tbody></table><p><small>{summary}</small></p></div>"
    )


@dataclass(frozen=True)
class Picture:
    """A graph that shows itself as the last value of a notebook's cell, or through `IPython.display.display`."""

    page: str = field(repr=False)
    """A whole HTML page, which needs no network."""
    height: int

    def save(self, path: str | os.PathLike[str]) -> None:
        FilePath(path).write_text(self.page, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = f"width:100%;height:{self.height}px;border:1px solid #8884;border-radius:6px;box-sizing:border-box"
        return f'<iframe sandbox="allow-scripts" title="Graph" style="{style}" srcdoc="{escape(self.page)}"></iframe>'


def _drawable(element: Node | Edge) -> dict[str, Any]:
    properties = [[name, _text(value, _LONGEST_PROPERTY)] for name, value in element.properties.items()]
    common = {"id": str(element.id), "labels": element.labels, "properties": properties}
    if isinstance(element, Node):
        return common
    ends = {"source": str(element.source), "destination": str(element.destination)}
    return {**common, **ends, "undirected": not element.directed}


def _script(attributes: str, content: Any) -> str:
    # Without `<`, no text can end the element.
    return f"<script {attributes}>" + json.dumps(content).replace("<", "\\u003c") + "</script>"


def show(result: Result, *, max_rows: int = 2000, height: int = 480) -> Picture:
    """Draws the nodes and edges in the first `max_rows` rows."""
    found = {(type(element), element.id): element for element in _elements(result.fetchmany(max_rows))}
    if not found and result.row_count and max_rows:
        raise _errors.from_message("22G03", "there is nothing to draw: return nodes, edges or paths")
    hint = f"From the first {max_rows:,} of {result.row_count:,} rows." if result.row_count > max_rows else ""
    folder = resources.files("sheafdb") / "_console"
    modules = {
        file.name: "data:text/javascript;base64," + base64.b64encode(file.read_bytes()).decode()
        for file in folder.iterdir()
        if file.name.endswith(".js")
    }
    parts = [
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>Graph</title><style>{(folder / 'graph.css').read_text(encoding='utf-8')}</style>",
        _script('type="importmap"', {"imports": modules}),
        _script('type="application/json" id="data"', {"elements": list(map(_drawable, found.values())), "hint": hint}),
        '<script type="module">import "notebook.js";</script><body>',
    ]
    return Picture("".join(parts), int(height))
