"""Policies from names, files and functions, and the environment that matches one."""

import os
from collections.abc import Callable
from typing import Any

import gymnasium

from game.api.arguments import PathArgument, RulesArgument, convert_variant, open_store
from game.errors import FlappyLabError
from game.lab.agent import BasePolicy, GamePolicy
from game.lab.policies.adapters import FunctionPolicy
from game.lab.policies.loading import LoadedPolicy, load_policy
from game.world.observations import OBSERVATION_SPECS, ObservationSpec
from game.world.rules import Difficulty
from game.world.sight import View

type AgentArgument = PathArgument | GamePolicy


def load_agent(name_or_path: PathArgument) -> LoadedPolicy:
    """Load a name, `NAME:latest`, an agent file, or a `.py` policy file, whose code this runs."""
    return load_policy(open_store(), os.fspath(name_or_path))


def create_policy(
    function: Callable[[Any], Any],
    observation: str | ObservationSpec = "features",
    *,
    batched: bool = False,
    name: str | None = None,
) -> BasePolicy:
    """`function` maps an observation to 0 or 1, or if `batched` an array of them to an array."""
    spec = OBSERVATION_SPECS.get(observation) if isinstance(observation, str) else observation
    if not isinstance(spec, ObservationSpec.__value__):
        kinds = ", ".join(map(repr, OBSERVATION_SPECS))
        raise FlappyLabError(f"observation is {kinds} or a View, not {observation!r}.")
    return FunctionPolicy(function, spec, name or getattr(function, "__name__", "policy"), batched)


def convert_policy(agent: AgentArgument) -> BasePolicy:
    if isinstance(agent, BasePolicy):
        return agent
    if isinstance(agent, str | os.PathLike):
        return load_agent(agent)
    if not (hasattr(agent, "observation_spec") and hasattr(agent, "select_actions")):
        raise FlappyLabError(
            f"An agent is a name, a path or a policy, not {agent!r:.80}. "
            "create_policy(function, observation) makes a policy of a function."
        )
    name = getattr(agent, "name", type(agent).__name__)
    return create_policy(agent.select_actions, agent.observation_spec, batched=True, name=name)


def make_env(
    agent: AgentArgument,
    num_envs: int | None = None,
    *,
    difficulty: Difficulty | None = None,
    rules: RulesArgument | None = None,
    **options: Any,
) -> Any:
    """Return a Gymnasium environment with the agent's observation, by default on its own rules.

    With `num_envs` it is a vector environment. `options` are other arguments of `Flappy-v0`.
    """
    for name in options.keys() & {"observation", "view"}:
        raise FlappyLabError(f"make_env takes no {name}, because the agent determines it.")
    policy = convert_policy(agent)
    spec = policy.observation_spec
    options |= (
        {"view": spec} if isinstance(spec, View) else {"observation": spec.__struct_config__.tag}
    )
    options["rules"] = convert_variant(policy.rule_set, difficulty, None, rules).rules
    if num_envs is None:
        return gymnasium.make("Flappy-v0", **options)
    return gymnasium.make_vec("Flappy-v0", num_envs, **options)
