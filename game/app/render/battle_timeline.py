"""A recorded battle as pictures: its rounds one after another."""

from collections.abc import Generator, Iterator
from pathlib import Path

from pygame import FRect

from game.app.render.battle_frame import ROUND_END_TICKS, BattleFrame, capture_frame
from game.app.render.battle_hud import draw_banner
from game.app.render.battle_scene import BattleScene
from game.app.render.offscreen import RgbImage, create_canvas, to_rgb_array
from game.app.ui.canvas import Canvas
from game.app.ui.layout import SCREEN
from game.lab.battle.rounds import replay_round
from game.lab.gif import export_gif
from game.lab.race_text import describe_outcome, format_scores
from game.world.outcomes import Outcome, decide_battle
from game.world.recording import EpisodeRecording, join_rounds
from game.world.rules import TICKS_PER_SECOND
from saves.preferences import UserPreferences

_GIF_SIZE = 640, 400
_TICKS_PER_YIELD = 20


class BattleTimeline:
    """Create one with `simulate_battle`. `recording` has the simulated results."""

    def __init__(self, recording: EpisodeRecording, frames: list[BattleFrame]) -> None:
        self.recording = recording
        self.frames = frames
        self.tick_count = len(frames) - 1

    def create_scene(
        self, preferences: UserPreferences, player_name: str, is_scenery_static: bool = False
    ) -> BattleScene:
        recording = self.recording
        assert recording.opponent is not None
        names = recording.player or player_name, recording.opponent.player
        rules = recording.spec.variant.rules
        return BattleScene(preferences, rules, names, recording.mode == "battle", is_scenery_static)

    def draw_tick(
        self, canvas: Canvas, area: FRect, scene: BattleScene, tick: int, alpha: float = 1
    ) -> None:
        """The last round ends on the result of the battle."""
        frame = self.frames[tick]
        scene.draw(canvas, area, frame, alpha)
        if tick <= self.tick_count - ROUND_END_TICKS:
            scene.draw_progress(canvas, area, frame)
            return
        texts = describe_outcome(self.recording), format_scores(self.recording)
        draw_banner(canvas, area, self.recording.outcome, *texts)

    def export_gif(self, path: Path, seconds: float) -> Generator[float]:
        """Write the last `seconds`, and yield the progress. Closing this early writes nothing."""
        ticks = range(len(self.frames))[-round(seconds * TICKS_PER_SECOND) - ROUND_END_TICKS :]
        for frame_count in export_gif(path, self._render_frames(ticks), TICKS_PER_SECOND):
            yield frame_count / len(ticks)

    def _render_frames(self, ticks: range) -> Iterator[RgbImage]:
        canvas = create_canvas(_GIF_SIZE)
        # Drifting scenery would change every pixel, and multiply the file's size.
        scene = self.create_scene(UserPreferences(sky="day"), "You", is_scenery_static=True)
        for tick in ticks:
            self.draw_tick(canvas, SCREEN, scene, tick)
            yield to_rgb_array(canvas.surface)


def simulate_battle(
    recording: EpisodeRecording, skins: tuple[str, str]
) -> Generator[float, None, BattleTimeline]:
    """Yield the progress. Rounds after the one that decided the battle are dropped."""
    frames: list[BattleFrame] = []
    rounds: list[EpisodeRecording] = []
    outcomes: list[Outcome | None] = []
    for index, claimed in enumerate(recording.rounds):
        for battle_round in replay_round(claimed):
            frames.append(capture_frame(battle_round, skins, index, outcomes))
            if len(frames) % _TICKS_PER_YIELD == 0:
                yield min(len(frames) / recording.total_tick_count, 1)
        assert claimed.opponent is not None
        rounds.append(battle_round.record_lanes((claimed, claimed.opponent)))
        outcomes.append(battle_round.outcome)
        frames[-1] = capture_frame(battle_round, skins, index, outcomes)
        for _ in range(ROUND_END_TICKS):
            frames.append(frames[-1].advance_after_end(claimed.spec.variant.rules))
        if not battle_round.is_over or decide_battle(outcomes):
            break
    return BattleTimeline(join_rounds(rounds), frames)
