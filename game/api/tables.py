"""Aligned tables for the terminal."""

import unicodedata
from collections.abc import Sequence


def format_table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Return a line for each of `rows`. `alignments` has "<" or ">" for each column."""
    rows = [list(map(remove_control_characters, row)) for row in rows]
    widths = [max(map(_get_display_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for cell, width, alignment in zip(row, widths, alignments, strict=True):
            padding = " " * (width - _get_display_width(cell))
            cells.append(cell + padding if alignment == "<" else padding + cell)
        lines.append("  ".join(cells).rstrip())
    return lines


def remove_control_characters(text: str) -> str:
    """A terminal would interpret those in a submitted file's text."""
    return "".join(each if each.isprintable() else "?" for each in text)


def _get_display_width(text: str) -> int:
    """A terminal gives a CJK character two columns."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)
