"""The controls that select a difficulty or custom rules, and a spacing."""

from collections.abc import Callable
from functools import partial

from pygame import FRect
from pygame.typing import RectLike

from game.app.core.app import App
from game.app.routes import Route
from game.app.shared import formatting
from game.app.shared.legacy import split_columns
from game.app.ui.widgets import Callback, Widgets
from game.world.rules import CustomRules, RuleSet, Spacing

_GAP = 4


def draw_variant_selectors(
    ui: Widgets, app: App, rule_set_area: RectLike, spacing_area: RectLike, on_change: Callback
) -> None:
    """Draw the controls of `app.profile.variant`."""

    def select(rule_set: RuleSet | None = None, spacing: Spacing | None = None) -> None:
        app.profile.select_variant(rule_set, spacing)
        on_change()

    draw_rule_set_selector(ui, app, rule_set_area, app.profile.variant.rule_set, select)
    if distance := app.profile.variant.rules.pipe_distance:
        ui.draw_button(spacing_area, f"Pipes {distance} apart", on_change, enabled=False)
    else:
        select_spacing = partial(select, None)
        ui.draw_radio_group(
            spacing_area, formatting.SPACING_NAMES, app.profile.variant.spacing, select_spacing
        )


def draw_rule_set_selector(
    ui: Widgets, app: App, area: RectLike, selected: RuleSet, on_select: Callable[[RuleSet], object]
) -> None:
    """Draw the four difficulties and Custom: in one row, or in two if `area` is 68 high."""
    area = FRect(area)
    if area.h < 68:
        cells = split_columns(area, 5, _GAP)
    else:
        row = FRect(area.topleft, (area.w, (area.h - _GAP) / 2))
        cells = split_columns(row, 3, _GAP) + split_columns(row.move(0, row.h + _GAP), 2, _GAP)
    for cell, (difficulty, name) in zip(cells, formatting.DIFFICULTY_NAMES.items(), strict=False):
        ui.draw_button(cell, name, partial(on_select, difficulty), selected=difficulty == selected)
    ui.draw_button(
        cells[-1],
        selected.name if isinstance(selected, CustomRules) else "Custom…",
        app.make_opener(Route.CUSTOM, selected, on_select),
        selected=isinstance(selected, CustomRules),
    )
