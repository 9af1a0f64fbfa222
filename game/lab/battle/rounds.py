"""The rules of a round: hearts, the shield after a hit, charge, and who wins.

A round does not step its simulations, so that people, policies, replays and batches all use it.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from game.lab.battle.pressure import get_arc_size
from game.world.episode import Episode
from game.world.outcomes import Outcome, decide_round
from game.world.recording import Attack, EpisodeRecording, add_opponent
from game.world.rules import BIRD_WIDTH, BIRD_X, MAX_BIRD_Y, GameRules
from game.world.simulation import Simulation

# Recordings are replayed by these rules, so a change needs a new format.
HEART_COUNT = 3
ATTACK_COST = 2  # close passes
MAX_CHARGE = 3 * ATTACK_COST
_MIN_SHIELD_TICKS = 45  # a shield then lasts until the bird is past a pipe


class LaneEvent(NamedTuple):
    tick: int
    kind: Literal["close", "hit"]
    y: int  # of the bird
    pipe_index: int  # the nearest


def get_close_distance(rules: GameRules, gap_size: int) -> int:
    """Return the clearance up to which a pass is close. It grows with the room in the gap."""
    return max(gap_size - get_arc_size(rules), 8) // 4 + 4


class Lane:
    """One bird's side of a round: the environment `env_index` of an ordinary simulation."""

    def __init__(self, simulation: Simulation, env_index: int = 0) -> None:
        self.simulation = simulation
        self.env_index = env_index
        self.heart_count = HEART_COUNT
        self.charge = 0
        self.actions = bytearray()
        self.attacks: list[Attack] = []  # that this lane has received
        self.events: list[LaneEvent] = []
        self.pipe_index = 0  # of the nearest pipe
        self.is_close = False  # to a lip of that pipe, on any tick so far
        self.is_shielded = False
        self._hit_tick = 0

    @property
    def tick_count(self) -> int:
        return len(self.actions)

    def update(self, action: int) -> None:
        """Call after each step of `simulation`, with the action that it took."""
        self.actions.append(action)
        simulation, index = self.simulation, self.env_index
        phase, y = simulation.phase[index], int(simulation.y[index])
        slot, clearance = simulation.schedule.nearest_slot[phase], simulation.clearance[index]
        if (pipe_index := int(simulation.despawn_count[index] + slot)) != self.pipe_index:
            self._pass_pipe(y)
            self.pipe_index = pipe_index
        if self.is_shielded:
            pass
        elif clearance < 0:
            self.events.append(LaneEvent(self.tick_count, "hit", y, pipe_index))
            self.heart_count -= 1
            self.is_shielded, self.is_close = self.heart_count > 0, False
            self._hit_tick = self.tick_count
        elif not self.is_close and simulation.schedule.nearest_x[phase] < BIRD_X + BIRD_WIDTH:
            top, bottom = simulation.gaps[index, slot, :2].tolist()
            self.is_close = bool(clearance <= get_close_distance(simulation.rules, bottom - top))
        if self.is_shielded and not 0 <= y <= MAX_BIRD_Y:  # it bounces off the ground
            velocity = 0 if y < 0 else simulation.rules.flap_velocity
            simulation.set_state(index, y=min(max(y, 0), MAX_BIRD_Y), velocity=velocity)

    def _pass_pipe(self, y: int) -> None:
        if self.is_close:
            self.events.append(LaneEvent(self.tick_count, "close", y, self.pipe_index))
            self.charge = min(self.charge + 1, MAX_CHARGE)
        self.is_close = False
        if self.tick_count - self._hit_tick >= _MIN_SHIELD_TICKS:
            self.is_shielded = False


class Round:
    """Two lanes with the same base pipes. It ends when a bird has lost its last heart."""

    def __init__(self, first: Lane, second: Lane) -> None:
        self.lanes = first, second

    @property
    def tick_count(self) -> int:
        return self.lanes[0].tick_count

    @property
    def is_over(self) -> bool:
        return not (self.lanes[0].heart_count and self.lanes[1].heart_count)

    @property
    def outcome(self) -> Outcome | None:
        """For the first lane. None while the round goes on."""
        return decide_round(*(not lane.heart_count for lane in self.lanes))

    def apply_attack(self, target_index: int, attack: Attack) -> None:
        target, attacker = self.lanes[target_index], self.lanes[1 - target_index]
        target.simulation.replace_gap(target.env_index, attack.pipe_index, attack.gap)
        target.attacks.append(attack)
        attacker.charge = max(attacker.charge - ATTACK_COST, 0)

    def record_lanes(self, templates: Sequence[EpisodeRecording]) -> EpisodeRecording:
        """Return this round as a recording. `templates` have each lane's spec, name and look."""
        first, second = (
            replace(
                template,
                actions=bytes(lane.actions),
                score=int(lane.simulation.score[lane.env_index]),
                crashed=not lane.heart_count,
                attacks=tuple(lane.attacks),
            )
            for template, lane in zip(templates, self.lanes, strict=True)
        )
        return add_opponent(first, second)


def replay_round(recording: EpisodeRecording) -> Iterator[Round]:
    """Yield one `Round` object: at the start, and after each tick up to its end."""
    assert recording.opponent is not None
    recordings = recording, recording.opponent
    battle_round = Round(*(Lane(Episode(recording.spec).simulation) for _ in recordings))
    attacks = [{attack.tick: attack for attack in each.attacks} for each in recordings]
    yield battle_round
    for tick, actions in enumerate(zip(*(each.actions for each in recordings), strict=True), 1):
        for lane, action in zip(battle_round.lanes, actions, strict=True):
            lane.simulation.step(action)
            lane.update(action)
        for target_index, attacks_by_tick in enumerate(attacks):
            if tick in attacks_by_tick:
                battle_round.apply_attack(target_index, attacks_by_tick[tick])
        yield battle_round
        if battle_round.is_over:
            return
