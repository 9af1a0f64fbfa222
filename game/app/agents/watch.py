"""The Watch screen: one or two policies on the same pipes, each with a policy inspector."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from pygame import FRect

from assets.palette import MUTED, RED, TEXT
from assets.sprites import BirdSkin
from game.app.agents.inspector import PolicyInspector
from game.app.agents.update_dialog import UpdateDialog
from game.app.core.app import App, Screen
from game.app.render.playback import AgentPlayback
from game.app.render.scene import FIELD_ASPECT_RATIO
from game.app.routes import Route
from game.app.shared import components
from game.app.shared.course_picker import draw_course_button
from game.app.shared.dialogs import open_agent_picker
from game.app.shared.transport import LiveTransport
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    CONTENT,
    HEIGHT,
    PADDING,
    SCREEN,
    Column,
    FontSize,
    Row,
    align_rect,
    inset_rect,
)
from game.app.ui.widgets import Widgets
from game.lab.agent import Agent, BasePolicy, load_agent
from game.lab.policies.policy_file import PolicyError
from game.world.rules import GameVariant
from game.world.simulation import PipeSequence

_SKINS: tuple[BirdSkin, ...] = ("agent", "second_agent")
_SIDEBAR_WIDTH, _STATISTICS_HEIGHT = 300, 62
_METER_DISTANCE = 46  # behind the bird's centre, in field pixels


class WatchScreen(Screen):
    def __init__(
        self,
        app: App,
        agent: str | BasePolicy | None = None,
        pipe_sequence: PipeSequence = (),
        variant: GameVariant | None = None,
    ) -> None:
        """With `pipe_sequence`, replay the episode that starts with it and pause at its crash.

        `variant` defaults to the agent's own rules, and is never the player's.
        """
        super().__init__(app)
        self.transport = LiveTransport()
        agent = agent or components.DEFAULT_AGENT
        self._policies = [load_agent(app.store, agent) if isinstance(agent, str) else agent]
        self.variant = variant or GameVariant(self._policies[0].rule_set)
        # Until another variant is chosen, it follows the rules of the agent shown.
        self._is_variant_chosen = self.variant != GameVariant(self._policies[0].rule_set)
        self._reset_playbacks(pipe_sequence)
        if self.error:
            raise PolicyError(self.error)

    @property
    def is_animating(self) -> bool:
        return not (self.transport.is_paused or self.error)

    def update(self, seconds: float) -> None:
        if self.error:
            return
        with self._catch_policy_error():
            for _ in self.transport.generate_ticks(seconds):
                self._step_playbacks()
        for playback, inspector in zip(self.playbacks, self._inspectors, strict=True):
            # Above normal speed, the day-night cycle would flicker.
            playback.scene.update(seconds, playback.score if self.transport.speed <= 1 else 0)
            if self.app.profile.preferences.technical_details:
                inspector.update_saliency()

    def on_resume(self) -> None:
        self._has_page = [self.app.store.has_agent(each.reference) for each in self._policies]

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self.transport.handle_command(command)

    def draw(self, ui: Widgets) -> None:
        app, is_single = self.app, len(self._policies) == 1
        column = Column(CONTENT)
        footer = Row(column.take_last(BUTTON_HEIGHT))
        is_large = is_single and not (app.profile.preferences.technical_details or self.error)
        if is_large:
            stage = Row(SCREEN).take(CONTENT.right - _SIDEBAR_WIDTH)
            field = align_rect(stage, HEIGHT * FIELD_ASPECT_RATIO, HEIGHT)
            window = ui.canvas.window_rect
            self._draw_field(ui.canvas, field, 0, FRect(window.x, field.y, window.w, field.h))
        header = components.draw_header(ui, app, "Watch", is_over_scenery=is_large)
        components.draw_details_switch(ui, app, header.take_last(140))
        if self.error:
            self._draw_error(ui, column.rest)
            return
        if is_large:
            self._draw_sidebar(ui, Row(column.rest).take_last(_SIDEBAR_WIDTH))
        elif is_single:
            self._draw_single(ui, column.rest)
        else:
            for index, area in enumerate(Row(column.rest, gap=PADDING).split_evenly(2)):
                self._draw_half(ui, area, index)
        self.transport.draw(ui, footer.take(400))
        count_area = footer.take_last(150)
        draw_course_button(ui, app, footer.take_last(200), self.variant, self._select_variant)
        if is_single:
            ui.draw_button(count_area, "Side by side", self._add_second_agent, icon="plus")
        else:
            ui.draw_button(count_area, "One AI", self._remove_second_agent, icon="cross")

    def _reset_playbacks(self, pipe_sequence: PipeSequence = ()) -> None:
        self.error = ""  # of a policy file that has failed
        self._pipe_sequence = pipe_sequence
        self.playbacks = [
            AgentPlayback(self.app.profile.preferences, policy, skin)
            for policy, skin in zip(self._policies, _SKINS, strict=False)
        ]
        self._inspectors = [PolicyInspector(policy) for policy in self._policies]
        self.on_resume()
        with self._catch_policy_error():
            self._start_episodes()

    @contextmanager
    def _catch_policy_error(self) -> Iterator[None]:
        try:
            yield
        except PolicyError as error:
            self.error = str(error)

    def _start_episodes(self) -> None:
        seed = self.app.get_next_seed()
        for playback, inspector in zip(self.playbacks, self._inspectors, strict=True):
            playback.start_episode(seed, self.variant, self._pipe_sequence)
            inspector.record_step(playback.rollout)

    def _step_playbacks(self) -> None:
        """Advance one tick. Either crash resets both policies, to keep their pipes equal."""
        if any(playback.is_episode_over for playback in self.playbacks):
            self._start_episodes()
            return
        for playback, inspector in zip(self.playbacks, self._inspectors, strict=True):
            was_alive = not playback.bird.crashed
            playback.step()
            if not was_alive:
                continue
            inspector.record_step(playback.rollout)
            if playback.bird.crashed and self._pipe_sequence:
                self.transport.is_paused = True
            elif playback.bird.crashed and self.transport.speed <= 1:
                playback.scene.start_crash_effect(playback.bird)

    def _open_update(self, agent: Agent, index: int) -> None:
        self.transport.is_paused = True
        self.app.open_screen(UpdateDialog, agent, self._inspectors[index], self._step_playbacks)

    def _select_variant(self, variant: GameVariant) -> None:
        self.variant, self._is_variant_chosen = variant, True
        self._reset_playbacks()

    def _select_agent(self, index: int, name: str) -> None:
        agent = load_agent(self.app.store, name)
        self._policies[index : index + 1] = [agent]
        if len(self._policies) == 1 and not self._is_variant_chosen:
            self.variant = GameVariant(agent.rule_set)
        self._reset_playbacks()

    def _add_second_agent(self) -> None:
        """Add the pretrained agent of the other algorithm."""
        first = self._policies[0]
        is_double_dqn = isinstance(first, Agent) and first.metadata.algorithm == "ddqn"
        self._select_agent(1, "dqn-general" if is_double_dqn else "ddqn-general")

    def _remove_second_agent(self) -> None:
        del self._policies[1]
        self._reset_playbacks()

    def _draw_error(self, ui: Widgets, area: FRect) -> None:
        canvas, column = ui.canvas, Column(area)
        for index, cell in enumerate(Row(column.take(36)).split_evenly(len(self._policies))):
            self._draw_agent_buttons(ui, cell, index)
        canvas.draw_panel(column.rest)
        column = Column(column.rest, gap=PADDING, padding=2 * PADDING)
        title_area = column.take(30)
        canvas.draw_text("The policy has stopped", title_area, FontSize.HEADING, face="display")
        advice = "Correct the file and run the command again, or choose another AI above."
        canvas.draw_text(advice, column.take(20), color=MUTED)
        canvas.draw_paragraph(self.error, column.rest, FontSize.LARGE, RED)

    def _draw_sidebar(self, ui: Widgets, area: FRect) -> None:
        ui.canvas.draw_panel(area)
        column = Column(area, padding=12)
        self._draw_agent_buttons(ui, column.take(36), 0)
        self._draw_statistics(ui.canvas, column.take(_STATISTICS_HEIGHT), 0)
        self._inspectors[0].draw_summary(ui.canvas, column.rest)

    def _draw_single(self, ui: Widgets, area: FRect) -> None:
        row = Row(area)
        self._draw_field(ui.canvas, row.take(area.h * FIELD_ASPECT_RATIO), 0)
        column = Column(row.rest)
        self._draw_agent_buttons(ui, column.take(36), 0)
        self._draw_statistics(ui.canvas, column.take(_STATISTICS_HEIGHT), 0)
        self._draw_inspector(ui.canvas, column.rest, 0)

    def _draw_half(self, ui: Widgets, area: FRect, index: int) -> None:
        column = Column(area)
        self._draw_agent_buttons(ui, column.take(36), index)
        self._draw_statistics(ui.canvas, column.take_last(_STATISTICS_HEIGHT), index)
        row = Row(column.rest)
        self._draw_field(ui.canvas, row.take(row.rest.h * FIELD_ASPECT_RATIO), index)
        self._draw_inspector(ui.canvas, row.rest, index)

    def _draw_agent_buttons(self, ui: Widgets, area: FRect, index: int) -> None:
        app, policy, row = self.app, self._policies[index], Row(area)
        page_area = row.take_last(84) if self._has_page[index] else None
        is_technical = app.profile.preferences.technical_details and not self.error
        agent = policy if isinstance(policy, Agent) and policy.metadata.has_q_values else None
        update_area = row.take_last(112) if agent and is_technical else None
        select = partial(self._select_agent, index)
        open_picker = partial(open_agent_picker, app, "Watch an AI", select)
        ui.draw_button(row.rest, policy.name, open_picker, icon="down")
        if agent and update_area:
            ui.draw_button(update_area, "One update", partial(self._open_update, agent, index))
        if page_area:
            ui.draw_button(page_area, "Its page", app.make_opener(Route.AGENT, policy.reference))

    def _draw_field(
        self, canvas: Canvas, field: FRect, index: int, background_area: FRect | None = None
    ) -> None:
        alpha = self.transport.interpolation_alpha
        playback = self.playbacks[index]
        playback.draw(canvas, field, alpha, background_area)
        if not playback.bird.crashed:
            center = playback.bird.get_center(alpha) - (_METER_DISTANCE, 0)
            position = canvas.to_layout_point(playback.scene.to_pixel_point(*center))
            with canvas.clip_to(background_area or field):
                self._inspectors[index].meter.draw(canvas, position, self.transport.is_paused)
        if self._pipe_sequence:
            caption_area = Column(field).split_evenly(5)[1]
            canvas.draw_headline("Replay of a crash", caption_area, FontSize.LARGE)

    def _draw_inspector(self, canvas: Canvas, area: FRect, index: int) -> None:
        inspector = self._inspectors[index]
        panels = [inspector.draw_summary]
        if self.app.profile.preferences.technical_details:
            panels = [inspector.draw_observation, inspector.draw_decisions]
        for cell, draw_panel in zip(Column(area).split_evenly(len(panels)), panels, strict=True):
            canvas.draw_panel(cell)
            draw_panel(canvas, inset_rect(cell, 10))

    def _draw_statistics(self, canvas: Canvas, area: FRect, index: int) -> None:
        playback = self.playbacks[index]
        counts = {
            "Best": playback.best_score,
            "Pipes in all": playback.total_score,
            "Crashes": playback.crash_count,
        }
        canvas.draw_panel(area)
        cells = Row(area.inflate(-8, 0), padding=8).split_evenly(len(counts))
        for cell, (name, count) in zip(cells, counts.items(), strict=True):
            color = RED if name == "Crashes" and count else TEXT
            components.draw_statistic(canvas, name, f"{count:,}", cell, color)
