"""Evaluates every submission on the same episodes, then lets tied ones spend a budget each.

A submission that fails gets a row with its error.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from game.jobs import Job
from game.lab.agent import Agent, BasePolicy
from game.lab.evaluation.measurement import (
    MIN_SEARCH_STEPS,
    STEPS_PER_TICK,
    find_exact_pipes_per_crash,
    get_step_cost,
    load_known_results,
    search_within_budget,
)
from game.lab.evaluation.metrics import MIN_ESTIMATION_SCORE, estimate_pipes_per_crash
from game.lab.evaluation.results import (
    DEFAULT_EPISODE_COUNT,
    check_episode_options,
    check_number,
    evaluate_policy,
    play_episodes,
)
from game.lab.evaluation.rollout import Rollout
from game.lab.evaluation.tournament.copies import CopyDetector
from game.lab.evaluation.tournament.ranking import RankingRow, get_bounds, rank_rows
from game.lab.evaluation.tournament.submissions import Submission
from game.world.rules import GameVariant
from game.world.seeds import MAX_EVALUATION_EPISODE_COUNT, get_episode_seed
from saves.checkpoint import CheckpointMetadata
from saves.results import Results

DEFAULT_MAX_SCORE = 100
DEFAULT_BUDGET = 20  # covers one search on General
MAX_BUDGET, STEPS_PER_BUDGET_UNIT = 10**6, 10**6
_GROWTH_FACTOR = 4  # of a submission's episodes in each round; few rounds mean few chance leads


@dataclass(frozen=True)
class TournamentConfig:
    variant: GameVariant
    episode_count: int = DEFAULT_EPISODE_COUNT
    max_score: int = DEFAULT_MAX_SCORE
    seed: int = 0
    budget: int = DEFAULT_BUDGET  # of each tied submission, in STEPS_PER_BUDGET_UNIT

    def __post_init__(self) -> None:
        check_episode_options(self.episode_count, self.max_score, self.seed)
        check_number("budget", self.budget, 0, MAX_BUDGET)


@dataclass(frozen=True)
class TournamentProgress:
    rows: list[RankingRow]  # of the submissions that have played, ranked
    progress: float  # from 0 to 1
    current_name: str = ""  # empty at the end

    @property
    def is_finished(self) -> bool:
        return not self.current_name


class _Entrant:
    """The measurements of one policy, which equal agents share."""

    def __init__(self, submission: Submission, config: TournamentConfig) -> None:
        self.submission = submission
        self.row = RankingRow(name=submission.name)
        self.common_scores: tuple[int, ...] = ()  # of the episodes that every submission plays
        self.step_count = 0  # spent on ties
        self._config = config
        self._scores: tuple[int, ...] = ()  # on which the estimate rests
        self._crash_count = 0
        self._search_steps = MIN_SEARCH_STEPS  # the largest budget that a search has had

    def evaluate(self, policy: BasePolicy, known_results: Results) -> Iterator[float]:
        """Play the common episodes, and search if that is cheap. Yields the progress."""
        config, variant = self._config, self._config.variant
        options = config.episode_count, config.max_score, config.seed
        for result in evaluate_policy(policy, variant, *options):
            yield result.progress
        self.common_scores = result.scores
        self._scores, self._crash_count = result.scores, result.crash_count
        self._tick_cost = STEPS_PER_TICK * get_step_cost(policy, variant)
        self._episode_steps = result.step_count / config.episode_count * self._tick_cost
        self._max_score = config.max_score
        self.row = replace(
            self.row,
            pipes=result.total_score,
            crashes=result.crash_count,
            capped=result.capped_count,
        )
        self._update_estimate()
        if exact := find_exact_pipes_per_crash(known_results, policy, variant):
            self.row = self.row.replace_figure(exact)
        else:
            yield from (1.0 for _ in self._search(policy, MIN_SEARCH_STEPS))
            self.step_count = 0

    def refine(self, max_steps: int) -> Iterator[None]:
        """Spend about `max_steps` at most: on a search if it may now fit, or else on episodes."""
        if max_steps >= 2 * self._search_steps:
            self._search_steps, step_limit = max_steps, self.step_count + max_steps
            yield from self._search(self.submission.load_policy(), max_steps)
            max_steps = step_limit - self.step_count
        if not self.row.exact:
            yield from self._play_more_episodes(max_steps)

    def _search(self, policy: BasePolicy, max_steps: int) -> Iterator[None]:
        start_count = self.step_count
        for outcome in search_within_budget(policy, self._config.variant, max_steps):
            self.step_count = start_count + outcome.step_count
            if outcome.pipes_per_crash:
                self.row = self.row.replace_figure(outcome.pipes_per_crash)
            yield

    def _play_more_episodes(self, max_steps: int) -> Iterator[None]:
        # Under a cap that hides the figure, no number of episodes helps, so they start again.
        is_restart = self._max_score < MIN_ESTIMATION_SCORE
        max_score = DEFAULT_MAX_SCORE if is_restart else self._max_score
        episode_steps = self._episode_steps * max_score / self._max_score
        start = 0 if is_restart else len(self._scores)
        stop = min(
            max(_GROWTH_FACTOR * start, DEFAULT_EPISODE_COUNT),
            start + int(max_steps / episode_steps),
            MAX_EVALUATION_EPISODE_COUNT,
        )
        if stop <= 1.25 * start:  # so few more would hardly narrow the interval
            return
        seeds = [get_episode_seed(int(self._config.seed), index) for index in range(start, stop)]
        create_rollout = partial(Rollout, self.submission.load_policy())
        start_count = self.step_count
        for result in play_episodes(create_rollout, self._config.variant, seeds, max_score):
            self.step_count = start_count + result.step_count * self._tick_cost
            yield
        self._scores = self._scores[:start] + result.scores
        self._crash_count = (self._crash_count if start else 0) + result.crash_count
        self._episode_steps = (self.step_count - start_count) / len(seeds)
        self._max_score = max_score
        self._update_estimate()

    def _update_estimate(self) -> None:
        figure = estimate_pipes_per_crash(self._scores, self._crash_count)
        self.row = self.row.replace_figure(figure, len(self._scores))


def run_tournament(
    submissions: Sequence[Submission], config: TournamentConfig
) -> Job[TournamentProgress]:
    """A row's totals are those that `evaluate_policy` gives that submission under `config`."""
    entrants: dict[object, _Entrant] = {}  # by fingerprint, so that equal agents play only once
    entries: list[tuple[Submission, _Entrant]] = []
    known_results = load_known_results()
    detector = CopyDetector(submissions)
    metadata: dict[str, CheckpointMetadata] = {}  # by name: equal agents can claim different runs

    def get_row(submission: Submission, row: RankingRow, identical_to: list[str]) -> RankingRow:
        name = submission.name
        return replace(
            row.replace_claims(metadata[name]) if name in metadata else row,
            name=name,
            path=submission.shown_path,
            identical_to=identical_to,
            similar_to=detector.get_matches(name, identical_to),
            student_id=submission.student_id,
            note=submission.note or None,
        )

    def get_rows() -> list[RankingRow]:
        copies = detector.find_copies()
        return rank_rows(
            [get_row(each, entrant.row, copies.get(each.name, [])) for each, entrant in entries]
        )

    rows: list[RankingRow] = []
    for index, submission in enumerate(submissions):
        yield TournamentProgress(rows, index / len(submissions) / 2, submission.name)
        entrant = _Entrant(submission, config)
        try:
            policy = submission.load_policy()
            if isinstance(policy, Agent):
                metadata[submission.name] = policy.metadata
            key = policy.fingerprint or index
            if key not in entrants:
                for fraction in entrant.evaluate(policy, known_results):
                    progress = (index + fraction) / len(submissions) / 2
                    yield TournamentProgress(rows, progress, submission.name)
            entrant = entrants.setdefault(key, entrant)
            detector.add_policy(submission.name, policy, entrant.common_scores)
        except Exception as error:
            entrant.row = RankingRow(name="", error=submission.format_error(error))
        entries.append((submission, entrant))
        rows = get_rows()

    budget = int(config.budget) * STEPS_PER_BUDGET_UNIT
    while undecided := _find_undecided(list(entrants.values())):
        start_counts = [entrant.step_count for entrant in undecided]
        for entrant in undecided:
            try:
                for _ in entrant.refine(budget - entrant.step_count):
                    spent = fmean(min(each.step_count / budget, 1) for each in entrants.values())
                    yield TournamentProgress(rows, (1 + spent) / 2, entrant.submission.name)
            except Exception as error:
                entrant.row = RankingRow(name="", error=entrant.submission.format_error(error))
            rows = get_rows()
        if start_counts == [entrant.step_count for entrant in undecided]:
            break
    yield TournamentProgress(rows, 1.0)
    return None


def _find_undecided(entrants: Sequence[_Entrant]) -> list[_Entrant]:
    """Return those whose estimate overlaps the figure of another."""
    bounds = {each: get_bounds(figure) for each in entrants if (figure := each.row.get_figure())}
    return [
        entrant
        for entrant, (low, high) in bounds.items()
        if not entrant.row.exact
        and sum(low <= other[1] and other[0] <= high for other in bounds.values()) > 1
    ]
