"""The opponents that Versus offers under a variant, and their descriptions."""

from contextlib import suppress

import msgspec

from game.app.shared import formatting
from game.app.versus.race import RaceOpponent
from game.errors import USER_ERRORS
from game.lab.agent import Agent, BasePolicy, load_agent
from game.lab.evaluation.opponents import Opponent, load_opponents
from game.world.rules import CustomRules, GameVariant
from saves.agent_store import AgentStore

MAX_COURSE_AGENT_COUNT = 3


def list_opponents(store: AgentStore, variant: GameVariant) -> list[RaceOpponent]:
    """Return the built-in opponents, or for custom rules the newest agents that trained on them."""
    if opponents := load_opponents(variant):
        names = {opponent.character.agent_name for opponent in opponents}
        agents = {name: load_agent(store, name) for name in names}
        return [_wrap_built_in(each, agents[each.character.agent_name]) for each in opponents]
    matches = []
    for entry in store.list_agents():
        # The Agents screen reports a damaged file.
        with suppress(msgspec.ValidationError, *USER_ERRORS):
            stored_rules = entry.metadata and entry.metadata.custom_rules
            if stored_rules and msgspec.convert(stored_rules, CustomRules).rules == variant.rules:
                matches.append((entry.path.stat().st_mtime, entry.name))
    course_opponents = []
    for _, name in sorted(matches, reverse=True)[:MAX_COURSE_AGENT_COUNT]:
        with suppress(*USER_ERRORS):
            course_opponents.append(wrap_policy(load_agent(store, name), variant))
    return course_opponents


def wrap_policy(policy: BasePolicy, variant: GameVariant) -> RaceOpponent:
    """Return `policy` as an opponent with no handicap."""
    if isinstance(policy, Agent):
        rules_name = formatting.format_rule_set(policy.rule_set)
        description = f"An AI that learned to fly on {rules_name}. It has no handicap."
        is_custom = any(isinstance(each.rule_set, CustomRules) for each in (policy, variant))
        if is_custom and GameVariant(policy.rule_set).rules != variant.rules:
            description += " It has never flown this course, so it may crash at once."
    else:
        description = "A program of your own. It has no handicap, and these races are not counted."
    return RaceOpponent(policy.name, policy, "agent", policy.fingerprint, description)


def _wrap_built_in(opponent: Opponent, agent: Agent) -> RaceOpponent:
    description = (
        f"{opponent.character.description} It is a trained AI with a handicap: "
        "some of its flaps come a little early or late. No crash is scripted."
    )
    skin = opponent.name.lower()
    return RaceOpponent(opponent.name, agent, skin, opponent.record_key, description, opponent)
