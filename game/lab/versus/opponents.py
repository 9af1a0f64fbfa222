"""The opponents that Versus offers on a variant, the player's records, and who is next."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec

from game.errors import USER_ERRORS
from game.lab.agent import Agent, BasePolicy, load_agent
from game.lab.evaluation.opponents import Opponent, load_opponents
from game.lab.rival.levels import get_record_key
from game.world.rules import CustomRules, GameVariant
from saves.agent_store import AgentStore
from saves.scores import BATTLE_KEY_PREFIX, MatchRecord, PlayerScores

type MatchMode = Literal["battle", "race"]

RIVAL_NAME = "Rival"
MAX_CUSTOM_OPPONENT_COUNT = 3


@dataclass(frozen=True)
class RaceOpponent:
    name: str
    policy: BasePolicy
    record_key: str | None  # in `scores.json`; with None, matches are not counted
    skin: str = "agent"
    built_in: Opponent | None = None  # its handicap
    mode: MatchMode = "race"

    @property
    def mode_record_key(self) -> str | None:
        """Battles are counted apart from races."""
        prefix = BATTLE_KEY_PREFIX if self.mode == "battle" else ""
        return self.record_key and prefix + self.record_key

    def get_record(self, scores: PlayerScores, variant: GameVariant) -> MatchRecord:
        return scores.get_record(variant.key, self.mode_record_key or "")

    def is_untrained_on(self, variant: GameVariant) -> bool:
        """Whether it is an agent that trained on other physics, so that it may crash at once."""
        if not isinstance(self.policy, Agent):
            return False
        is_custom = any(isinstance(each.rule_set, CustomRules) for each in (self.policy, variant))
        return is_custom and GameVariant(self.policy.rule_set).rules != variant.rules


def wrap_policy(policy: BasePolicy) -> RaceOpponent:
    """Return `policy` as an opponent with no handicap."""
    return RaceOpponent(policy.name, policy, policy.fingerprint)


def wrap_rival(agent: Agent, level: int) -> RaceOpponent:
    name = f"{RIVAL_NAME} level {level}" if level else RIVAL_NAME
    return RaceOpponent(name, agent, get_record_key(level), "rival")


def list_opponents(store: AgentStore, variant: GameVariant) -> list[RaceOpponent]:
    """Return the built-in opponents, or for custom rules the newest agents that trained on them."""
    if built_ins := load_opponents(variant):
        names = {each.character.agent_name for each in built_ins}
        agents = {name: load_agent(store, name) for name in names}
        return [
            RaceOpponent(
                each.name,
                agents[each.character.agent_name],
                each.record_key,
                each.name.lower(),
                each,
            )
            for each in built_ins
        ]
    matches = []
    for entry in store.list_agents():
        # The list of agents reports a damaged file.
        with suppress(msgspec.ValidationError, *USER_ERRORS):
            stored_rules = entry.metadata and entry.metadata.custom_rules
            if stored_rules and msgspec.convert(stored_rules, CustomRules).rules == variant.rules:
                matches.append((entry.path.stat().st_mtime, entry.name))
    opponents = []
    for _, name in sorted(matches, reverse=True)[:MAX_CUSTOM_OPPONENT_COUNT]:
        with suppress(*USER_ERRORS):
            opponents.append(wrap_policy(load_agent(store, name)))
    return opponents


def select_opponent(
    opponents: Sequence[RaceOpponent], name: str, scores: PlayerScores, variant: GameVariant
) -> RaceOpponent:
    """Return the one called `name`, or else the first that is unbeaten, or else the last."""
    named = [each for each in opponents if each.name == name]
    unbeaten = [each for each in opponents if not each.get_record(scores, variant).wins]
    return (named or unbeaten or opponents[-1:])[0]


def get_next_name(opponents: Sequence[RaceOpponent], beaten: RaceOpponent) -> str:
    """Return the name of the opponent after `beaten`. The Rival follows the last."""
    names = [each.name for each in opponents]
    return [*names, RIVAL_NAME][names.index(beaten.name) + 1]
