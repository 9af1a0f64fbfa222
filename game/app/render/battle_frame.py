"""All that one picture of a battle needs. A live round and a replay both make these."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from game.app.render.scene import BirdState, Pipe, get_visible_pipes
from game.lab.battle.rounds import Lane, LaneEvent, Round
from game.world.outcomes import Outcome
from game.world.recording import Attack
from game.world.rules import GameRules

ROUND_END_TICKS = 60  # for which the result of a round shows
_RECENT_COUNT = 8  # of events and attacks; older ones have left the field


class LaneFrame(NamedTuple):
    bird: BirdState
    pipes: Sequence[Pipe]
    first_pipe_index: int  # of `pipes`
    pipe_index: int  # of the nearest
    heart_count: int
    charge: int
    is_close: bool
    is_shielded: bool
    events: Sequence[LaneEvent]
    attacks: Sequence[Attack]  # received


class BattleFrame(NamedTuple):
    tick: int  # it goes on after the round, so that effects finish
    end_tick: int  # the last that was simulated
    lanes: Sequence[LaneFrame]
    round_index: int
    round_outcomes: Sequence[Outcome | None]  # they include this round's once it has ended

    @property
    def is_over(self) -> bool:
        return len(self.round_outcomes) > self.round_index

    def advance_after_end(self, rules: GameRules) -> BattleFrame:
        """Return the next frame of a round that has ended: a loser falls, and a winner hovers."""
        lanes = []
        for lane in self.lanes:
            bird = lane.bird
            if bird.crashed:
                bird = bird.advance_fall(rules, scrolls=False)
            else:
                bird = replace(bird, velocity=0, disturbance_ages=bird.disturbance_ages.advance())
            lanes.append(lane._replace(bird=bird, is_shielded=False))
        return self._replace(tick=self.tick + 1, lanes=lanes)


def capture_frame(
    battle_round: Round,
    skins: Sequence[str],
    round_index: int,
    round_outcomes: Sequence[Outcome | None],
) -> BattleFrame:
    lanes = list(map(_capture_lane, battle_round.lanes, skins, strict=True))
    tick = battle_round.tick_count
    return BattleFrame(tick, tick, lanes, round_index, tuple(round_outcomes))


def _capture_lane(lane: Lane, skin: str) -> LaneFrame:
    simulation = lane.simulation
    return LaneFrame(
        replace(BirdState(skin).copy_motion(simulation), crashed=not lane.heart_count),
        get_visible_pipes(simulation),
        int(simulation.despawn_count[0]),
        lane.pipe_index,
        lane.heart_count,
        lane.charge,
        lane.is_close,
        lane.is_shielded,
        lane.events[-_RECENT_COUNT:],
        lane.attacks[-_RECENT_COUNT:],
    )
