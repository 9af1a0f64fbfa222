"""The one button for the course, and the dialog behind it."""

from collections.abc import Callable, Sequence
from functools import partial

from pygame import FRect

from game.app.core.app import App
from game.app.routes import Route
from game.app.shared import formatting
from game.app.shared.components import draw_label, draw_list_row
from game.app.shared.dialogs import Dialog
from game.app.ui.layout import BUTTON_HEIGHT, LINE_HEIGHT, Column, Row
from game.app.ui.widgets import Action, Widgets
from game.lab.rule_sets import CHALLENGES, load_challenge, resolve_variant
from game.world.rules import DIFFICULTIES, CustomRules, GameVariant, RuleSet, Spacing

type VariantCallback = Callable[[GameVariant], object]


class CoursePicker(Dialog):
    """Choosing the rules closes it. `on_select` is called for every change."""

    size = (760, 520)
    cancel_caption, is_cancel_default = "Close", False

    def __init__(
        self, app: App, variant: GameVariant, on_select: VariantCallback, has_spacing: bool = True
    ) -> None:
        super().__init__(app, "Course")
        self._variant = variant
        self._on_select = on_select
        self._has_spacing = has_spacing

    def draw_body(self, ui: Widgets) -> None:
        column, selected = Column(self.body, gap=6), self._variant.rule_set
        has_spacing = self._has_spacing and len(self._variant.rules.spacings) > 1
        spacing_row = Row(column.take_last(BUTTON_HEIGHT)) if has_spacing else None
        challenges = list(map(load_challenge, CHALLENGES))
        is_custom = isinstance(selected, CustomRules) and selected not in challenges
        custom_area = column.take_last(56)
        groups: dict[str, Sequence[RuleSet]] = {"Classic": DIFFICULTIES, "Challenges": challenges}
        for area, (label, rule_sets) in zip(
            Row(column.rest).split(1, 1), groups.items(), strict=True
        ):
            group = Column(area, gap=6)
            draw_label(ui.canvas, label, group.take(LINE_HEIGHT))
            for row, rule_set in zip(group.split_evenly(len(rule_sets)), rule_sets, strict=True):
                action = Action(
                    name := formatting.format_rule_set(rule_set),
                    partial(self.close_and_call, partial(self._select_rules, rule_set)),
                    detail=CHALLENGES.get(name) or formatting.describe_rule_set(rule_set),
                    selected=rule_set == selected,
                )
                draw_list_row(ui, row, action, default=action.selected)
        open_editor = self.app.make_opener(Route.CUSTOM, selected, self._select_rules)
        detail = "Moon, Sprint and others, or a course that you design."
        if is_custom:
            detail = f"Now: {formatting.format_rule_set(selected)}"
        callback = partial(self.close_and_call, open_editor)
        action = Action("Custom…", callback, detail=detail, selected=is_custom)
        draw_list_row(ui, custom_area, action, default=is_custom)
        if spacing_row:
            label_area, options_area = spacing_row.split(1, 1)
            draw_label(ui.canvas, "Room between pipes", label_area)
            spacing = self._variant.spacing
            ui.draw_radio_group(
                options_area, formatting.SPACING_NAMES, spacing, self._select_spacing
            )

    def _select_rules(self, rule_set: RuleSet) -> None:
        self._on_select(resolve_variant(self._variant._replace(rule_set=rule_set)))

    def _select_spacing(self, spacing: Spacing) -> None:
        self._variant = self._variant._replace(spacing=spacing)
        self._on_select(self._variant)


def draw_course_button(
    ui: Widgets,
    app: App,
    area: FRect,
    variant: GameVariant,
    on_select: VariantCallback,
    has_spacing: bool = True,
) -> None:
    opener = app.make_opener(CoursePicker, variant, on_select, has_spacing)
    with ui.name_widgets("Course"):
        ui.draw_button(area, formatting.format_course(variant), opener, icon="down")
