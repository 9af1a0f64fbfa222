"""Stump it: the player places pipes until the AI crashes, and it then trains on that trap."""

import statistics
from functools import partial
from typing import Literal

import pygame
from pygame import FRect

from assets.palette import BORDER, GOLD, MUTED, RED
from game.app.core.app import App, Screen
from game.app.gameplay.overlay import FIELD
from game.app.shared.achievements import announce_bird, list_unlocked_birds
from game.app.shared.components import draw_header, draw_label, draw_statistic
from game.app.shared.course_picker import draw_course_button
from game.app.shared.dialogs import ConfirmDialog, NameDialog, Picker
from game.app.shared.formatting import format_course, format_experience
from game.app.shared.recording_actions import copy_result
from game.app.ui.commands import Command
from game.app.ui.layout import BUTTON_HEIGHT, CONTENT, GAP, PADDING, Column, FontSize, Row
from game.app.ui.widgets import Action, Widgets
from game.app.versus import stump_text
from game.app.versus.rival_attempts import AttemptsView
from game.app.versus.stump_field import SKIN, TrapField
from game.app.versus.stump_session import StumpSession
from game.app.versus.stump_text import Message
from game.lab.agent import Agent
from game.lab.stump.levels import DEFAULT_VARIANT, StumpGame, describe_result
from game.lab.stump.training import LessonProgress
from game.lab.stump.traps import TrapEpisode, to_pipe_sequence
from game.world.rules import GameVariant
from saves.stump import MAX_PIPE_COUNT, MAX_STAR_COUNT, GapTops

type State = Literal["placing", "crashed", "lesson", "review"]

MIN_LESSON_SECONDS = 3  # a quicker lesson would end before its first attempt
RESULT_GUARD_SECONDS = 0.6  # a press that was meant for one more pipe must not leave the result
_HEADING_HEIGHT = 26
_MESSAGE_AREA = CONTENT.inflate(0, 2 * GAP)  # close to the header, to clear the highest gap
_BUTTON_ROW = Column(CONTENT).take_last(BUTTON_HEIGHT)


class StumpScreen(Screen):
    _cursor_top: int  # the gap top of the next pipe
    _is_dragging: bool

    def __init__(self, app: App, variant: GameVariant | None = None) -> None:
        super().__init__(app)
        self._open_game(variant or DEFAULT_VARIANT)

    @property
    def game(self) -> StumpGame:
        return self.session.game

    @property
    def episode(self) -> TrapEpisode:
        return self._field.episode

    @property
    def is_animating(self) -> bool:
        return not self.session.error and (self.state == "lesson" or self._field.is_flying)

    @property
    def _is_waiting(self) -> bool:
        """Whether Back has the focus only because there is no primary button."""
        return self.state == "lesson" and not (self.session.error or self.focus)

    def update(self, seconds: float) -> None:
        self._state_seconds += seconds
        if self.session.error:
            return
        if self.state == "lesson":
            self._update_lesson(seconds)
            return
        if self._is_dragging:
            self._is_dragging = pygame.mouse.get_pressed()[0]
            if not self._is_dragging:
                self._place_pipe()
        was_flying = self._field.is_flying
        self._field.update(seconds)
        if self.state == "placing" and was_flying and not self._field.is_flying:
            self._finish_playback()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if self.state != "placing" or self.session.error:
            return self._is_waiting and command in ("accept", "space")
        if command in ("up", "down"):
            tops = self.episode.rules.gap_tops
            index = tops.index(self._cursor_top) + (1 if command == "down" else -1)
            self._cursor_top = tops[min(max(index, 0), len(tops) - 1)]
            ui.focus = self.focus = None  # so that Enter places the pipe
        elif command == "click":
            self._move_cursor(ui, ui.current_event.pos)
            self._is_dragging = True
        elif command == "key" and ui.current_event.key == pygame.K_BACKSPACE:
            self._undo_pipe()
        else:
            self._is_dragging &= command != "interrupt"
            return False
        return True

    def on_close(self) -> None:
        self.session.close()

    def draw(self, ui: Widgets) -> None:
        canvas, is_ready = ui.canvas, not self.session.error
        if is_ready and self.state == "lesson":
            self._draw_lesson(ui)
        elif is_ready:
            self._field.draw(canvas)
            if self.state == "placing":
                self._draw_cursor(ui)
        header = draw_header(ui, self.app, "Stump it", is_over_scenery=True)
        ui.draw_button(header.take_last(96), "More…", partial(self._open_more, is_ready))
        draw_course_button(
            ui, self.app, header.take_last(200), self.game.variant, self._select_variant
        )
        if self.session.error:
            self._draw_message(ui, Message("It cannot go on", self.session.error, RED), False)
        elif self.state != "lesson":
            self._draw_message(ui, self._get_message(), True)
            if self.state == "crashed":  # the message must not hide a crash behind it
                self._field.draw_bird(canvas)
        if self._is_waiting:
            ui.hide_focus_ring()
        actions, row = self._get_actions(), Row(_BUTTON_ROW)
        for action in actions:
            area = row.take_last(250) if action.style == "primary" else row.take(150)
            ui.draw_action(area, action)

    def _open_game(self, variant: GameVariant, starts_over: bool = False) -> None:
        self._set_state("placing")
        self.session = StumpSession(self.app, variant, starts_over)
        if not self.session.error:
            self._resume_game()

    def _reopen(self, variant: GameVariant | None = None, starts_over: bool = False) -> None:
        self.session.close()
        self._open_game(variant or self.game.variant, starts_over)

    def _select_variant(self, variant: GameVariant) -> None:
        self._reopen(variant)
        if self.game.variant != variant:
            self.app.notifications.show_message(
                f"Stump it uses only the narrowest gaps of {format_course(variant)}."
            )

    def _set_state(self, state: State) -> None:
        self.state = state
        self._state_seconds = 0.0
        self._is_dragging = False
        self.focus = None

    def _resume_game(self) -> None:
        level = self.game.level
        if self.game.is_perfect:
            self._start_review()
        elif level.is_training_due and level.traps:
            self._start_lesson()
        else:
            self._start_level()
            if level.traps:
                self._set_tops(level.traps[-1])

    def _start_level(self) -> None:
        self._field = TrapField(self.app, self.game.create_episode())
        self._tried_clearances: dict[GapTops, int] = {}
        self._cursor_top = statistics.median_low(self.episode.rules.gap_tops)
        self._pointer: tuple[int, int] | None = None
        self._restart_trap()

    def _set_tops(self, tops: GapTops) -> None:
        self.episode.set_tops(tops)
        if not self.episode.crashed:
            self._set_state("placing")

    def _place_pipe(self) -> None:
        """During a flight, the pipe waits for the bird."""
        if len(self.episode.tops) < MAX_PIPE_COUNT:
            self._set_tops((*self.episode.tops, self._cursor_top))

    def _undo_pipe(self) -> None:
        if tops := tuple(self.episode.tops):
            self._cursor_top, focus = tops[-1], self.focus
            self._set_tops(tops[:-1])
            self.focus = focus  # for several in a row

    def _restart_trap(self) -> None:
        """Keep the hinted pipes, apart from the one that completes the answer."""
        level = self.game.level
        self._set_tops(level.answer[: min(level.hint_count, len(level.answer) - 1)])

    def _reveal_answer(self, pipe_count: int) -> None:
        with self.session.catch_errors():
            self._set_tops(self.game.reveal_answer(pipe_count))

    def _finish_playback(self) -> None:
        tops = tuple(self.episode.tops)
        self._tried_clearances[tops] = self.episode.get_last_clearance()
        if not self.episode.crashed:
            self.app.play_sound("point")
            return
        earlier_skins = list_unlocked_birds(self.app)
        with self.session.catch_errors():
            self.game.add_trap(tops)
        for skin in list_unlocked_birds(self.app):
            if skin not in earlier_skins:
                announce_bird(self.app, skin)
        self._set_state("crashed")
        self.app.play_sound("medal" if self.game.level.star_count == MAX_STAR_COUNT else "win")

    def _request_lesson(self) -> None:
        if self._state_seconds >= RESULT_GUARD_SECONDS:
            with self.session.catch_errors():
                self.game.request_training()
                self._start_lesson()

    def _start_lesson(self) -> None:
        game = self.game
        pipe_sequence = to_pipe_sequence(game.variant, game.traps[-1])
        self._attempts = AttemptsView(self.app, game.agent, game.variant, SKIN, pipe_sequence)
        self._lesson_progress: LessonProgress | None = None
        self._shown_fraction = 0.0
        self._set_state("lesson")

    def _update_lesson(self, seconds: float) -> None:
        session = self.session
        session.poll_lesson(seconds)
        if session.progress and session.progress is not self._lesson_progress:
            self._lesson_progress = session.progress
            self._attempts.set_policy(Agent(session.progress.checkpoint))
        fraction = self._lesson_progress.fraction if self._lesson_progress else 0
        if not self.game.level.is_training_due:
            self._attempts.set_policy(self.game.agent)
            fraction = 1
            if not self.game.traps:  # another window has started over
                self._start_level()
            elif self._state_seconds >= MIN_LESSON_SECONDS:
                self._start_review()
                self.app.play_sound("medal" if self.game.is_perfect else "point")
        self._shown_fraction = min(fraction, self._state_seconds / MIN_LESSON_SECONDS)
        self._attempts.update(seconds)

    def _start_review(self) -> None:
        """Show the new level on the last trap. It needs one more pipe to see ahead."""
        self._field = TrapField(self.app, self.game.create_episode())
        for trap in self.game.traps[-1:]:
            self._field.max_cleared_count = len(trap)
            self.episode.set_tops((*trap, trap[-1]))
        self._set_state("review")

    def _get_actions(self) -> list[Action]:
        if self.session.error:
            return [Action("Try again", self._reopen, "restart", style="primary")]
        if self.state == "lesson":
            return []
        game = self.game
        if self.state == "review" and game.is_perfect:
            keep = Action("Keep this AI…", self._ask_for_name, style="primary")
            new_game = Action("New AI…", self._confirm_new_game)
            return [Action("Copy result", self._copy_result), new_game, keep]
        if self.state == "review":
            return [Action(f"Play level {game.level_number}", self._start_level, style="primary")]
        actions = [
            Action("Undo", self._undo_pipe, "left"),
            Action("Start again", self._restart_trap, "restart"),
        ]
        if self.state == "crashed":
            return [*actions, Action("Let it learn", self._request_lesson, style="primary")]
        return [
            *actions,
            Action("Hint", partial(self._reveal_answer, game.level.hint_count + 1), "eye"),
            Action("Show answer", partial(self._reveal_answer, len(game.level.answer))),
            Action("Place pipe", self._place_pipe, style="primary"),
        ]

    def _get_message(self) -> Message:
        if self.state == "review":
            return stump_text.describe_lesson_result(self.game)
        if self.state == "crashed":
            return stump_text.describe_crash(self.game, len(self.episode.tops))
        return stump_text.describe_placement(self.game, self.episode)

    def _move_cursor(self, ui: Widgets, pixel: tuple[int, int]) -> None:
        self._cursor_top = self._field.find_nearest_top(ui.canvas.to_layout_point(pixel).y)

    def _draw_cursor(self, ui: Widgets) -> None:
        pointer = ui.pointer
        # On its way to a button, the pointer must not move the pipe.
        is_over_field = ui.canvas.to_layout_point(pointer).y < _BUTTON_ROW.top
        has_moved = self._pointer not in (None, pointer)
        if has_moved and is_over_field and self is self.app.navigator.top:
            self._move_cursor(ui, pointer)
        self._pointer = pointer
        tops = tuple(self.episode.tops)
        tried = {
            key[-1]: value for key, value in self._tried_clearances.items() if key[:-1] == tops
        }
        self._field.draw_cursor(ui.canvas, self._cursor_top, tried)

    def _draw_lesson(self, ui: Widgets) -> None:
        progress, caption = self._lesson_progress, "Getting ready to learn…"
        if not self.game.level.is_training_due:
            caption = "It has learned your trap"
        elif progress and progress.is_searching:
            caption = "Looking for its next weak spot…"
        elif progress:
            caption = (
                f"Learning: {format_experience(progress.checkpoint.metadata.step_count)} played"
            )
        self._attempts.draw(ui.canvas, FIELD, ui.canvas.window_rect)
        self._attempts.draw_progress(ui.canvas, FIELD, self._shown_fraction, caption)

    def _draw_message(self, ui: Widgets, message: Message, has_statistics: bool) -> None:
        canvas, row = ui.canvas, Row(_MESSAGE_AREA.inflate(-2 * PADDING, 0), gap=PADDING)
        statistics_area = row.take_last(250) if has_statistics else None
        detail_height = canvas.measure_paragraph_height(message.detail, row.rest.w)
        card = Column(_MESSAGE_AREA).take(_HEADING_HEIGHT + detail_height + GAP)
        ui.reserved_areas.append(card)
        canvas.draw_panel(card)
        content = card.inflate(0, -GAP)
        column = Column(content.clip(row.rest), gap=0)
        heading_area = column.take(_HEADING_HEIGHT)
        canvas.draw_text(message.heading, heading_area, FontSize.HEADING, message.color, "display")
        canvas.draw_paragraph(message.detail, column.rest, color=MUTED)
        if statistics_area:
            self._draw_statistics(ui, content.clip(statistics_area))

    def _draw_statistics(self, ui: Widgets, area: FRect) -> None:
        canvas, game = ui.canvas, self.game
        level_area, par_area, stars_area = Row(area).split(2, 2, 3)
        draw_statistic(canvas, "Level", str(game.level_number), level_area)
        draw_statistic(canvas, "Par", str(len(game.level.answer) or "-"), par_area)
        if self.state == "review":
            total = f"{sum(game.star_counts)} of {MAX_STAR_COUNT * len(game.star_counts)}"
            draw_statistic(canvas, "Total stars", total, stars_area, GOLD)
            return
        column = Column(stars_area, gap=0)
        draw_label(canvas, f"Stars: {game.level.star_count}", column.take(14))
        row = Row(column.take(32), gap=2)
        for index in range(MAX_STAR_COUNT):
            color = GOLD if index < game.level.star_count else BORDER
            canvas.draw_icon("star", row.take(28), 28, color)

    def _open_more(self, is_ready: bool) -> None:
        actions = [
            Action("Copy result", self._copy_result, "copy", enabled=is_ready),
            Action("Keep this AI…", self._ask_for_name, "bird", enabled=is_ready),
            Action("New AI…", self._confirm_new_game, "restart"),
        ]
        self.app.open_screen(Picker, "Stump it", actions)

    def _copy_result(self) -> None:
        copy_result(self.app, describe_result(self.game))

    def _ask_for_name(self) -> None:
        app, game = self.app, self.game

        def keep_agent(name: str) -> None:
            app.notifications.show_message(
                f"{game.keep_as_agent(app.store, name)} is now in Your AIs."
            )

        name = app.store.find_unused_name(f"stump-level-{game.level_number}")
        app.open_screen(NameDialog, "Keep this level as your own AI", name, "Keep", keep_agent)

    def _confirm_new_game(self) -> None:
        detail = "This AI and its stars are replaced by one that has never flown, at level 1."
        start_over = partial(self._reopen, starts_over=True)
        self.app.open_screen(ConfirmDialog, "Start with a new AI?", detail, "New AI", start_over)
