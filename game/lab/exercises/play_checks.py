"""Marks a policy by its mean score in fixed games."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from game.jobs import run_to_completion
from game.lab.evaluation.results import get_episode_seeds, play_episodes
from game.lab.evaluation.rollout import Rollout
from game.lab.exercises.checks import AnswerError
from game.lab.policies.policy_file import PolicyFile
from game.lab.rule_sets import CHALLENGES, load_challenge
from game.world.rules import BIRD_HEIGHT, GameVariant

MAX_SCORE = 30


@dataclass(frozen=True)
class PlayCheck:
    course: str  # "hard", or one of CHALLENGES
    episode_count: int
    pass_marks: tuple[int, ...]  # each mean score earns a point; `benchmarks.marking` has the data
    hint: str  # for the last points

    @property
    def variant(self) -> GameVariant:
        return GameVariant(load_challenge(self.course) if self.course in CHALLENGES else "hard")

    def describe_marks(self) -> str:
        *first_marks, last_mark = self.pass_marks
        return (
            f"a point each for a mean score of {', '.join(map(str, first_marks))} and {last_mark}, "
            f"in {self.episode_count} games of up to {MAX_SCORE} pipes."
        )

    def __call__(self, policy: PolicyFile, seed: int) -> str:
        crashes = _CrashLog()
        seeds = get_episode_seeds(seed, self.episode_count)
        result = run_to_completion(
            play_episodes(
                partial(Rollout, policy),
                self.variant,
                seeds,
                MAX_SCORE,
                on_tick=crashes.record_tick,
            )
        )
        mean = result.mean_score
        remark = f"Its mean score is {mean:.2f} of {MAX_SCORE}."
        points = sum(mean >= mark for mark in self.pass_marks)
        if points == len(self.pass_marks):
            return remark
        feedback = [f"{remark} The next point needs {self.pass_marks[points]}.", crashes.describe()]
        raise AnswerError(*feedback, *([self.hint] if points else []), points=points)


class _CrashLog:
    def __init__(self) -> None:
        self._high_count = self._low_count = 0  # crashes above and below the gap's centre
        self._actions: set[int] = set()

    def record_tick(self, rollout: Rollout) -> None:
        simulation = rollout.simulation
        if len(self._actions) < 2:
            self._actions.update(rollout.actions.tolist())
        if (crashed := simulation.crashed).any():
            top, bottom = simulation.schedule.get_nearest_gap(simulation.phase, simulation.gaps)
            is_high = 2 * simulation.y + BIRD_HEIGHT < top + bottom
            self._high_count += int(np.count_nonzero(crashed & is_high))
            self._low_count += int(np.count_nonzero(crashed & ~is_high))

    def describe(self) -> str:
        if len(self._actions) == 1:
            return "It always flaps." if 1 in self._actions else "It never flaps."
        text = f"It crashed too high in {self._high_count} games, and too low in {self._low_count}"
        if self._high_count > 3 * self._low_count:
            return f"{text}: it flaps too early."
        if self._low_count > 3 * self._high_count:
            return f"{text}: it flaps too late."
        return f"{text}."
