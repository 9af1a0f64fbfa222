"""Former names of `validation.run_short_evaluation`."""

from game.lab.agent import Agent
from game.lab.training.validation import ScoreTotals, run_short_evaluation

SkillTestResult = ScoreTotals
run_skill_test = run_short_evaluation


def measure_skill(agent: Agent, episode_count: int, max_score: int) -> SkillTestResult:
    """`run_skill_test` as a blocking call."""
    test = run_skill_test(agent, episode_count, max_score)
    try:
        while True:
            next(test)
    except StopIteration as stop:
        result: SkillTestResult = stop.value
        return result
