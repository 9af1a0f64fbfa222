"""How results appear in a notebook, which looks for methods such as `_repr_html_`."""

import base64
from collections.abc import Sequence
from html import escape
from typing import Any


class TextDisplay:
    """A notebook shows `str(self)` in place of the `repr`."""

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def format_html_table(rows: Sequence[Sequence[Any]]) -> str:
    """The first of `rows` is the header. Every cell is escaped."""

    def format_row(cells: Sequence[Any], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(format_row(row, "td") for row in rows[1:])
    return f"<table><thead>{format_row(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"


def format_html_lines(lines: Sequence[str]) -> str:
    return f"<p>{'<br>'.join(map(escape, lines))}</p>"


def format_html_image(data: bytes, image_format: str, description: str) -> str:
    return f'<img src="{encode_image_uri(data, image_format)}" alt="{escape(description)}">'


def encode_image_uri(data: bytes, image_format: str) -> str:
    """A saved notebook then keeps the image, even if its file changes."""
    return f"data:image/{image_format};base64,{base64.b64encode(data).decode()}"
