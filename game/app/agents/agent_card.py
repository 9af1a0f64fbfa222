"""The panels of an agent's page: its training, its results and its learning curve."""

from collections.abc import Callable
from functools import cache, partial

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, TEXT
from game.app.agents.library import load_stored_results
from game.app.core.app import App
from game.app.core.evaluation_queue import EvaluationRequest
from game.app.render.scene import RenderState, Scene
from game.app.shared import components, formatting
from game.app.shared.learning_curves import build_chart
from game.app.ui.layout import BUTTON_HEIGHT, PADDING, Column, FontSize, Row, align_rect, inset_rect
from game.app.ui.widgets import Widgets
from game.lab.agent import Agent
from game.lab.evaluation.metrics import PipesPerCrash, describe_limit, get_stored_pipes_per_crash
from game.world.rules import DIFFICULTIES, SPACINGS, GameVariant
from saves.checkpoint import CheckpointMetadata

_RULES_COLUMN_WIDTH = 116


class AgentCard:
    def __init__(
        self, app: App, agent: Agent, variant: GameVariant, on_select: Callable[[GameVariant], None]
    ) -> None:
        """It shows the result on `variant`. `on_select` receives the one chosen in the table."""
        self.agent, self.variant = agent, variant
        self.results = load_stored_results(app).get_agent(agent.fingerprint)
        self._app = app
        self._on_select = on_select
        self._scene = Scene(app.profile.preferences)
        self._get_figure = cache(partial(get_stored_pipes_per_crash, self.results))

    def draw(self, ui: Widgets, area: FRect) -> None:
        canvas, metadata = ui.canvas, self.agent.metadata
        if not self._app.profile.preferences.technical_details:
            bird_area, facts_area = Row(area).split(2, 3)
            self._scene.draw(canvas, bird_area, RenderState(0, 0, [], [], 1, False))
            canvas.mask_corners(bird_area)
            components.draw_bird(canvas, "agent", bird_area, 5)
            result_area, training_area = Column(facts_area).split_evenly(2)
            self._draw_fact(ui, training_area, "How it learned", *_describe_training(metadata))
            self._draw_result(ui, result_area)
            return
        column = Column(area)
        training_area, result_area = Row(column.take(140)).split(9, 7)
        summary = formatting.describe_agent(metadata, is_technical=True)
        settings = f"{metadata.spacing} spacing, {metadata.preset} preset, seed {metadata.seed}"
        self._draw_fact(ui, training_area, f"Training: {settings}", summary, metadata.description)
        self._draw_result(ui, result_area)
        table_area, chart_area = Row(column.rest).split(9, 7)
        self._draw_table(ui, table_area)
        canvas.draw_panel(chart_area)
        build_chart("score", {"": metadata.curve}).draw(canvas, inset_rect(chart_area, 12))

    def _draw_fact(
        self, ui: Widgets, area: FRect, label: str, value: str, note: str, color: str = TEXT
    ) -> FRect:
        """Return the area of `note`."""
        ui.canvas.draw_panel(area)
        is_large = area.h > 200
        column = Column(area, padding=2 * PADDING if is_large else PADDING)
        statistic_area = column.take(components.STATISTIC_HEIGHT)
        components.draw_statistic(ui.canvas, label, value, statistic_area, color)
        size = FontSize.LARGE if is_large else FontSize.SMALL
        ui.canvas.draw_paragraph(note, column.rest, size, MUTED)
        return column.rest

    def _draw_result(self, ui: Widgets, area: FRect) -> None:
        evaluations, figure = self._app.evaluations, self._get_figure(self.variant.key)
        label = f"How good it is on {formatting.format_course(self.variant)}"
        request = EvaluationRequest(self.agent.name, self.variant)
        if (progress := evaluations.get_progress(request)) is not None:
            text = formatting.describe_evaluation_progress(progress)
            rest = self._draw_fact(ui, area, label, text, "", GOLD)
            ui.canvas.draw_progress_bar(align_rect(rest, rest.w, 12), progress, GOLD, INSET)
            return
        text = formatting.describe_pipes_per_crash(figure)
        color = GREEN if figure and figure.never_crashes else TEXT
        note = _explain_figure(figure)
        if figure and (limit := describe_limit(self.variant.key, figure)):
            has_room = not self._app.profile.preferences.technical_details
            note = f"{note} {limit}" if has_room else limit
        rest = self._draw_fact(ui, area, label, text, note, color)
        if not figure:
            button_area = align_rect(rest, 180, BUTTON_HEIGHT, "midleft")
            evaluate = partial(evaluations.add_request, request)
            ui.draw_button(button_area, "Evaluate", evaluate, icon="check")

    def _draw_table(self, ui: Widgets, area: FRect) -> None:
        ui.canvas.draw_panel(area)
        column = Column(area, gap=4, padding=12)
        heading = Row(column.take(18), gap=4)
        title_area = heading.take(_RULES_COLUMN_WIDTH)
        ui.canvas.draw_text("Pipes per crash", title_area, FontSize.SMALL, face="bold")
        for cell, spacing in zip(heading.split_evenly(len(SPACINGS)), SPACINGS, strict=True):
            components.draw_label(ui.canvas, spacing, cell, "center")
        rule_sets = dict.fromkeys([*DIFFICULTIES, self.agent.rule_set, self.variant.rule_set])
        for row_area, rule_set in zip(column.split_evenly(len(rule_sets)), rule_sets, strict=True):
            row, name = Row(row_area, gap=4), formatting.format_rule_set(rule_set)
            ui.canvas.draw_text(name, row.take(_RULES_COLUMN_WIDTH), FontSize.SMALL, MUTED)
            spacings = GameVariant(rule_set).rules.spacings
            for cell, spacing in zip(row.split_evenly(len(spacings)), spacings, strict=True):
                self._draw_cell(ui, cell, GameVariant(rule_set, spacing))

    def _draw_cell(self, ui: Widgets, cell: FRect, variant: GameVariant) -> None:
        key, select = variant.key, partial(self._on_select, variant)
        is_selected = variant == self.variant
        ui.draw_button(cell, key, select, "row", show_caption=False, selected=is_selected)
        value, note = self._format_result(key)
        value_area, note_area = Column(cell, gap=0, padding=4).split(3, 2)
        ui.canvas.draw_text(value, value_area, FontSize.BODY, TEXT, "display", "center")
        color = TEXT if is_selected else MUTED
        ui.canvas.draw_text(note, note_area, FontSize.LABEL, color, anchor="center")

    def _format_result(self, variant_key: str) -> tuple[str, str]:
        """Return the pipes per crash, and the evidence for it."""
        figure = self._get_figure(variant_key)
        notes = [figure.format_interval() if figure else ""]
        if verification := self.results.verifications.get(variant_key):
            count = verification.crashing_state_count
            notes.append(formatting.format_count(count, "crashing state"))
        elif evaluation := self.results.evaluations.get(variant_key):
            notes.append(formatting.format_count(evaluation.crash_count, "crash", "crashes"))
        note = ", ".join(filter(None, notes)) or "not evaluated"
        return figure.format_value() if figure else "–", note


def _describe_training(metadata: CheckpointMetadata) -> tuple[str, str]:
    """Return a headline and its explanation, for players."""
    if dataset := metadata.dataset:
        games = formatting.format_count(dataset.episode_count, "recorded game")
        note = f"It studied {games}, without playing any itself."
    else:
        note = (
            "That is how long its practice would take at your speed. "
            "It learned by trial and error, with the game running much faster."
        )
    if metadata.plugins:
        note += " Part of its learning was custom Python code."
    return formatting.describe_agent(metadata), note


def _explain_figure(figure: PipesPerCrash | None) -> str:
    if not figure:
        return ""
    if figure.never_crashes:
        return "Every situation that it can meet on this course was checked. It survives them all."
    if note := figure.format_note():
        return f"{note}."
    if figure.is_exact:
        return "This average is exact: every situation that it can meet here was checked."
    if figure.is_lower_bound:
        return "Its test games ended before they could show its limit, so it may be far better."
    if interval := figure.format_interval():
        return f"Judged from test games. The true average is likely {interval}."
    return "Judged from test games."
