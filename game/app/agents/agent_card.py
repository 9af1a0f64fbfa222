"""The right part of the Agents screen: one agent's details, results and learning curve."""

from contextlib import suppress
from functools import partial

from pygame import FRect

from assets.palette import BLUE, GOLD, GREEN, INSET, MUTED, RED, TEXT
from game.app.core.app import App
from game.app.core.evaluation_queue import EvaluationRequest
from game.app.shared import components, formatting, learning_curves, legacy
from game.app.shared.dialogs import Picker
from game.app.shared.legacy import split_columns
from game.app.ui.canvas import Canvas
from game.app.ui.widgets import Action, Widgets
from game.errors import USER_ERRORS
from game.lab.agent import get_rule_set
from game.lab.rule_sets import list_rules, load_rules
from game.lab.training.differences import list_differences
from game.world.rules import DIFFICULTIES, CustomRules, GameVariant, RuleSet
from saves.agent_store import AgentEntry
from saves.checkpoint import CheckpointMetadata
from saves.results import AgentResults
from saves.snapshots import has_snapshots

_DETAILS = FRect(304, 62, 636, 164)
_TABLE = FRect(304, 234, 336, 258)
_CHART = FRect(648, 234, 292, 258)
_ROW_HEIGHT = 44


class AgentCard:
    def __init__(self, app: App, entry: AgentEntry, results: AgentResults, error: str) -> None:
        """`error` is why the agent cannot be used, if it cannot."""
        self._app = app
        self.entry = entry
        self.results = results
        self.error = error
        metadata = None if error else entry.metadata
        self.has_snapshots = not error and has_snapshots(entry.path)
        self._differences = list_differences(metadata) if metadata else []
        self._custom_rules = _list_custom_rules(app, metadata) if metadata else []

    def draw(self, ui: Widgets) -> None:
        canvas, metadata = ui.canvas, self.entry.metadata
        canvas.draw_panel(_DETAILS)
        components.draw_bird(canvas, "agent", (_DETAILS.x + 46, _DETAILS.y + 38), 1.4)
        position = _DETAILS.x + 86, _DETAILS.y + 24
        canvas.draw_text(self.entry.name, position, 24, BLUE, "display", width=_DETAILS.w - 102)
        if metadata:
            self._draw_details(ui, metadata)
        if metadata and not self.error:
            self._draw_table(ui)
            canvas.draw_panel(_CHART)
            chart = learning_curves.build_chart("score", {"": metadata.curve})
            chart.draw(canvas, _CHART.inflate(-24, -20))
        else:
            canvas.draw_panel(_TABLE.union(_CHART))
            canvas.draw_paragraph(self.error, _TABLE.union(_CHART).inflate(-40, -40), 15, RED)

    def _draw_details(self, ui: Widgets, metadata: CheckpointMetadata) -> None:
        canvas = ui.canvas
        left, width = _DETAILS.x + 86, _DETAILS.w - 102
        canvas.draw_text(_format_details(metadata), (left, _DETAILS.y + 49), 13, width=width)
        canvas.draw_paragraph(metadata.description, (left, _DETAILS.y + 60, width, 38), 13, MUTED)
        row = FRect(_DETAILS.x + 12, _DETAILS.bottom - 64, _DETAILS.w - 24, 26)
        if self._differences:
            ui.draw_button(
                row, "Changed settings", self._open_differences, "row", show_caption=False
            )
            count = len(self._differences)
            heading = f"{count} {'change' if count == 1 else 'changes'} from the preset:"
            offset = 14 + canvas.draw_text(heading, (row.x + 8, row.centery), 12, GOLD, "bold")
            text = ", ".join(f"{each.key} = {each.value}" for each in self._differences)
            canvas.draw_text(text, (row.x + offset, row.centery), 12, width=row.w - offset - 28)
            canvas.draw_icon("right", (row.right - 14, row.centery), 14, MUTED)
        row = FRect(row.x, _DETAILS.bottom - 34, row.w, 24)
        canvas.draw_panel(row, INSET, 6)
        canvas.draw_text(metadata.command, (row.x + 8, row.centery), 11, MUTED, width=row.w - 16)

    def _open_differences(self) -> None:
        app = self._app
        items = [
            Action(
                each.key,
                lambda: None,
                detail=f"{each.value:.28}  (preset: {each.preset_value:.28})",
            )
            for each in self._differences
        ]
        app.navigator.open_screen(Picker(app, "Changes from the preset", items))

    def _draw_table(self, ui: Widgets) -> None:
        canvas = ui.canvas
        canvas.draw_panel(_TABLE)
        canvas.draw_text("Pipes per crash", (_TABLE.x + 12, _TABLE.y + 18), 12, face="bold")
        columns = FRect(_TABLE.x + 108, _TABLE.y + 32, _TABLE.w - 116, _ROW_HEIGHT - 4)
        for cell, spacing in zip(
            split_columns(columns, 2, 4), formatting.SPACING_NAMES, strict=True
        ):
            components.draw_label(canvas, spacing, (cell.centerx, _TABLE.y + 18), "center")
        rule_sets: list[RuleSet] = [*DIFFICULTIES]
        if isinstance(self._app.profile.variant.rule_set, CustomRules):
            rule_sets.append(self._app.profile.variant.rule_set)
        elif self._custom_rules:
            rule_sets.append(max(self._custom_rules, key=self._has_result))
        for index, rule_set in enumerate(rule_sets):
            row = columns.move(0, _ROW_HEIGHT * index)
            name = formatting.format_rule_set(rule_set)
            if isinstance(rule_set, CustomRules):
                area = _TABLE.x + 8, row.y + 4, 96, row.h - 8
                ui.draw_button(area, name, self._open_rules_picker, icon="down")
            else:
                canvas.draw_text(name, (_TABLE.x + 12, row.centery), 14, MUTED)
            spacings = GameVariant(rule_set).rules.spacings
            for cell, spacing in zip(split_columns(row, len(spacings), 4), spacings, strict=True):
                self._draw_cell(ui, cell, GameVariant(rule_set, spacing))

    def _has_result(self, custom_rules: CustomRules) -> bool:
        """The agent's own rules count as having one, so that they show by default."""
        keys = self.results.evaluations.keys() | self.results.verifications.keys()
        variants = [GameVariant(custom_rules, spacing) for spacing in custom_rules.rules.spacings]
        is_own = bool(self.entry.metadata and self.entry.metadata.custom_rules)
        return is_own or any(variant.key in keys for variant in variants)

    def _open_rules_picker(self) -> None:
        app = self._app

        def select_rules(custom_rules: CustomRules) -> None:
            app.profile.select_variant(custom_rules)

        items = []
        for custom_rules in self._custom_rules:
            score, note = format_result(self.results, GameVariant(custom_rules).key)
            detail = f"{score} pipes per crash, {note}" if score else note
            items.append(
                Action(custom_rules.name, partial(select_rules, custom_rules), detail=detail)
            )
        app.navigator.open_screen(Picker(app, f"{self.entry.name} on custom courses", items))

    def _draw_cell(self, ui: Widgets, cell: FRect, variant: GameVariant) -> None:
        app, canvas = self._app, ui.canvas
        select = partial(app.profile.select_variant, *variant)
        is_selected = variant == app.profile.variant
        ui.draw_button(cell, variant.key, select, "row", show_caption=False, selected=is_selected)
        progress = app.evaluations.get_progress(EvaluationRequest(self.entry.name, variant))
        if progress is not None:
            _draw_cell_progress(canvas, cell, progress)
            return
        score, note = format_result(self.results, variant.key)
        is_proven = self.results.is_proven_safe(variant.key)
        position = cell.centerx, cell.y + 14
        if is_proven and not score:
            canvas.draw_icon("check", position, 18, GREEN)
        else:
            canvas.draw_text(score or "–", position, 16, TEXT, "display", "center", cell.w - 6)
        color = GREEN if is_proven else MUTED
        canvas.draw_text(note, (cell.centerx, cell.y + 30), 11, color, "body", "center", cell.w - 4)


def format_result(results: AgentResults, variant_key: str) -> tuple[str, str]:
    """Return the pipes per crash, which is empty without an evaluation, and a note."""
    score, note = "", "not evaluated"
    if evaluation := results.evaluations.get(variant_key):
        score = formatting.format_score(evaluation.total_score, evaluation.crash_count)
        note = formatting.format_count(evaluation.crash_count, "crash", "crashes")
    if verification := results.verifications.get(variant_key):
        count = verification.crashing_state_count
        note = formatting.format_count(count, "crashing state", "crashing states")
        return score, note if count else "never crashes"
    return score, note


def _draw_cell_progress(canvas: Canvas, cell: FRect, progress: float) -> None:
    status = f"evaluating {progress:.0%}" if progress else "waiting"
    canvas.draw_text(status, (cell.centerx, cell.y + 14), 12, GOLD, anchor="center")
    canvas.draw_progress_bar((cell.x + 10, cell.y + 27, cell.w - 20, 5), progress, GOLD, INSET)


def _list_custom_rules(app: App, metadata: CheckpointMetadata) -> list[CustomRules]:
    """Return the agent's own rules, if they are custom, and then all others that are valid."""
    rule_sets = [get_rule_set(metadata)]
    for path in list_rules(app.store.data_directory).values():
        with suppress(*USER_ERRORS):
            rule_sets.append(load_rules(app.store.data_directory, path))
    return [each for each in dict.fromkeys(rule_sets) if isinstance(each, CustomRules)]


def _format_details(metadata: CheckpointMetadata) -> str:
    summary = legacy.format_agent_summary(metadata)
    return (
        f"{summary} · {metadata.spacing} spacing · {metadata.preset} preset · seed {metadata.seed}"
    )
