"""The Tournament screen: all submissions fly the same pipes, beside their ranking."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, RED, TEXT
from game.app.agents.tournament_run import TournamentRun
from game.app.core.app import App, Screen
from game.app.shared import components, formatting, legacy
from game.app.shared.dialogs import Picker
from game.app.shared.file_dialog import FileDialog
from game.app.shared.variant_selectors import draw_variant_selectors
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.scroll_list import ScrollList
from game.app.ui.widgets import Action, Widgets
from game.lab.evaluation.tournament.ranking import CSV_FILE_NAME, Standing, write_ranking
from game.lab.evaluation.tournament.runner import TournamentConfig
from game.lab.evaluation.tournament.submissions import Submission, find_submissions
from saves.agent_store import AgentEntry

SPEEDS = {1: "1×", 4: "4×"}
_FIELD = FRect(20, 62, 400, 472)
_PANEL = FRect(432, 62, 508, 472)
_ROWS = FRect(440, 118, 492, 366)
_NOTE = FRect(446, 488, 480, 40)
# The right edges of the columns of figures.
_EPISODE_X, _SCORE_X, _INTERVAL_X = 712, 806, 922
_STEP_BUDGET_SECONDS = 0.005  # per frame


class TournamentScreen(Screen):
    def __init__(
        self, app: App, submissions: Sequence[Submission], config: TournamentConfig | None = None
    ) -> None:
        """Without `config`, the tournament has the default options and the selected variant."""
        super().__init__(app)
        config = config or TournamentConfig(app.profile.variant)
        app.profile.variant = config.variant
        self.speed = 1
        self.paused = False
        self.run = TournamentRun(submissions, app.profile.preferences)
        self.run.start_ranking(config)
        self._rows = ScrollList(_ROWS, 12)
        self._selected_name = ""

    @property
    def is_animating(self) -> bool:
        return not self.paused

    def update(self, seconds: float) -> None:
        run = self.run
        run.poll()
        if self.paused or not run.bird_indices:
            return
        deadline = time.perf_counter() + _STEP_BUDGET_SECONDS
        for _ in range(self.speed):
            run.playback.update(seconds)
            if run.is_episode_over:
                run.start_episode(run.episode_index + 1)
            if time.perf_counter() > deadline:
                break

    def on_close(self) -> None:
        self.run.job.stop()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        match command:
            case "pause":
                self._toggle_pause()
            case "faster" | "slower":
                self.speed = max(SPEEDS) if command == "faster" else min(SPEEDS)
            case _:
                return self._rows.handle_command(ui, command)
        return True

    def draw(self, ui: Widgets) -> None:
        app, run = self.app, self.run
        components.draw_header(ui, app, "Tournament")
        open_dialog = app.make_opener(
            FileDialog, f"Save {CSV_FILE_NAME}", self._save_ranking, is_export=True
        )
        ui.draw_button((432, 14, 130, 36), "Save CSV", open_dialog, enabled=run.is_ranked)
        self._draw_field(ui.canvas)
        self._draw_ranking(ui)
        legacy.draw_pause_button(ui, self.paused, self._toggle_pause)
        ui.draw_radio_group((80, 548, 104, 38), SPEEDS, self.speed, partial(setattr, self, "speed"))
        start_next = partial(run.start_episode, run.episode_index + 1)
        ui.draw_button((192, 548, 130, 38), "Next game", start_next, icon="step")
        draw_variant_selectors(
            ui, app, (354, 548, 404, 38), (766, 548, 174, 38), self._restart_ranking
        )

    def _toggle_pause(self) -> None:
        self.paused = not self.paused

    def _restart_ranking(self) -> None:
        if self.app.profile.variant != self.run.config.variant:
            self.run.job.stop()
            self.run.start_ranking(replace(self.run.config, variant=self.app.profile.variant))

    def _save_ranking(self, directory: Path) -> None:
        path = write_ranking(directory, self.run.get_standings())
        self.app.notifications.show_message(f"Saved {path}")

    def _draw_field(self, canvas: Canvas) -> None:
        if self.run.bird_indices:
            self.run.playback.draw(canvas, _FIELD)
            return
        canvas.draw_panel(_FIELD)
        text = "Loading the agents…" if self.run.is_loading else "No submission can fly."
        canvas.draw_text(text, _FIELD.center, 17, MUTED, anchor="center")

    def _draw_ranking(self, ui: Widgets) -> None:
        canvas, run = ui.canvas, self.run
        canvas.draw_panel(_PANEL)
        state, config = run.job.last_value, run.config
        title = f"{config.episode_count:,} games each, capped at {config.max_score:,}"
        canvas.draw_text(title, (_NOTE.x, 82), 14, face="bold", width=300)
        if run.is_ranked:
            canvas.draw_text("Final", (_NOTE.right, 82), 13, GREEN, "bold", "midright")
        else:
            area = _NOTE.right - 160, 78, 160, 8
            canvas.draw_progress_bar(area, state.progress if state else 0, GOLD, INSET)
        components.draw_label(canvas, "Rank", (_NOTE.x, 106))
        for label, x in (
            (f"Game {run.episode_index + 1}", _EPISODE_X),
            ("Per crash", _SCORE_X),
            ("95% interval", _INTERVAL_X),
        ):
            components.draw_label(canvas, label, (x, 106), "midright")
        standings = run.get_standings()
        described = next((each for each in standings if each.name == self._selected_name), None)
        for index, row in self._rows.draw(ui, len(standings)):
            standing = standings[index]
            select = partial(setattr, self, "_selected_name", standing.name)
            is_selected = standing.name == self._selected_name
            ui.draw_button(
                row, standing.name, select, "row", show_caption=False, selected=is_selected
            )
            self._draw_row(canvas, row, standing)
            if ui.has_hover_or_focus(row):
                described = standing
        note, color = self._get_note(described, standings)
        canvas.draw_paragraph(note, _NOTE, 11 if len(note) > 140 else 12, color)

    def _draw_row(self, canvas: Canvas, row: FRect, standing: Standing) -> None:
        y, name = row.centery, standing.name
        draw_figure = partial(canvas.draw_text, size=13, anchor="midright")
        if standing.rank:
            canvas.draw_text(standing.format_rank(), (row.x + 8, y), 13, GOLD, "bold")
        name_width = canvas.draw_text(name, (row.x + 64, y), 13, face="bold", width=130)
        if standing.error:
            canvas.draw_icon("cross", (row.x + 48, y), 13, RED)
            left = row.x + 76 + name_width
            # A long path would leave no room for the cause.
            path = Path(standing.path or name)
            error = standing.error.replace(str(path), path.name)
            canvas.draw_text(error, (left, y), 11, RED, width=_INTERVAL_X - left)
            return
        components.draw_bird(canvas, "player", (row.x + 48, y), 0.55, self.run.colors[name])
        if standing.identical_to:
            canvas.draw_text("SAME", (row.x + 70 + name_width, y), 9, RED, "bold")
        if (index := self.run.bird_indices.get(name)) is not None:
            playback = self.run.playback
            has_crashed = playback.birds[index].crashed
            text = f"{'out ' if has_crashed else ''}{playback.scores[index]}"
            draw_figure(text, (_EPISODE_X, y), color=MUTED if has_crashed else GREEN)
        if standing.pipes is not None and standing.crashes is not None:
            draw_figure(formatting.format_score(standing.pipes, standing.crashes), (_SCORE_X, y))
            draw_figure(standing.format_interval(), (_INTERVAL_X, y), color=MUTED, width=112)

    def _get_note(self, described: Standing | None, standings: list[Standing]) -> tuple[str, str]:
        """Return the text under the table, and its color."""
        if self.run.job.error:
            return self.run.job.error, RED
        if described and described.error:
            return described.error, RED
        if described and described.identical_to:
            return f"{described.name} is {described.format_note()}.", TEXT
        note = "Ranked by pipes passed per crash. = marks a tie: the intervals overlap."
        if error_count := sum(bool(standing.error) for standing in standings):
            return f"{note} {error_count} could not play: see the end of the list.", MUTED
        if self.run.config.variant.rule_set in ("easy", "moderate"):
            return (
                f"{note} A steady beat passes these gaps: only Hard and General test sight.",
                MUTED,
            )
        return note, MUTED


def open_tournament_picker(app: App, entries: Sequence[AgentEntry]) -> None:
    """Ask who takes part: a directory of submissions, or some of the library's `entries`."""

    def open_directory(path: Path) -> None:
        submissions = find_submissions(app.store, [str(path)], may_run_code=False)
        app.navigator.open_screen(TournamentScreen(app, submissions))

    def open_directory_dialog() -> None:
        title = "Choose the folder of submissions"
        app.navigator.open_screen(
            FileDialog(
                app, title, open_directory, is_export=False, directory_caption="Rank this folder"
            )
        )

    def open_entries(selected: Sequence[AgentEntry]) -> None:
        submissions = [Submission(entry.name, entry.path) for entry in selected]
        app.navigator.open_screen(TournamentScreen(app, submissions))

    items = [
        Action(
            "A folder of submissions…", open_directory_dialog, detail="ana/best.safetensors is ana"
        )
    ]
    own_entries = [entry for entry in entries if not entry.is_pretrained]
    groups = {"All agents in the list": entries}
    if len(own_entries) < len(entries):
        groups["Only your agents in the list"] = own_entries
    for caption, group in groups.items():
        if group:
            count = formatting.format_count(len(group), "agent", "agents")
            items.append(Action(caption, partial(open_entries, group), detail=count))
    app.navigator.open_screen(Picker(app, "Who takes part?", items))
