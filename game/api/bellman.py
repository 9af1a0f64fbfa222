"""`explain_update`: the numbers that Watch shows under One update."""

from dataclasses import dataclass

from game.api.arguments import RulesArgument, check_count, convert_variant, open_store
from game.api.display import Blocks, Table, TableDisplay
from game.api.policies import AgentArgument, convert_policy
from game.errors import FlappyLabError
from game.lab.agent import Agent
from game.lab.evaluation.rollout import Rollout
from game.lab.training.bellman import ACTION_NAMES, BellmanUpdate, Step, UpdateExplainer
from game.world.rules import Difficulty, Spacing
from game.world.seeds import MAX_USER_SEED
from game.world.simulation import Simulation

MAX_TICK = 100_000


@dataclass(frozen=True, kw_only=True)
class Update(BellmanUpdate, TableDisplay):
    def _list_blocks(self) -> Blocks:
        state, next_state = (
            str(each.tolist()) if each.ndim == 1 else f"pixels of shape {each.shape}"
            for each in (self.observation, self.next_observation)
        )
        action = ACTION_NAMES[self.action]
        lines = f"s: {state}", f"a: {action}", self.describe_rewards(), f"s': {next_state}"
        values, targets = (
            Table(self.get_value_rows(), "<>>>>"),
            Table(self.get_target_rows(), "<>>"),
        )
        return [*lines, "", values, "", targets, "", *self.notes]


def explain_update(
    agent: AgentArgument,
    tick: int = 0,
    *,
    action: int | None = None,
    difficulty: Difficulty | None = None,
    spacing: Spacing | None = None,
    rules: RulesArgument | None = None,
    seed: int = 0,
) -> Update:
    """Let `agent` play the game `seed` for `tick` ticks, and explain the next transition.

    `action` replaces its first action, as exploration would. The online network takes the others.
    """
    check_count("tick", tick, MAX_TICK)
    check_count("seed", seed, MAX_USER_SEED)
    if action is not None:
        check_count("action", action, 1)
    policy = convert_policy(agent)
    if not isinstance(policy, Agent):
        raise FlappyLabError(f"{policy.name!r} is no trained agent, so its update is unknown.")
    explainer = UpdateExplainer(open_store(), policy)
    variant = convert_variant(policy.rule_set, difficulty, spacing, rules)
    simulation = Simulation([seed], variant.rules, variant.spacing)
    rollout = Rollout(policy, simulation)
    while rollout.tick_count < tick:
        rollout.step()
        if simulation.crashed[0]:
            last_tick = rollout.tick_count - 1
            raise FlappyLabError(f"{policy.name!r} crashes on tick {last_tick}, before {tick}.")
    action = int(rollout.actions[0] if action is None else action)
    steps: list[Step] = []
    while len(steps) < explainer.n_step and not simulation.crashed[0]:
        observation = rollout.observations[0]
        rollout.step([action])
        steps.append(Step.from_rollout(observation, action, rollout))
        action = explainer.select_greedy_action(rollout.observations[0])
    return Update(**vars(explainer.compute_update(steps)))
