"""A result as a table, for a terminal and for a notebook."""

import html
import unicodedata
from typing import Any

WIDEST_CELL = 60


def _cell(value: object) -> str:
    text = "NULL" if value is None else str(value)
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[: WIDEST_CELL + 1])
    return text if len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 1] + "…"


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def as_text(types: dict[str, str], rows: list[dict[str, Any]], footer: str) -> str:
    lines = [[_cell(name) for name in types], *([_cell(row[name]) for name in types] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = (
        "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        for line in lines
    )
    return "\n".join([*(line.rstrip() for line in padded), footer])


def as_html(types: dict[str, str], rows: list[dict[str, Any]], footer: str) -> str:
    head = "".join(f'<th title="{html.escape(kind)}">{html.escape(name)}</th>' for name, kind in types.items())
    body = "".join(
        "<tr>" + "".join(f"<td>{html.escape(_cell(row[name]))}</td>" for name in types) + "</tr>" for row in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table><p>{footer}</p>"
