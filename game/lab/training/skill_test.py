"""Former names of `validation.run_short_evaluation`."""

from game.jobs import run_to_completion
from game.lab.agent import Agent
from game.lab.training.validation import ScoreTotals, run_short_evaluation

SkillTestResult = ScoreTotals
run_skill_test = run_short_evaluation


def measure_skill(agent: Agent, episode_count: int, max_score: int) -> SkillTestResult:
    """`run_skill_test` as a blocking call."""
    return run_to_completion(run_short_evaluation(agent, episode_count, max_score))
