"""One bird's episode, on pipes that an `EpisodeSpec` determines."""

import hashlib
from collections import deque
from typing import NamedTuple

import msgspec
import numpy as np

from game.world.rules import GROUND_Y, GameRules, GameVariant, Spacing
from game.world.seeds import compute_random_bits
from game.world.simulation import Simulation

# A gap of the field's full height is no obstacle, and is not visible. These follow a stage's
# last pipe, for further than the coach looks ahead.
_OPEN_PIPES = ((0, GROUND_Y),) * 16
_SNAPSHOT_PERIOD_TICKS, _SNAPSHOT_COUNT = 60, 8  # covers the coach's analysis and its retry


class Stage(NamedTuple):
    rules: GameRules
    pipe_count: int


class EpisodeSpec(NamedTuple):
    """All that determines an episode, apart from the actions.

    The `stages` come first, in order. After them, `variant` applies without end, and
    `pipe_sequence` fixes its first pipes.
    """

    variant: GameVariant
    seed: int
    pipe_sequence: tuple[tuple[int, ...], ...] = ()
    stages: tuple[Stage, ...] = ()

    @property
    def digest(self) -> str:
        """Equal for episodes that have the same rules and pipes."""
        encoded = msgspec.json.encode((self.variant.key, *self[1:]))
        return hashlib.sha256(encoded).hexdigest()[:10]


class Episode:
    """Steps a simulation, logs the actions, and replaces `simulation` when a stage ends."""

    def __init__(self, spec: EpisodeSpec, is_scalar: bool = False) -> None:
        """`simulation` is a batch of one, unless `is_scalar`, which steps several times faster."""
        self.spec = spec
        self.actions = bytearray()
        self.stage_index = 0
        self._shape = () if is_scalar else (1,)
        self.simulation = self._create_simulation()
        # The tick, the stage index and the simulation, at recent ticks.
        self._snapshots: deque[tuple[int, int, Simulation]] = deque(maxlen=_SNAPSHOT_COUNT)

    @property
    def tick_count(self) -> int:
        return len(self.actions)

    @property
    def score(self) -> int:
        return int(self.simulation.score.item())

    @property
    def crashed(self) -> bool:
        return bool(self.simulation.crashed)

    @property
    def scenery_index(self) -> int | None:
        """`stage_index`, or None in an episode without stages."""
        return self.stage_index if self.spec.stages else None

    def step(self, action: int) -> None:
        if self.tick_count % _SNAPSHOT_PERIOD_TICKS == 0:
            self._snapshots.append((self.tick_count, self.stage_index, self.simulation.clone()))
        self.simulation.step(action)
        self.actions.append(action)
        if self.stage_index < len(self.spec.stages) and not self.crashed:
            pipe_count = self.spec.stages[self.stage_index].pipe_count
            if self.simulation.despawn_count == pipe_count:
                self._start_next_stage()

    def copy_at(self, tick: int) -> Episode:
        """Return this episode as it was at `tick`. The cost of a recent `tick` is constant."""
        episode = Episode(self.spec, is_scalar=not self._shape)
        episode._snapshots += (snapshot for snapshot in self._snapshots if snapshot[0] <= tick)
        if episode._snapshots:
            start_tick, episode.stage_index, simulation = episode._snapshots[-1]
            episode.actions, episode.simulation = self.actions[:start_tick], simulation.clone()
        for action in self.actions[episode.tick_count : tick]:
            episode.step(action)
        return episode

    def _start_next_stage(self) -> None:
        previous = self.simulation
        self.stage_index += 1
        self.simulation = self._create_simulation()
        self.simulation.set_state(
            y=previous.y,
            velocity=previous.velocity,
            score=previous.score,
            tick=self.tick_count,
            has_flapped=previous.has_flapped if previous.rules.has_chance else self.actions[-1],
        )

    def _create_simulation(self) -> Simulation:
        spec = self.spec
        seeds = np.full(self._shape, spec.seed, np.uint64)
        if self.stage_index == len(spec.stages):
            return Simulation(seeds, spec.variant.rules, spec.variant.spacing, spec.pipe_sequence)
        rules, pipe_count = spec.stages[self.stage_index]
        # Negative counters, so that no stage repeats the random bits of the endless part.
        start = -sum(stage.pipe_count for stage in spec.stages[: self.stage_index + 1])
        bits = compute_random_bits(seeds.reshape(1), np.arange(start, start + pipe_count))
        gaps = rules.gaps[bits % len(rules.gaps)].tolist()
        pipes = [(top, bottom - top) for top, bottom in gaps]
        spacing: Spacing = "wide"  # its first pipe is alone
        return Simulation(seeds, rules, spacing, [*pipes, *_OPEN_PIPES])
