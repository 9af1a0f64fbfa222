"""How results appear in a notebook, which looks for methods such as `_repr_html_`."""

import base64
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from game.api.tables import format_table


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]  # the first is the header
    alignments: str  # "<" or ">" for each column


type Blocks = list[str | Table]  # a string is one line


class TextDisplay:
    """A notebook shows `str(self)` in place of the `repr`."""

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


class TableDisplay:
    """Gives the same lines and tables as text for a terminal, and as HTML for a notebook."""

    def _list_blocks(self) -> Blocks:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join(
            block if isinstance(block, str) else "\n".join(format_table(*block))
            for block in self._list_blocks()
        )

    def _repr_html_(self) -> str:
        return "".join(
            format_html_line(block) if isinstance(block, str) else _format_html_table(block)
            for block in self._list_blocks()
        )


def format_html_line(line: str) -> str:
    return f"<div>{escape(line)}</div>"


def format_html_image(data: bytes, image_format: str, description: str) -> str:
    return f'<img src="{encode_image_uri(data, image_format)}" alt="{escape(description)}">'


def encode_image_uri(data: bytes, image_format: str) -> str:
    """A saved notebook then keeps the image, even if its file changes."""
    return f"data:image/{image_format};base64,{base64.b64encode(data).decode()}"


def _format_html_table(table: Table) -> str:
    def format_row(cells: Sequence[str], tag: str) -> str:
        sides = ("left" if each == "<" else "right" for each in table.alignments)
        return "".join(
            f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )

    header, *rows = table.rows
    body = "".join(f"<tr>{format_row(row, 'td')}</tr>" for row in rows)
    return f"<table><thead><tr>{format_row(header, 'th')}</tr></thead><tbody>{body}</tbody></table>"
