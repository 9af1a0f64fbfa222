"""The Tournament screen: all submissions fly the same pipes, beside their ranking."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, RED, TEXT
from game.app.agents.tournament_run import TournamentRun
from game.app.core.app import App, Screen
from game.app.core.tasks import ThreadTask
from game.app.shared import components, formatting
from game.app.shared.course_picker import draw_course_button
from game.app.shared.dialogs import Picker
from game.app.shared.file_dialog import FileDialog
from game.app.shared.transport import LiveTransport
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.layout import BUTTON_HEIGHT, CONTENT, Column, FontSize, Row, align_rect
from game.app.ui.scroll_list import ScrollList
from game.app.ui.widgets import Action, Widgets
from game.lab.agent import get_rule_set
from game.lab.evaluation.metrics import describe_limit
from game.lab.evaluation.tournament.archives import ZIP_SUFFIX, Extractor
from game.lab.evaluation.tournament.ranking import (
    CSV_FILE_NAME,
    RankingRow,
    describe_ties,
    write_ranking,
)
from game.lab.evaluation.tournament.runner import TournamentConfig
from game.lab.evaluation.tournament.submissions import Submission, find_submissions
from game.world.rules import GameVariant
from saves.agent_store import AgentEntry

_FIGURE_WIDTHS = (56, 112, 104)  # of the episode's score, pipes per crash, and its interval
_MAX_NOTE_LENGTH = 330


class TournamentScreen(Screen):
    def __init__(
        self,
        app: App,
        submissions: Sequence[Submission],
        config: TournamentConfig,
        extractor: Extractor | None = None,
    ) -> None:
        """It closes `extractor`, which holds the files of `submissions`."""
        super().__init__(app)
        self._extractor = extractor
        self.transport = LiveTransport((1, 4, 16))
        self.run = TournamentRun(app, self, submissions, config)
        self._selected_name = ""
        column = Column(CONTENT)
        self._footer = column.take_last(BUTTON_HEIGHT)
        self._field, self._panel = Row(column.rest).split(2, 3)
        column = Column(self._panel, gap=4, padding=12)
        self._title_area, self._heading_area = column.take(20), column.take(16)
        self._note_area = column.take_last(76)
        self._rows = ScrollList(column.rest, 10)

    @property
    def is_animating(self) -> bool:
        return not self.transport.is_paused

    def update(self, seconds: float) -> None:
        if self.run.bird_indices:
            for _ in self.transport.generate_ticks(seconds):
                self.run.step()
            self.run.playback.scene.update(seconds)

    def on_close(self) -> None:
        self.run.ranking.cancel()  # Windows cannot delete a file that the process has open
        if self._extractor:
            self._extractor.close()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self.transport.handle_command(command) or self._rows.handle_command(ui, command)

    def draw(self, ui: Widgets) -> None:
        app, run, canvas = self.app, self.run, ui.canvas
        components.draw_header(ui, app, "Tournament")
        if run.bird_indices:
            run.playback.draw(canvas, self._field, self.transport.interpolation_alpha)
        else:
            canvas.draw_panel(self._field)
            text = "Loading the AIs…" if run.loader.is_running else "No submission can fly."
            canvas.draw_text(text, self._field, FontSize.LARGE, MUTED, anchor="center")
        canvas.draw_panel(self._panel)
        self._draw_heading(canvas)
        self._draw_ranking(ui)
        footer = Row(self._footer)
        self.transport.draw(ui, footer.take(self._field.w))
        next_area, course_area, save_area = footer.split(3, 4, 3)
        start_next = partial(run.start_episode, run.episode_index + 1)
        ui.draw_button(next_area, "Next game", start_next, icon="right")
        draw_course_button(ui, app, course_area, run.config.variant, self._select_variant)
        title = f"Save {CSV_FILE_NAME}"
        open_dialog = app.make_opener(FileDialog, title, self._save_ranking, is_export=True)
        ui.draw_button(save_area, "Save CSV", open_dialog, enabled=run.is_ranked)

    def _select_variant(self, variant: GameVariant) -> None:
        if variant != self.run.config.variant:
            self.run.ranking.cancel()
            self.run.start_ranking(replace(self.run.config, variant=variant))

    def _save_ranking(self, directory: Path) -> None:
        path = write_ranking(directory, self.run.get_rows())
        self.app.notifications.show_message(f"Saved {path}")

    def _draw_heading(self, canvas: Canvas) -> None:
        run, state, row = self.run, self.run.ranking.progress, Row(self._title_area)
        status, color = "Final", GREEN
        if not run.is_ranked:
            status, color = "Provisional", GOLD
            track = align_rect(row.take_last(90), 90, 8)
            canvas.draw_progress_bar(track, state.progress if state else 0, GOLD, INSET)
        canvas.draw_text(status, row.take_last(90), FontSize.SMALL, color, "bold", "midright")
        games = formatting.format_count(run.config.episode_count, "game")
        title = f"{games} each, of up to {formatting.format_count(run.config.max_score, 'pipe')}"
        canvas.draw_text(title, row.rest, FontSize.SMALL, face="bold")
        rank_cell, _, _, *cells = _split_row(self._heading_area)
        components.draw_label(canvas, "Rank", rank_cell)
        labels = f"Game {run.episode_index + 1}", "Per crash", "95% interval"
        for cell, label in zip(cells, labels, strict=True):
            components.draw_label(canvas, label, cell.midright, "midright")

    def _draw_ranking(self, ui: Widgets) -> None:
        rows = self.run.get_rows()
        described = next((row for row in rows if row.name == self._selected_name), None)
        for index, area in self._rows.draw(ui, len(rows)):
            row = rows[index]
            select = partial(setattr, self, "_selected_name", row.name)
            is_selected = row.name == self._selected_name
            ui.draw_button(area, row.name, select, "row", show_caption=False, selected=is_selected)
            self._draw_row(ui.canvas, area, row)
            if ui.has_hover_or_focus(area):
                described = row
        note, color = self._get_note(described, rows)
        size = FontSize.LABEL if len(note) > 140 else FontSize.SMALL
        ui.canvas.draw_paragraph(note, self._note_area, size, color)

    def _draw_row(self, canvas: Canvas, area: FRect, row: RankingRow) -> None:
        run, draw_text = self.run, partial(canvas.draw_text, size=FontSize.SMALL)
        rank_cell, bird_cell, name_cell, game_cell, value_cell, interval_cell = _split_row(area)
        if row.rank:
            mark, color = ("", GOLD) if run.is_ranked else ("?", MUTED)
            draw_text(row.format_rank() + mark, rank_cell, color=color, face="bold")
        name_row = Row(name_cell, gap=2)
        if row.identical_to:
            canvas.draw_text("SAME", name_row.take_last(34), FontSize.LABEL, GOLD, "bold")
        elif row.similar_to:
            canvas.draw_text("ALIKE", name_row.take_last(34), FontSize.LABEL, GOLD, "bold")
        draw_text(row.name, name_row.rest, face="bold")
        draw_figure = partial(draw_text, anchor="midright")
        if row.error:
            canvas.draw_icon("cross", bird_cell, 13, RED)
            draw_figure("could not play", interval_cell, color=RED)
            return
        components.draw_bird(canvas, "player", bird_cell, 0.55, run.colors[row.name])
        if row.name in run.bird_indices:
            score, has_crashed = run.get_episode_result(row.name)
            text, color = (f"out {score}", MUTED) if has_crashed else (str(score), GREEN)
            draw_figure(text, game_cell, color=color)
        draw_figure(row.format_value(), value_cell)
        canvas.draw_text(
            row.format_interval(), interval_cell, FontSize.LABEL, MUTED, anchor="midright"
        )

    def _get_note(self, described: RankingRow | None, rows: list[RankingRow]) -> tuple[str, str]:
        """Return the text under the table, and its color."""
        run = self.run
        if run.ranking.error:
            return run.ranking.error, RED
        if described and (note := _describe_row(described)):
            return f"{described.name}: {note}", RED if described.error else TEXT
        notes = ["Ranked by pipes passed per crash.", *describe_ties(rows)]
        notes += describe_limit(run.config.variant.key).splitlines()
        if not run.is_ranked:
            notes.append("? marks a rank that can still change.")
        if error_count := sum(bool(row.error) for row in rows):
            notes.append(f"{error_count} could not play: select a row to see why.")
        if any(row.identical_to or row.similar_to for row in rows):
            notes.append("SAME or ALIKE: it flies as another AI does. Select it to see which.")
        if run.config.variant.rule_set in ("easy", "moderate"):
            notes.append("A steady beat passes these gaps: only Hard and General test sight.")
        return " ".join(notes), MUTED


def _describe_row(row: RankingRow) -> str:
    path = Path(row.path or row.name)  # a long one would crowd out the cause
    sentences = [row.format_note().replace(str(path), path.name)]
    if row.steps is not None:
        parent = f", starting from {row.parent}" if row.parent else ""
        sentences += [f"Its file claims {row.steps:,} steps{parent}", row.command or ""]
    text = ". ".join(filter(None, (sentence.rstrip(".") for sentence in sentences)))
    return textwrap.shorten(text, _MAX_NOTE_LENGTH, placeholder="…")


def _split_row(area: FRect) -> list[FRect]:
    """Return the cells of the rank, the bird, the name and the three figures."""
    row = Row(area.inflate(-16, 0), gap=4)
    figure_cells = [row.take_last(width) for width in reversed(_FIGURE_WIDTHS)]
    return [row.take(40), row.take(24), row.rest, *reversed(figure_cells)]


def open_tournament_picker(
    app: App, entries: Sequence[AgentEntry], variant: GameVariant | None
) -> None:
    """Ask who takes part: a class's submissions, or some of the library's `entries`."""
    owner = app.navigator.top

    def open_class(path: Path) -> None:
        extractor, config = Extractor(), TournamentConfig(variant or GameVariant("general"))
        app.tasks.submit(
            ThreadTask(find_submissions, app.store, [str(path)], False, extractor),
            owner,
            lambda submissions: app.open_screen(TournamentScreen, submissions, config, extractor),
        )

    def open_entries(selected: Sequence[AgentEntry]) -> None:
        submissions = [Submission(entry.name, entry.path) for entry in selected]
        config = TournamentConfig(variant or _find_common_variant(selected))
        app.open_screen(TournamentScreen, submissions, config)

    open_dialog = app.make_opener(
        FileDialog,
        "Choose a zip file or a folder",
        open_class,
        is_export=False,
        suffix=ZIP_SUFFIX,
        kind="zip file",
        directory_caption="Rank this folder",
    )
    items = [Action("A class’s submissions…", open_dialog, detail="a zip file or a folder")]
    own_entries = [entry for entry in entries if not entry.is_pretrained]
    groups = {"All AIs in the list": entries}
    if len(own_entries) < len(entries):
        groups["Only your AIs in the list"] = own_entries
    for caption, group in groups.items():
        if group:
            count = formatting.format_count(len(group), "AI")
            items.append(Action(caption, partial(open_entries, group), detail=count))
    app.open_screen(Picker, "Who takes part?", items)


def _find_common_variant(entries: Sequence[AgentEntry]) -> GameVariant:
    """Return the rules that all of `entries` trained on, or else General."""
    with suppress(ValueError):  # several rule sets, or invalid ones
        (rule_set,) = {get_rule_set(entry.metadata) for entry in entries if entry.metadata}
        return GameVariant(rule_set)
    return GameVariant("general")
