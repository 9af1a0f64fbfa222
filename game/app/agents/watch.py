"""The Watch screen: one or two agents on the same pipes, each with a policy inspector."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from pygame import FRect

from assets.palette import MUTED, RED, TEXT
from assets.sprites import BirdSkin
from game.app.agents.inspector import PolicyInspector
from game.app.core.app import App, Screen
from game.app.render.playback import AgentPlayback
from game.app.render.scene import FIELD_ASPECT_RATIO
from game.app.render.timestep import FixedTimestep
from game.app.shared import components, formatting, legacy
from game.app.shared.dialogs import open_agent_picker
from game.app.shared.legacy import split_columns
from game.app.shared.variant_selectors import draw_variant_selectors
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.widgets import Widgets
from game.lab.agent import Agent, load_agent
from game.lab.policies.loading import LoadedPolicy
from game.lab.policies.policy_file import PolicyError
from game.world.rules import GameVariant
from game.world.simulation import PipeSequence

SPEEDS = {0.25: "¼×", 1: "1×", 4: "4×", 16: "16×", math.inf: "Max"}
_SKINS: tuple[BirdSkin, ...] = ("agent", "second_agent")
_CONTENT = FRect(20, 62, 920, 472)
_STEP_BUDGET_SECONDS = 0.003  # maximum simulation time per frame


class WatchScreen(Screen):
    def __init__(
        self,
        app: App,
        agent: str | LoadedPolicy | None = None,
        pipe_sequence: PipeSequence = (),
        variant: GameVariant | None = None,
    ) -> None:
        """With `pipe_sequence`, replay the episode that starts with it and pause at its crash."""
        super().__init__(app)
        self.speed: float = 1
        self.paused = False
        self._timestep = FixedTimestep()
        agent = agent or components.DEFAULT_AGENT
        self._agents = [load_agent(app.store, agent) if isinstance(agent, str) else agent]
        self._reset_playbacks(pipe_sequence)
        if self.error:
            raise PolicyError(self.error)

    @property
    def is_animating(self) -> bool:
        return not (self.paused or self.error)

    def update(self, seconds: float) -> None:
        if self.error:
            return
        if self.paused:
            pending_ticks = 0.0
        elif self.speed == math.inf:
            pending_ticks = math.inf
        else:
            pending_ticks = self._timestep.advance(seconds * self.speed)
        deadline = time.perf_counter() + _STEP_BUDGET_SECONDS
        while pending_ticks and self.is_animating:
            with self._catch_policy_error():
                self._step_playbacks()
            pending_ticks -= 1
            if time.perf_counter() > deadline:
                break
        for playback, inspector in zip(self.playbacks, self._inspectors, strict=True):
            # Above normal speed, the day-night cycle would flicker.
            playback.scene.update(seconds, playback.score if self.speed <= 1 else 0)
            inspector.update()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        speeds = list(SPEEDS)
        match command:
            case "pause":
                self._toggle_pause()
            case "step":
                self._step_once()
            case "faster":
                self.speed = speeds[min(speeds.index(self.speed) + 1, len(speeds) - 1)]
            case "slower":
                self.speed = speeds[max(speeds.index(self.speed) - 1, 0)]
            case _:
                return False
        return True

    def draw(self, ui: Widgets) -> None:
        components.draw_header(ui, self.app, "Watch")
        for agent_index, agent in enumerate(self._agents):
            open_picker = partial(
                open_agent_picker,
                self.app,
                "Watch an agent",
                partial(self._select_agent, agent_index),
            )
            ui.draw_button(
                (222 + 208 * agent_index, 14, 200, 36), agent.name, open_picker, icon="down"
            )
        if self.error:
            self._draw_error(ui.canvas)
            return
        if len(self.playbacks) == 1:
            ui.draw_button((430, 14, 150, 36), "Side by side", self._add_second_agent, icon="plus")
            self._draw_single(ui.canvas)
        else:
            ui.draw_button(
                (638, 14, 36, 36),
                "One agent",
                self._remove_second_agent,
                icon="cross",
                show_caption=False,
            )
            for agent_index, area in enumerate(split_columns(_CONTENT, 2, 16)):
                self._draw_column(ui.canvas, area, agent_index)
        legacy.draw_pause_button(ui, self.paused, self._toggle_pause)
        ui.draw_button(
            (78, 548, 44, 38), "One tick", self._step_once, icon="step", show_caption=False
        )
        ui.draw_radio_group(
            (132, 548, 206, 38), SPEEDS, self.speed, partial(setattr, self, "speed")
        )
        draw_variant_selectors(
            ui, self.app, (354, 548, 402, 38), (772, 548, 168, 38), self._reset_playbacks
        )

    def _reset_playbacks(self, pipe_sequence: PipeSequence = ()) -> None:
        self.error = ""  # of a policy file that has failed
        self._pipe_sequence = pipe_sequence
        self.playbacks = [
            AgentPlayback(self.app.profile.preferences, agent, skin)
            for agent, skin in zip(self._agents, _SKINS, strict=False)
        ]
        self._inspectors = [PolicyInspector(agent) for agent in self._agents]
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
            playback.start_episode(seed, self.app.profile.variant, self._pipe_sequence)
            inspector.record_step(playback.rollout)

    def _step_playbacks(self) -> None:
        """Advance one tick. Either crash resets both agents, to keep their pipes equal."""
        if any(playback.is_episode_over for playback in self.playbacks):
            self._start_episodes()
            return
        for playback, inspector in zip(self.playbacks, self._inspectors, strict=True):
            was_alive = not playback.bird.crashed
            playback.step()
            if was_alive and not playback.bird.crashed:
                inspector.record_step(playback.rollout)
            elif was_alive and self._pipe_sequence:
                self.paused = True
            elif was_alive and self.speed <= 1:
                playback.scene.start_crash_effect(playback.bird)

    def _toggle_pause(self) -> None:
        self.paused = not self.paused

    def _step_once(self) -> None:
        self.paused = True
        if not self.error:
            with self._catch_policy_error():
                self._step_playbacks()

    def _select_agent(self, agent_index: int, agent: str) -> None:
        self._agents[agent_index : agent_index + 1] = [load_agent(self.app.store, agent)]
        self._reset_playbacks()

    def _add_second_agent(self) -> None:
        """Add the pretrained agent of the other algorithm."""
        first = self._agents[0]
        is_double_dqn = isinstance(first, Agent) and first.metadata.algorithm == "ddqn"
        self._select_agent(1, "dqn-general" if is_double_dqn else "ddqn-general")

    def _remove_second_agent(self) -> None:
        del self._agents[1]
        self._reset_playbacks()

    def _draw_error(self, canvas: Canvas) -> None:
        canvas.draw_panel(_CONTENT)
        area = _CONTENT.inflate(-80, -80)
        canvas.draw_text("The policy has stopped", (area.x, area.y + 12), 24, face="display")
        canvas.draw_paragraph(self.error, (area.x, area.y + 48, area.w, 200), 17, RED)
        height = canvas.measure_paragraph_height(self.error, area.w, 17)
        advice = "Correct the file and run the command again, or choose another agent above."
        canvas.draw_text(advice, (area.x, area.y + height + 76), 15, MUTED)

    def _draw_single(self, canvas: Canvas) -> None:
        field = FRect(_CONTENT.topleft, (_CONTENT.h * FIELD_ASPECT_RATIO, _CONTENT.h))
        left, width = field.right + 12, _CONTENT.right - field.right - 12
        self._draw_panels(
            canvas,
            0,
            field,
            FRect(left, 62, width, 68),
            FRect(left, 138, width, 210),
            FRect(left, 356, width, 178),
        )

    def _draw_column(self, canvas: Canvas, area: FRect, agent_index: int) -> None:
        field = FRect(area.topleft, (364 * FIELD_ASPECT_RATIO, 364))
        left, width = field.right + 8, area.right - field.right - 8
        statistics_rect = FRect(area.x, field.bottom + 8, area.w, area.bottom - field.bottom - 8)
        self._draw_panels(
            canvas,
            agent_index,
            field,
            statistics_rect,
            FRect(left, 62, width, 170),
            FRect(left, 240, width, 186),
        )
        components.draw_bird(
            canvas, _SKINS[agent_index], (statistics_rect.x + 30, statistics_rect.y + 22), 0.8
        )
        agent = self._agents[agent_index]
        kind = "Policy file"
        if isinstance(agent, Agent):
            kind = formatting.ALGORITHM_NAMES[agent.metadata.algorithm]
        canvas.draw_text(
            f"{agent.name} · {kind}",
            (statistics_rect.x + 54, statistics_rect.y + 21),
            face="bold",
            width=statistics_rect.w - 70,
        )

    def _draw_panels(
        self,
        canvas: Canvas,
        agent_index: int,
        field: FRect,
        statistics_rect: FRect,
        observation_rect: FRect,
        q_value_rect: FRect,
    ) -> None:
        playback = self.playbacks[agent_index]
        inspector = self._inspectors[agent_index]
        is_interpolated = not self.paused and self.speed <= 4
        playback.draw(canvas, field, self._timestep.interpolation_alpha if is_interpolated else 1)
        if self._pipe_sequence:
            canvas.draw_headline("Replay of a crash", (field.centerx, field.bottom - 22), 17)
        for area in (statistics_rect, observation_rect, q_value_rect):
            canvas.draw_panel(area)
        inspector.draw_observation(canvas, observation_rect.inflate(-24, -18))
        inspector.draw_decisions(canvas, q_value_rect.inflate(-24, -16))
        counts = {
            "Score": playback.score,
            "Best": playback.best_score,
            "Pipes in all": playback.total_score,
            "Crashes": playback.crash_count,
        }
        cells = split_columns(
            (statistics_rect.x + 16, statistics_rect.bottom - 49, statistics_rect.w - 32, 0),
            len(counts),
        )
        for cell, (name, count) in zip(cells, counts.items(), strict=True):
            color = RED if name == "Crashes" and count else TEXT
            legacy.draw_statistic(canvas, name, f"{count:,}", cell.topleft, cell.w, color)
