"""The job of a background evaluation. Its process imports this module, so it loads no pygame."""

from typing import NamedTuple

from game.jobs import Job
from game.lab.agent import load_agent
from game.lab.evaluation.results import EvaluationResult, evaluate_policy
from game.world.rules import GameVariant
from saves.agent_store import AgentStore


class EvaluationProgress(NamedTuple):
    fingerprint: str  # of the evaluated weights; a running training may replace the file
    result: EvaluationResult


def evaluate_agent(
    store: AgentStore, reference: str, variant: GameVariant
) -> Job[EvaluationProgress]:
    """Load the agent here: sending its weights would block the window until the process is up."""
    agent = load_agent(store, reference)
    for result in evaluate_policy(agent, variant):
        yield EvaluationProgress(agent.fingerprint, result)
    return None
