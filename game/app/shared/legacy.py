"""Positional drawing, for the screens that do not use `ui.layout` yet."""

from pygame import FRect
from pygame.typing import Point, RectLike

from assets.palette import TEXT
from game.app.shared import components, formatting
from game.app.ui.canvas import Canvas
from game.app.ui.layout import Row
from game.app.ui.widgets import Callback, Widgets
from game.world.rules import GameVariant
from saves.checkpoint import CheckpointMetadata


def split_columns(area: RectLike, count: int, gap: float = 8) -> list[FRect]:
    return Row(area, gap).split_evenly(count)


def draw_statistic(
    canvas: Canvas, name: str, value: str, position: Point, width: float, color: str = TEXT
) -> None:
    area = FRect(position[0], position[1] - 7, width, 0)
    components.draw_statistic(canvas, name, value, area, color)


def draw_pause_button(ui: Widgets, paused: bool, on_toggle: Callback) -> None:
    caption, icon = ("Carry on", "play") if paused else ("Pause", "pause")
    area = 20, 548, 52, 38
    ui.draw_button(area, caption, on_toggle, "primary", icon=icon, show_caption=False, default=True)


def format_variant(variant: GameVariant) -> str:
    spacing = f", {variant.spacing} spacing" if len(variant.rules.spacings) > 1 else ""
    return formatting.format_rule_set(variant.rule_set) + spacing


def format_agent_summary(metadata: CheckpointMetadata) -> str:
    return formatting.describe_agent(metadata, is_technical=True)
