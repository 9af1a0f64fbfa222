"""The opponents that Versus offers on a variant, the player's records, and who is next."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec

from game.errors import USER_ERRORS
from game.lab.agent import Agent, BasePolicy, get_mixture, get_rule_set, load_agent
from game.lab.evaluation.opponents import (
    CHARACTERS,
    GENERALIST_AGENT,
    Opponent,
    create_custom_opponents,
    load_opponents,
)
from game.lab.rival.levels import get_record_key
from game.world.rule_ranges import has_varying_value
from game.world.rules import CustomRules, GameRules, GameVariant
from saves.agent_store import PRETRAINED_DIRECTORY, AgentEntry, AgentStore
from saves.checkpoint import SUFFIX, CheckpointMetadata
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
        if any(has_varying_value(member.values) for member in self.policy.mixture):
            return False
        is_custom = any(isinstance(each.rule_set, CustomRules) for each in (self.policy, variant))
        return is_custom and variant.rules not in _list_training_rules(self.policy.metadata)


def wrap_policy(policy: BasePolicy) -> RaceOpponent:
    """Return `policy` as an opponent with no handicap."""
    return RaceOpponent(policy.name, policy, policy.fingerprint)


def wrap_rival(agent: Agent, level: int) -> RaceOpponent:
    name = f"{RIVAL_NAME} level {level}" if level else RIVAL_NAME
    return RaceOpponent(name, agent, get_record_key(level), "rival")


def list_opponents(store: AgentStore, variant: GameVariant) -> list[RaceOpponent]:
    """Return the built-in opponents, from the weakest to the strongest.

    On custom rules, a pretrained agent that trained on them flies those, or else the generalist.
    The user's newest agents for these rules follow, and last that agent without a handicap.
    """
    if built_ins := load_opponents(variant):
        return _wrap_built_ins(store, built_ins)
    entries = [entry for entry in store.list_agents() if _has_trained_on(entry, variant.rules)]
    name = next((entry.name for entry in entries if entry.is_pretrained), GENERALIST_AGENT)
    opponents = _wrap_built_ins(store, create_custom_opponents(name))
    strongest = wrap_policy(opponents[-1].policy)
    # Opponents are selected by name, so one called Chick is left to the list of all agents.
    user_entries = [e for e in entries if not (e.is_pretrained or e.name in CHARACTERS)]
    user_entries.sort(key=lambda entry: -entry.path.stat().st_mtime)
    for entry in user_entries[:MAX_CUSTOM_OPPONENT_COUNT]:
        with suppress(*USER_ERRORS):  # the list of agents reports a damaged file
            opponents.append(wrap_policy(load_agent(store, entry.name)))
    return [*opponents, strongest]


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


def _wrap_built_ins(store: AgentStore, built_ins: Sequence[Opponent]) -> list[RaceOpponent]:
    names = {each.character.agent_name for each in built_ins}
    # By path, since a user's agent from an earlier release can have the same name.
    agents = {
        name: load_agent(store, str(PRETRAINED_DIRECTORY / f"{name}{SUFFIX}")) for name in names
    }
    return [
        RaceOpponent(
            each.name, agents[each.character.agent_name], each.record_key, each.name.lower(), each
        )
        for each in built_ins
    ]


def _has_trained_on(entry: AgentEntry, rules: GameRules) -> bool:
    with suppress(ValueError):
        if entry.metadata and entry.metadata.custom_rules:
            return rules in _list_training_rules(entry.metadata)
    return False


def _list_training_rules(metadata: CheckpointMetadata) -> list[GameRules]:
    """Return the single courses that an agent trained on. Raises ValueError."""
    if mixture := get_mixture(metadata):
        return [each.rules for member in mixture if (each := member.custom_rules)]
    if metadata.custom_rules:
        return [msgspec.convert(metadata.custom_rules, CustomRules).rules]
    return [GameVariant(get_rule_set(metadata)).rules]
