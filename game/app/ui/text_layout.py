"""Measures and renders text that mixes scripts and directions.

SDL_ttf shapes one font, script and direction per call, so a line is split into runs. The base
direction is always left-to-right, as the UI is in English. Sizes are in pixels.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import pygame
from pygame import Surface

from assets import fonts
from assets.fonts import FontFace

_JOINERS = "\u200c\u200d"  # zero width, but part of the spelling in Persian and Indic scripts
# ISO 15924 codes of the scripts that need no shaping rules of their own, and so can share a run.
_UNSHAPED_SCRIPTS = {"Zyyy", "Zinh", "Latn", "Grek", "Cyrl", "Hani", "Hira", "Kana", "Hang"}
_LATIN_TEXT = re.compile("[\x00-\xff\u2010-\u2026\u2153\u2212]*")  # all that the UI itself writes
_FULL_WIDTH_SPACE = "\u3000"
_RTL_LETTERS = "\u0590-\u065f\u066a-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
# Neutral characters and numbers that follow a right-to-left letter take its direction
# (Unicode Standard Annex 9, rules N1 and I1). The digits of a number stay left-to-right.
_RTL_SPAN = re.compile(rf"[{_RTL_LETTERS}](?:[\W_]*?[{_RTL_LETTERS}\d])*[{_JOINERS}]*")
_RTL_SPAN_PART = re.compile(
    rf"(?P<letters>[{_RTL_LETTERS}][{_RTL_LETTERS}{_JOINERS}]*)"
    rf"|(?P<number>\d+(?:[.,:]\d+)*)|[^{_RTL_LETTERS}\d]+"
)


@dataclass(frozen=True)
class TextRun:
    """A substring with one font and one direction."""

    text: str
    start_index: int
    font: pygame.Font
    is_rtl: bool
    left: int
    width: int

    def get_x(self, index: int) -> int:
        """Return the x of the boundary before character `index` of the line, within this run."""
        advance = self.font.size(self.text[: max(index - self.start_index, 0)])[0]
        advance = min(advance, self.width)
        return self.left + (self.width - advance if self.is_rtl else advance)


def is_displayable(character: str) -> bool:
    return character.isprintable() or character in _JOINERS or character == _FULL_WIDTH_SPACE


def sanitize_text(text: str) -> str:
    """Replace undisplayable characters with spaces: SDL_ttf raises on NUL and on surrogates."""
    return "".join(character if is_displayable(character) else " " for character in text)


@lru_cache(maxsize=256)
def layout_line(text: str, face: FontFace, size: int) -> tuple[TextRun, ...]:
    """Return the runs of sanitized `text` from left to right. There is at least one."""
    runs = []
    left = 0
    for start, end, is_rtl in _split_by_direction(text):
        parts = _split_by_font(text, start, end, face)
        for index, substring, path, script in reversed(parts) if is_rtl else parts:
            font = fonts.load_font(path, size, is_rtl, script)
            width = font.size(substring)[0]
            runs.append(TextRun(substring, index, font, is_rtl, left, width))
            left += width
    return tuple(runs)


def measure_line(text: str, face: FontFace, size: int) -> int:
    return sum(run.width for run in layout_line(text, face, size))


def get_cursor_x(runs: tuple[TextRun, ...], index: int) -> int:
    """Return the x of a text cursor that follows the first `index` characters."""
    preceding = [run for run in runs if run.start_index < max(index, 1)]
    return max(preceding, key=lambda run: run.start_index).get_x(index)


def truncate_line(text: str, face: FontFace, size: int, max_width: int) -> str:
    if measure_line(text, face, size) <= max_width:
        return text
    return text[: _count_fitting(text, face, size, max_width, "…")] + "…"


def render_line(text: str, face: FontFace, size: int, color: str) -> Surface:
    runs = layout_line(text, face, size)
    # SDL_ttf raises on non-empty text of zero width.
    images = [run.font.render(run.text if run.width else "", True, color) for run in runs]
    if _is_plain(runs):
        return images[0]
    # Some fonts are much taller than others, so the baseline follows the Latin font.
    latin_font = fonts.load_font(fonts.get_font_path("", face), size)
    height = max(image.height for image in images)
    baseline = (height - latin_font.get_height()) // 2 + latin_font.get_ascent()
    line = Surface((measure_line(text, face, size), height), pygame.SRCALPHA)
    for run, image in zip(runs, images, strict=True):
        line.blit(image, (run.left, baseline - run.font.get_ascent()))
    return line


def render_paragraph(text: str, size: int, color: str, width: int, centered: bool) -> Surface:
    if _is_plain(runs := layout_line(text, "body", size)):
        (run,) = runs
        run.font.align = pygame.FONT_CENTER if centered else pygame.FONT_LEFT
        return run.font.render(text if run.width else "", True, color, wraplength=width)
    lines = [render_line(line, "body", size, color) for line in _wrap_lines(text, size, width)]
    line_height = fonts.load_font(fonts.get_font_path("", "body"), size).get_linesize()
    paragraph = Surface((width, line_height * len(lines)), pygame.SRCALPHA)
    for index, line in enumerate(lines):
        left = (width - line.width) // 2 if centered else 0
        paragraph.blit(line, (left, index * line_height + (line_height - line.height) // 2))
    return paragraph


def _is_plain(runs: tuple[TextRun, ...]) -> bool:
    return len(runs) == 1 and not runs[0].is_rtl


def _split_by_font(
    text: str, start: int, end: int, face: FontFace
) -> list[tuple[int, str, str, str]]:
    """Return `(start, substring, font path, script)` of each part of `text[start:end]`."""
    span = text[start:end]
    preferred_path = fonts.get_font_path(span, face)
    if _LATIN_TEXT.fullmatch(span):
        return [(start, span, preferred_path, "")]
    # Imported here, as it would add 15 ms to every launch.
    from fontTools.unicodedata import script as get_script  # type: ignore[import-untyped]

    starts: list[tuple[int, str, str]] = []
    for index, character in enumerate(span, start):
        path = fonts.find_glyph_font(character, preferred_path, face)
        script = get_script(character)
        if starts and (script == "Zinh" or (script == "Zyyy" and path == starts[-1][1])):
            continue  # combining marks, joiners and punctuation belong to the preceding letter
        script = "" if script in _UNSHAPED_SCRIPTS else script
        if not starts or starts[-1][1:] != (path, script):
            starts.append((index, path, script))
    ends = [*(index for index, *_ in starts[1:]), end]
    return [
        (index, text[index:stop], path, script)
        for (index, path, script), stop in zip(starts, ends, strict=True)
    ]


def _split_by_direction(text: str) -> Iterator[tuple[int, int, bool]]:
    """Yield `(start, end, is_rtl)` of each run in visual order."""
    index = 0
    for span in _RTL_SPAN.finditer(text):
        if index < span.start():
            yield index, span.start(), False
        parts = list(_RTL_SPAN_PART.finditer(text, *span.span()))
        for part in reversed(parts):
            yield part.start(), part.end(), part.lastgroup != "number"
        index = span.end()
    if index < len(text) or not text:
        yield index, len(text), False


def _count_fitting(text: str, face: FontFace, size: int, max_width: int, suffix: str = "") -> int:
    """Return the length of the longest prefix of `text` that fits `max_width` with `suffix`."""
    return bisect_right(
        range(1, len(text) + 1),
        max_width,
        key=lambda length: measure_line(text[:length] + suffix, face, size),
    )


def _wrap_lines(text: str, size: int, width: int) -> Iterator[str]:
    while text:
        length = max(_count_fitting(text, "body", size, width), 1)
        space_index = text.rfind(" ", 0, length + 1)
        if length < len(text) and space_index > 0:
            length = space_index
        yield text[:length]
        text = text[length:].lstrip(" ")
