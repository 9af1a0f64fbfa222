"""The job of a background evaluation. Its process imports this module, so it loads no pygame."""

from typing import NamedTuple

from game.jobs import Job
from game.lab.agent import load_agent
from game.world.rules import GameVariant
from saves.agent_store import AgentStore


class EvaluationProgress(NamedTuple):
    fraction: float
    pipes_per_crash: str = ""  # only in the last value, as are `warnings`
    warnings: tuple[str, ...] = ()


def evaluate_agent(
    store: AgentStore, reference: str, variant: GameVariant
) -> Job[EvaluationProgress]:
    """Load the agent here: sending its weights would block the window until the process is up."""
    # The window imports this module at launch, and has no use for the search.
    from game.lab.evaluation.measurement import measure_policy, save_measurement

    agent = load_agent(store, reference)
    for measurement in measure_policy(agent, variant):
        yield EvaluationProgress(measurement.progress)
    warnings: list[str] = []
    save_measurement(store.data_directory, agent.fingerprint, variant, measurement, warnings.append)
    assert measurement.pipes_per_crash
    return EvaluationProgress(1, measurement.pipes_per_crash.format_value(), tuple(warnings))
