"""Color constants."""

from typing import NamedTuple

BACKGROUND, PANEL, INSET, BORDER = "#141b2d", "#1f2942", "#111727", "#34426a"
TEXT, MUTED, DARK = "#f5f3ea", "#a5b1cf", "#1b2138"
GOLD, BLUE, PINK, GREEN, RED = "#ffc93c", "#62c4ff", "#ff8fc0", "#6fe0a6", "#ff7d6e"
ENTRY_BORDER, SELECTION = "#4a5c92", "#42589a"
OVERLAY = "#0c142cdc"  # translucent; dims inactive areas
DISABLED_BUTTON, DISABLED_TEXT = "#252f4d", "#66739a"


class ButtonColors(NamedTuple):
    normal: str
    hovered: str
    pressed: str
    text: str
    selected: str = "#dfe8ff"
    selected_text: str = DARK


BUTTON_COLORS = {
    "plain": ButtonColors("#31406a", "#41548a", "#28345a", TEXT),
    "primary": ButtonColors(GOLD, "#ffdb70", "#eab020", DARK),
    "danger": ButtonColors("#c8453c", "#de5b50", "#a93730", "#ffffff"),
    "row": ButtonColors("#26324f", "#334269", "#222c49", TEXT, SELECTION, "#ffffff"),
}
