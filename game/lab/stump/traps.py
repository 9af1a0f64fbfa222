"""Runs an agent on pipes that the player chooses. A *trap* is a sequence on which it crashes."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from game.lab.agent import Agent
from game.lab.analysis.state_space import StateCodec, generate_codecs
from game.lab.evaluation.rollout import Rollout
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rules import BIRD_START_Y, GameVariant, IntArray, step_bird
from game.world.simulation import Simulation
from game.world.start_states import StartStates, concatenate_states
from saves.stump import GapTops

_START_STATE_PIPE_COUNT = 3  # start states come from this many pipes at the end of a trap


class TickState(NamedTuple):
    birds: IntArray  # one column, as `StateCodec` defines it
    clearance: int
    pipe_index: int  # of the nearest pipe, which is also the count of cleared pipes

    @property
    def y(self) -> int:
        return int(self.birds[0, 0])

    @property
    def velocity(self) -> int:
        return int(self.birds[1, 0])


class TrapEpisode:
    """An episode that waits whenever the agent would see a pipe that is not in `tops` yet.

    The verifier branches on the same ticks, so its sequences count pipes in the same way.
    """

    def __init__(self, agent: Agent, variant: GameVariant) -> None:
        """`variant` has one gap size."""
        self.rules = variant.rules
        self.tops: list[int] = []
        self._agent = agent
        self._schedule = get_pipe_schedule(self.rules)
        self._codec_source = generate_codecs(self.rules, variant.spacing, agent.observation_spec)
        self._codecs: list[StateCodec] = []  # by tick
        self._branch_ticks: list[int] = []  # by pipe
        codec = self._get_codec(0)
        birds, _ = codec.decode(codec.initial_states)
        self.states = [TickState(birds, BIRD_START_Y, 0)]  # by tick

    @property
    def tick(self) -> int:
        return len(self.states) - 1

    @property
    def crashed(self) -> bool:
        return self.states[-1].clearance < 0

    @property
    def can_step(self) -> bool:
        return not self.crashed and self._get_codec(self.tick).pipe_indices.stop <= len(self.tops)

    def step(self) -> None:
        """A crash removes the pipes that the agent has not seen from `tops`."""
        codec, next_codec = self._get_codec(self.tick), self._get_codec(self.tick + 1)
        birds = self.states[-1].birds
        pipes = np.array([[self.rules.gap_tops.index(self.tops[i])] for i in codec.pipe_indices])
        actions = self._agent.select_actions(codec.observe(birds, pipes))
        y, velocity = step_bird(self.rules, birds[0], birds[1], actions)
        phase, despawn_count = next_codec.phases[0], next_codec.despawn_counts[0]
        pipe_state = codec.get_pipe_state(pipes, phase, despawn_count)
        clearance = int(self._schedule.compute_clearance(y, *pipe_state)[0])
        pipe_index = despawn_count + int(self._schedule.nearest_slot[phase])
        self.states.append(TickState(np.vstack([y, velocity, birds[1:-1]]), clearance, pipe_index))
        if self.crashed:
            del self.tops[codec.pipe_indices.stop :]

    def run(self) -> None:
        while self.can_step:
            self.step()

    def set_tops(self, tops: Sequence[int]) -> None:
        """Replace the pipes, and rewind to the tick on which the first changed one is seen."""
        pairs = enumerate(zip(self.tops, tops, strict=False))
        common_count = next((i for i, (old, new) in pairs if old != new), len(self.tops))
        del self.states[self.get_branch_tick(min(common_count, len(tops))) + 1 :]
        if not self.crashed:
            self.tops = list(tops)

    def get_branch_tick(self, pipe_index: int) -> int:
        """Return the first tick on which the agent's action can depend on that pipe."""
        while len(self._branch_ticks) <= pipe_index:
            self._get_codec(len(self._codecs))
        return self._branch_ticks[pipe_index]

    def get_pipe_x(self, pipe_index: int) -> int:
        """Return the x that the pipe would have on tick 0."""
        tick = self.get_branch_tick(pipe_index + 1) - 1  # it has spawned by then
        codec = self._get_codec(tick)
        x = self._schedule.pipe_x[codec.phases[0], pipe_index - codec.despawn_counts[0]]
        return int(x) + tick * self.rules.pipe_speed

    def get_last_clearance(self) -> int:
        """Return the least clearance since the agent saw the last pipe."""
        start_tick = self.get_branch_tick(len(self.tops) - 1)
        return min(state.clearance for state in self.states[start_tick + 1 :])

    def _get_codec(self, tick: int) -> StateCodec:
        while len(self._codecs) <= tick:
            codec = next(self._codec_source)
            new_pipe_count = codec.pipe_indices.stop - len(self._branch_ticks)
            self._branch_ticks += [len(self._codecs)] * new_pipe_count
            self._codecs.append(codec)
        return self._codecs[tick]


def to_pipe_sequence(variant: GameVariant, tops: Sequence[int]) -> list[tuple[int, int]]:
    return [(top, variant.rules.gap_sizes[0]) for top in tops]


def is_trap(agent: Agent, variant: GameVariant, tops: GapTops) -> bool:
    """Return whether `agent` crashes on `tops`, and only after it has seen all of them."""
    episode = TrapEpisode(agent, variant)
    episode.set_tops(tops)
    episode.run()
    return episode.crashed and len(episode.tops) == len(tops)


class TrapCheck(NamedTuple):
    has_passed: bool
    start_states: StartStates  # on the agent's trajectories through the end of each trap


def check_traps(agent: Agent, variant: GameVariant, traps: Sequence[GapTops]) -> TrapCheck:
    """To pass, `agent` must clear every pipe of every trap, whichever pipe follows it."""
    sequences = [(*trap, top) for trap, top in product(traps, variant.rules.gap_tops)]
    pipe_counts = np.array([len(tops) - 1 for tops in sequences])
    simulation = Simulation([0] * len(sequences), variant.rules, variant.spacing)
    for index, tops in enumerate(sequences):
        simulation.reset(np.arange(len(sequences)) == index, 0, to_pipe_sequence(variant, tops))
    rollout = Rollout(agent, simulation)
    nearest_slot = simulation.schedule.nearest_slot
    has_passed, parts = True, []
    for _ in rollout.run_episodes():
        cleared_counts = simulation.despawn_count + nearest_slot[simulation.phase]
        remaining_counts = pipe_counts[rollout.env_indices] - cleared_counts
        is_in_trap = remaining_counts > 0
        if not is_in_trap.any():
            break
        has_passed &= not (simulation.crashed & is_in_trap).any()
        mask = is_in_trap & (remaining_counts <= _START_STATE_PIPE_COUNT) & ~simulation.crashed
        arrays = simulation.y, simulation.velocity, simulation.phase, simulation.gaps
        parts.append(StartStates(*(array[mask] for array in (*arrays, rollout.observations))))
    return TrapCheck(has_passed, concatenate_states(*parts))
