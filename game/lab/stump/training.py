"""Trains the agent from one level to the next, in a job that waits for the player's traps.

The traps and the crash search only choose where episodes start. Every action and every value comes
from Q-learning.
"""

import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads, run_to_completion
from game.lab.agent import Agent
from game.lab.analysis.crash_precursors import find_crash_precursors
from game.lab.stump.levels import StaleLevelError, StumpGame
from game.lab.stump.traps import check_traps, is_trap
from game.lab.training.algorithms import create_algorithm, get_training_state
from game.lab.training.config import get_stored_config
from game.lab.training.validation import run_short_evaluation
from game.world.envs import FlappyVectorEnv
from game.world.rules import GameVariant
from game.world.start_states import StartStates, StartStateSampler, concatenate_states
from saves.checkpoint import Checkpoint
from saves.files import StorageError
from saves.results import VerificationResult, save_result
from saves.stump import GapTops

# The pipes per crash of levels 2 and up. Beyond these, only the search can measure progress.
LEVEL_TARGETS = 3, 8, 20, 60, 200
# A proof takes far more steps than those targets, so later levels also train between lessons.
BACKGROUND_SEARCH_COUNT, BACKGROUND_SEARCH_INTERVAL = 4, 80_000
LATE_LESSON_STEPS = 40_000
_MAX_TARGET_STEPS = 150_000  # of a lesson; tight rules can put a target out of reach
MAX_LESSON_STEPS = 1_000_000
_MIN_CHECK_INTERVAL, _CHECKS_PER_RUN = 2_000, 16  # the interval grows with the run
_EVALUATION_EPISODE_COUNT, _EVALUATION_MAX_SCORE = 128, 10
_TRAP_POOL_FRACTION = 0.25
_IDLE_POLL_SECONDS = 0.05


class LessonProgress(NamedTuple):
    level_number: int  # that the lesson started from
    fraction: float  # an estimate; it never decreases within a lesson
    checkpoint: Checkpoint  # the newest weights
    is_searching: bool = False


@limit_blas_threads
def run_stump_trainer(data_directory: Path, variant: GameVariant) -> Job[LessonProgress | None]:
    """Train whenever the stored game says that it is due. Yields None between lessons."""
    game = StumpGame(data_directory, variant)
    game.reload_state()
    trainer = StumpTrainer(game)
    while not game.is_perfect:
        if not trainer.is_current:
            trainer = StumpTrainer(game)
        if game.level.is_training_due:
            with suppress(StaleLevelError):  # another window has trained it first
                yield from trainer.train_next_level()
        elif not trainer.train_in_background():
            time.sleep(_IDLE_POLL_SECONDS)
        yield None
        game.reload_state()
    return None


class StumpTrainer:
    def __init__(self, game: StumpGame) -> None:
        """Loads TensorFlow, and fills the replay buffer up to its first update."""
        self._game = game
        self._level_agent = game.agent
        try:
            config = get_stored_config(game.checkpoint.metadata)
            if not config.crash_search:
                raise ValueError("it has no crash_search")
            self._algorithm = create_algorithm(config, game.checkpoint, is_single_threaded=True)
        except ValueError as error:
            raise StorageError(f"Cannot train the stored AI of Stump it: {error}.") from error
        self._search_config = config.crash_search
        self._rng = self._algorithm.actor.rng
        self._is_searching = False
        self._background_steps = self._run_background_training()
        self._proof: VerificationResult | None = None  # of the newest weights
        self._trap_states: StartStates | None = None
        self._crash_states: StartStates | None = None
        while not self._algorithm.is_learning:
            self._algorithm.step()
        self._algorithm.step()  # the first update compiles, which takes about a second

    @property
    def is_current(self) -> bool:
        return self._level_agent is self._game.agent

    @property
    def step_count(self) -> int:
        return self._algorithm.actor.step_count

    def train_in_background(self) -> bool:
        """Advance by a few updates. Returns False if this level has no such training left."""
        return any(True for _ in self._background_steps)

    def train_next_level(self) -> Iterator[LessonProgress]:
        """Train until the agent passes every trap and reaches its target, and save that level."""
        level_number, start_step = self._game.level_number, self.step_count
        for _ in self._run_lesson():
            # The lesson's length is unknown, so the fraction approaches its limit.
            fraction = 1 - 0.1 ** ((self.step_count - start_step) / LATE_LESSON_STEPS)
            yield LessonProgress(level_number, fraction, self._get_checkpoint(), self._is_searching)

    def _run_background_training(self) -> Iterator[None]:
        for _ in range(BACKGROUND_SEARCH_COUNT * is_late_level(self._game.level_number)):
            yield from self._train_steps(BACKGROUND_SEARCH_INTERVAL)
            yield from self._search_crashes(Agent(self._get_checkpoint()))
            if self._proof:
                return

    def _run_lesson(self) -> Iterator[None]:
        game, start_step = self._game, self.step_count
        is_late = is_late_level(game.level_number)
        self._check_traps(game.agent)
        while not self._proof:
            if self.step_count - start_step > MAX_LESSON_STEPS:
                raise FlappyLabError("It cannot master these traps. Start with a new AI.")
            interval = max(self.step_count // _CHECKS_PER_RUN, _MIN_CHECK_INTERVAL)
            yield from self._train_steps(LATE_LESSON_STEPS if is_late else interval)
            agent = Agent(self._get_checkpoint())
            if not self._check_traps(agent):
                continue
            has_target = not is_late and self.step_count - start_step < _MAX_TARGET_STEPS
            if has_target and not _reaches_target(agent, LEVEL_TARGETS[game.level_number - 1]):
                continue
            self._is_searching = True
            result = yield from self._search_crashes(agent)
            self._is_searching = False
            answer = tuple(top for top, _ in result.pipe_sequence)
            # The search also follows near ties, so its sequence may not crash on this machine.
            if answer and is_trap(agent, game.variant, answer):
                self._save_level(answer)
                return
        # With this, the library shows the proof of a kept agent.
        fingerprint = self._get_checkpoint().compute_fingerprint()
        save_result(game.data_directory, fingerprint, game.variant.key, self._proof, lambda _: None)
        self._save_level(())

    def _train_steps(self, step_count: int) -> Iterator[None]:
        end_step = self.step_count + step_count
        while self.step_count < end_step:
            try:
                for _ in range(8):
                    self._algorithm.step()
            except FloatingPointError as error:
                raise FlappyLabError(f"Its training diverged: {error}.") from error
            yield

    def _check_traps(self, agent: Agent) -> bool:
        check = check_traps(agent, self._game.variant, self._game.traps)
        self._trap_states = check.start_states
        self._update_episode_starts()
        return check.has_passed

    def _search_crashes(self, agent: Agent) -> Generator[None, None, VerificationResult]:
        config = self._search_config
        limits = config.max_crashing_states, config.max_lead_ticks
        search = yield from find_crash_precursors(agent, self._game.variant, *limits, self._rng)
        assert search  # it has no timeout
        if search.start_states:
            kept_count = round(config.pool_size * config.pool_retention)
            earlier = self._crash_states or search.start_states
            self._crash_states = concatenate_states(
                search.start_states.sample(config.pool_size - kept_count, self._rng),
                earlier.sample(kept_count, self._rng),
            )
            self._update_episode_starts()
        self._proof = None if search.result.crashing_state_count else search.result
        return search.result

    def _update_episode_starts(self) -> None:
        config, env = self._search_config, cast(FlappyVectorEnv, self._algorithm.actor.env)
        parts = [self._crash_states] if self._crash_states else []
        if self._trap_states and len(self._trap_states.y):
            trap_count = round(config.pool_size * _TRAP_POOL_FRACTION)
            parts.append(self._trap_states.sample(trap_count, self._rng))
        if parts:
            is_truncated = np.arange(env.num_envs) % 2 == 0
            env.set_episode_starts(
                StartStateSampler(concatenate_states(*parts), config.start_probability, self._rng),
                np.where(is_truncated, config.max_episode_steps, np.inf),
            )

    def _get_checkpoint(self) -> Checkpoint:
        metadata = replace(self._game.checkpoint.metadata, step_count=self.step_count)
        return Checkpoint(metadata, self._algorithm.learner.get_weights())

    def _save_level(self, answer: GapTops) -> None:
        game, checkpoint = self._game, self._get_checkpoint()
        state = get_training_state(self._algorithm)
        game.finish_training(Checkpoint(checkpoint.metadata, checkpoint.weights, state), answer)
        self._level_agent = game.agent
        self._background_steps = self._run_background_training()


def is_late_level(level_number: int) -> bool:
    return level_number > len(LEVEL_TARGETS)


def _reaches_target(agent: Agent, target_pipes: float) -> bool:
    evaluation = run_short_evaluation(
        agent, _EVALUATION_EPISODE_COUNT, _EVALUATION_MAX_SCORE, target_pipes
    )
    totals = run_to_completion(evaluation)
    return totals.total_score >= target_pipes * totals.crash_count
