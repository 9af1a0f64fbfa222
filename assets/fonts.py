"""Font selection: Fredoka One for headings, otherwise pygame-gui's Noto Sans fonts."""

import re
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Literal

import pygame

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


def get_font_path(text: str, face: FontFace) -> str:
    """Return the path of the font closest to `face` that has glyphs for `text`."""
    for pattern, name in _SCRIPT_FONTS.items():
        if re.search(pattern, text):
            weight = "Regular" if face == "body" else "Bold"
            return str(_NOTO_DIRECTORY / name.format(weight=weight))
    has_non_latin1 = re.search("[^\x00-\xff’…]", text)
    return _FONT_PATHS["bold" if face == "display" and has_non_latin1 else face]


@lru_cache(maxsize=48)
def load_font(path: str, size: int, is_rtl: bool = False) -> pygame.Font:
    # Gymnasium's environments and wrappers call `pygame.quit`, which invalidates every font.
    pygame.font.init()
    pygame.register_quit(load_font.cache_clear)
    font = pygame.Font(path, size)
    if is_rtl:
        font.set_direction(pygame.DIRECTION_RTL)
        # The shaper joins Arabic letters only if it is told the script.
        font.set_script("Arab" if "Arabic" in Path(path).name else "Hebr")
    return font
