"""One Bellman update of the agent in Watch, for DQN and Double DQN side by side."""

from collections.abc import Callable, Sequence

from pygame import FRect

from assets.palette import GOLD, INSET, MUTED, TEXT
from game.app.agents.inspector import PolicyInspector
from game.app.core.app import App
from game.app.shared import components, formatting
from game.app.shared.dialogs import Dialog
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.layout import Column, FontSize, Row
from game.app.ui.widgets import Action, Widgets
from game.lab.agent import Agent
from game.lab.training.bellman import ACTION_NAMES, BellmanUpdate, UpdateExplainer

_ROW_HEIGHT = 21


class UpdateDialog(Dialog):
    """Shows the newest complete transition, which ends at the paused moment."""

    size = (920, 580)
    cancel_caption = "Close"

    def __init__(
        self, app: App, agent: Agent, inspector: PolicyInspector, step_game: Callable[[], None]
    ) -> None:
        """`step_game` advances Watch by one tick."""
        super().__init__(app, f"One update of {agent.name}")
        self._explainer = UpdateExplainer(app.store, agent)
        self._inspector = inspector
        self._step_game = step_game
        self.bellman_update = self._compute_update()

    def get_actions(self) -> Sequence[Action]:
        return [Action("Next tick", self._show_next_tick, "step", style="primary")]

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command == "step":
            self._show_next_tick()
        return command == "step"

    def draw_body(self, ui: Widgets) -> None:
        canvas, update, column = ui.canvas, self.bellman_update, Column(self.body)
        notes = " ".join(update.notes)
        height = canvas.measure_paragraph_height(notes, self.body.w, FontSize.SMALL)
        canvas.draw_paragraph(notes, column.take_last(height), FontSize.SMALL, MUTED)
        for rows, weights in (
            (update.get_target_rows(), (3, 1, 1)),
            (update.get_value_rows(), (1,) * 5),
        ):
            _draw_table(canvas, column.take_last(len(rows) * _ROW_HEIGHT + 8), rows, weights)
        state_area, action_area, next_area = Row(column.rest, gap=20).split(2, 3, 2)
        tick_count = formatting.format_count(len(update.rewards), "tick")
        for area, label, observation in (
            (state_area, "Observation s", update.observation),
            (next_area, f"Observation s', {tick_count} later", update.next_observation),
        ):
            cell = Column(area, gap=2)
            canvas.draw_text(label, cell.take(16), FontSize.SMALL, face="bold")
            self._inspector.draw_input(canvas, cell.rest, observation)
        cell = Column(action_area, gap=2)
        action = ACTION_NAMES[update.action].title()
        area = cell.take(components.STATISTIC_HEIGHT)
        components.draw_statistic(canvas, "Action", action, area, GOLD)
        canvas.draw_paragraph(update.describe_rewards(), cell.rest, FontSize.SMALL)

    def _show_next_tick(self) -> None:
        """After a crash, this skips the fall."""
        steps = self._inspector.steps
        last_step = steps[-1] if steps else None
        while steps and steps[-1] is last_step:
            self._step_game()
        self.bellman_update = self._compute_update()

    def _compute_update(self) -> BellmanUpdate:
        """At the start of a game, it first plays on until one transition is complete."""
        steps, n_step = self._inspector.steps, self._explainer.n_step
        while len(steps) < n_step and not (steps and steps[-1].clearance < 0):
            self._step_game()
        return self._explainer.compute_update(list(steps)[-n_step:])


def _draw_table(
    canvas: Canvas, area: FRect, rows: Sequence[Sequence[str]], weights: Sequence[float]
) -> None:
    canvas.draw_panel(area, INSET, 8)
    row_areas = Column(area.inflate(-16, 0), gap=0, padding=4).split_evenly(len(rows))
    for index, (row_area, (label, *texts)) in enumerate(zip(row_areas, rows, strict=True)):
        label_area, *cells = Row(row_area).split(*weights)
        canvas.draw_text(label, label_area, FontSize.SMALL, MUTED)
        for cell, text in zip(cells, texts, strict=True):
            color = TEXT if index else GOLD
            canvas.draw_text(text, cell, FontSize.SMALL, color, "bold", "midright")
