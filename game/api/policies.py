"""Policies from names, files and functions, and the environment that matches one."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import msgspec

from game.api.arguments import (
    PathArgument,
    RulesArgument,
    convert_path,
    convert_variant,
    open_store,
)
from game.errors import FlappyLabError
from game.lab.agent import Agent, BasePolicy, GamePolicy
from game.lab.policies.adapters import FunctionPolicy
from game.lab.policies.loading import LoadedPolicy, load_policy
from game.lab.training.config import get_stored_config
from game.world.env_core import check_integer
from game.world.observations import OBSERVATION_SPECS, ObservationSpec
from game.world.rules import Difficulty
from game.world.sight import View

type AgentArgument = PathArgument | GamePolicy


class EnvArgumentError(FlappyLabError, ValueError):
    """The environment refused an argument of `make_env`."""


class ValueUnits(NamedTuple):
    """An agent's Q-values estimate the sum of these rewards, discounted once for each tick."""

    rewards: dict[str, float]  # the `rewards` argument of `make_env`
    discount: float


def load_agent(name_or_path: PathArgument) -> LoadedPolicy:
    """Load a name, `NAME:latest`, an agent file, or a `.py` policy file, whose code this runs."""
    if not isinstance(name_or_path, str):
        name_or_path = str(convert_path("name_or_path", name_or_path))
    return load_policy(open_store(), name_or_path)


def create_policy(
    function: Callable[[Any], Any],
    observation: str | ObservationSpec = "features",
    *,
    batched: bool = False,
    name: str | None = None,
) -> BasePolicy:
    """`function` maps an observation to 0 or 1, or if `batched` an array of them to an array."""
    if not callable(function):
        raise FlappyLabError(f"function must be callable, not {function!r:.80}.")
    if not isinstance(batched, bool):
        raise FlappyLabError(f"batched must be True or False, not {batched!r:.80}.")
    if not isinstance(name, str | None):
        raise FlappyLabError(f"name must be text, not {name!r:.80}.")
    spec = convert_observation(observation)
    return FunctionPolicy(function, spec, name or getattr(function, "__name__", "policy"), batched)


def convert_observation(observation: str | ObservationSpec) -> ObservationSpec:
    spec = OBSERVATION_SPECS.get(observation) if isinstance(observation, str) else observation
    if spec is None or not isinstance(spec, ObservationSpec.__value__):
        kinds = ", ".join(map(repr, OBSERVATION_SPECS))
        raise FlappyLabError(f"observation is {kinds} or a View, not {observation!r}.")
    return spec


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
    name = str(getattr(agent, "name", type(agent).__name__))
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
    Its rewards are the game's, unless `rewards` is given: see `get_value_units`.
    """
    for name in options.keys() & {"observation", "view"}:
        raise FlappyLabError(f"make_env takes no {name}, because the agent determines it.")
    policy = convert_policy(agent)
    spec = policy.observation_spec
    options |= (
        {"view": spec} if isinstance(spec, View) else {"observation": spec.__struct_config__.tag}
    )
    options["rules"] = convert_variant(policy.rule_set, difficulty, None, rules).rules
    try:
        if num_envs is not None:
            return gymnasium.make_vec("Flappy-v0", num_envs, **options)
        # `gymnasium.make` gives this argument to a wrapper, so the environment cannot check it.
        if options.get("max_episode_steps") not in (None, -1):
            check_integer("max_episode_steps", options["max_episode_steps"], minimum=1)
        return gymnasium.make("Flappy-v0", **options)
    except ValueError as error:
        raise EnvArgumentError(f"{error}.") from error


def get_value_units(agent: AgentArgument) -> ValueUnits:
    """Return the rewards and the discount that `agent` trained with."""
    policy = convert_policy(agent)
    if not (isinstance(policy, Agent) and policy.metadata.has_q_values):
        raise FlappyLabError(f"{policy.name!r} has no Q-values.")
    try:
        config = get_stored_config(policy.metadata)
    except ValueError as error:
        raise FlappyLabError(f"{policy.name!r} does not record its training rewards.") from error
    return ValueUnits(msgspec.structs.asdict(config.rewards), config.learner.discount)
