"""Fonts: Fredoka One for headings, otherwise pygame-gui's Noto Sans, then the system's."""

import re
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from typing import Literal

import pygame
import pygame.freetype

type FontFace = Literal["body", "bold", "display"]

_NOTO_DIRECTORY = files("pygame_gui") / "data"
_FONT_PATHS: dict[FontFace, str] = {
    "body": str(_NOTO_DIRECTORY / "NotoSans-Regular.ttf"),
    "bold": str(_NOTO_DIRECTORY / "NotoSans-Bold.ttf"),
    "display": str(files("font_fredoka_one") / "files" / "FredokaOne-Regular.ttf"),
}
_SCRIPT_FONTS = {
    "[\u3040-\u30ff]": "NotoSansJP-{weight}.otf",
    "[\uac00-\ud7af]": "NotoSansKR-{weight}.ttf",
    "[\u3000-\u303f\u3400-\u9fff\uff00-\uffef]": "NotoSansSC-{weight}.otf",
    "[\u0600-\u06ff]": "NotoSansArabic-{weight}.ttf",
    "[\u0590-\u05ff]": "NotoSansHebrew-{weight}.ttf",
    "[\u10a0-\u10ff]": "NotoSansGeorgian-{weight}.ttf",
}
_PAGE_SIZE = 128  # code points; most scripts lie within one such page


def get_font_path(text: str, face: FontFace) -> str:
    """Return the path of the bundled font that suits `face` and the script of `text`."""
    for pattern, name in _SCRIPT_FONTS.items():
        if re.search(pattern, text):
            weight = "Regular" if face == "body" else "Bold"
            return str(_NOTO_DIRECTORY / name.format(weight=weight))
    has_non_latin1 = re.search("[^\x00-\xff’…]", text)
    return _FONT_PATHS["bold" if face == "display" and has_non_latin1 else face]


@lru_cache(maxsize=4096)
def find_glyph_font(character: str, preferred_path: str, face: FontFace) -> str:
    """Return the path of a font that has `character`, or else `preferred_path`."""
    latin_path = _FONT_PATHS["body" if face == "body" else "bold"]
    for path in (preferred_path, get_font_path(character, face), latin_path):
        if _count_glyphs(path, character):
            return path
    system_paths = _list_system_fonts(ord(character) // _PAGE_SIZE, face != "body")
    return next((path for path in system_paths if _count_glyphs(path, character)), preferred_path)


@lru_cache(maxsize=48)
def load_font(path: str, size: int, is_rtl: bool = False, script: str = "") -> pygame.Font:
    """The shaper joins and reorders letters only if it is given their ISO 15924 `script`."""
    # Gymnasium's environments and wrappers call `pygame.quit`, which invalidates every font.
    pygame.font.init()
    pygame.register_quit(load_font.cache_clear)
    font = pygame.Font(path, size)
    if is_rtl:
        font.set_direction(pygame.DIRECTION_RTL)
    if script:
        font.set_script(script)
    return font


@lru_cache(maxsize=256)
def _list_system_fonts(page_index: int, is_bold: bool) -> list[str]:
    """Return the paths of the fonts that cover a page of code points, the most complete first."""
    start = page_index * _PAGE_SIZE
    sample = "".join(filter(str.isprintable, map(chr, range(start + 1, start + _PAGE_SIZE, 8))))
    ranking = []
    for name in pygame.font.get_fonts():
        path = pygame.font.match_font(name, is_bold)
        # The LastResort font of macOS has a placeholder for every code point.
        if path and "lastresort" not in name and (count := _count_glyphs(path, sample)):
            ranking.append((-count, "sans" not in name, len(name), path))
    return [path for *_, path in sorted(ranking)]


def _count_glyphs(path: str, characters: str) -> int:
    """A font that is unreadable, or has bitmaps of a fixed size, counts as having none."""
    with suppress(OSError, pygame.error):
        font = _open_font_file(path)
        return sum(map(bool, font.get_metrics(characters))) if font.scalable else 0
    return 0


@lru_cache(maxsize=8)
def _open_font_file(path: str) -> pygame.freetype.Font:
    """Unlike `pygame.Font`, this type reports a missing glyph."""
    pygame.freetype.init()
    pygame.register_quit(_open_font_file.cache_clear)
    return pygame.freetype.Font(path, 12)
