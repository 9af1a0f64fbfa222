"""Searches a policy for crashing states, and starts training episodes shortly before them.

A good agent crashes too rarely to learn from its own episodes. The search only chooses where
episodes start: every action and every value still comes from Q-learning.
"""

from collections.abc import Callable, Generator

import numpy as np
from msgspec.structs import replace

from game.lab.agent import Agent
from game.lab.analysis.crash_precursors import find_crash_precursors
from game.lab.training.config import CrashSearchConfig
from game.world.envs import FlappyVectorEnv
from game.world.rules import CustomRules, GameVariant, RuleSet
from game.world.start_states import StartStates, StartStateSampler, concatenate_states
from saves.results import VerificationResult

type VerificationHandler = Callable[[Agent, GameVariant, VerificationResult], None]


class CrashSearcher:
    def __init__(
        self,
        config: CrashSearchConfig,
        env: FlappyVectorEnv,
        rng: np.random.Generator,
        on_verified: VerificationHandler,
    ) -> None:
        """`on_verified` receives each result of an agent that has no crashing state."""
        self.config = config
        self._env = env
        self._rng = rng
        self._on_verified = on_verified
        self._pool: StartStates | None = None

    def search(
        self, agent: Agent, has_timed_out: Callable[[], bool]
    ) -> Generator[None, None, int | None]:
        """Return the count of crashing states on both spacings, or None if it is not known."""
        rules = GameVariant(agent.rule_set).rules
        if self.config.screens_hardest_gaps and len(rules.gap_sizes) > 1:
            extreme_tops = min(rules.gap_tops), max(rules.gap_tops)
            hardest = replace(rules, gap_sizes=(min(rules.gap_sizes),), gap_tops=extreme_tops)
            results = yield from self._search_rules(agent, CustomRules("", hardest), has_timed_out)
            if not results or any(each.crashing_state_count for each in results.values()):
                return None
        results = yield from self._search_rules(agent, agent.rule_set, has_timed_out)
        if not results:
            return None
        crashing_count: int = sum(each.crashing_state_count for each in results.values())
        if crashing_count == 0:
            for variant, result in results.items():
                self._on_verified(agent, variant, result)
        return crashing_count

    def _search_rules(
        self, agent: Agent, rule_set: RuleSet, has_timed_out: Callable[[], bool]
    ) -> Generator[None, None, dict[GameVariant, VerificationResult] | None]:
        """Add what it finds to the pool. Return None if a search was cut short."""
        limits = self.config.max_crashing_states, self.config.max_lead_ticks
        searches = {}
        for spacing in GameVariant(rule_set).rules.spacings:
            variant = GameVariant(rule_set, spacing)
            search = yield from find_crash_precursors(
                agent, variant, *limits, self._rng, has_timed_out
            )
            if search is None:
                return None
            searches[variant] = search
            if search.start_states and self.config.skips_wide_on_crash:
                self._update_pool(search.start_states)
                return None

        if batches := [each.start_states for each in searches.values() if each.start_states]:
            self._update_pool(concatenate_states(*batches))
        if not all(search.is_complete for search in searches.values()):
            return None
        return {variant: search.result for variant, search in searches.items()}

    def _update_pool(self, states: StartStates) -> None:
        """Keep `pool_retention` of the pool, so that a corrected crash does not recur at once."""
        config = self.config
        kept_count = round(config.pool_size * config.pool_retention) if self._pool else 0
        pool = states.sample(config.pool_size - kept_count, self._rng)
        if self._pool:
            pool = concatenate_states(pool, self._pool.sample(kept_count, self._rng))
        self._pool = pool
        # Without truncation, a good agent would seldom start a new episode.
        is_truncated = np.arange(self._env.num_envs) % 2 == 0
        self._env.set_episode_starts(
            StartStateSampler(pool, config.start_probability, self._rng),
            np.where(is_truncated, config.max_episode_steps, np.inf),
        )
