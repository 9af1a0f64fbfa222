import numpy as np
import pytest

from game import api
from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.evaluation.measurement import search_within_budget
from game.world.rules import GameVariant
from tests.helpers import TABLE_PATH


def test_a_search_beyond_its_budget_is_abandoned_early(store):
    job = search_within_budget(load_agent(store, "champion"), GameVariant("general"), 2_000_000)
    outcome = run_to_completion(job)
    assert outcome.pipes_per_crash is None
    assert outcome.step_count < 100_000


def test_a_function_that_fails_only_in_the_search_is_still_evaluated():
    actions = [0] * 25  # a few more than the ticks until the bird reaches the ground
    evaluation = api.evaluate(api.create_policy(lambda _: actions.pop()), games=1)
    assert (evaluation.scores, evaluation.exact) == ([0], False)


@pytest.mark.parametrize("function_name", ["evaluate", "record", "tournament"])
@pytest.mark.parametrize("name", ["games", "max_score", "seed", "difficulty", "spacing", "rules"])
@pytest.mark.parametrize("value", [2.5, True, -1, b"hard", np.arange(2)], ids=repr)
def test_an_argument_of_the_wrong_type_is_named(function_name, name, value, tmp_path):
    options = {name: value} | ({"output": tmp_path} if function_name == "record" else {})
    with pytest.raises(api.FlappyLabError, match=name):
        getattr(api, function_name)(TABLE_PATH, progress=False, **options)


@pytest.mark.parametrize(
    ("function_name", "name"),
    [
        *(("record", name) for name in ("epsilon", "timing_error", "output")),
        *(("tournament", name) for name in ("budget", "output")),
    ],
)
@pytest.mark.parametrize("value", [-1, "\0", [1], np.arange(2)], ids=repr)
def test_an_invalid_argument_of_one_function_is_named(function_name, name, value, tmp_path):
    with pytest.raises(api.FlappyLabError, match=name):
        getattr(api, function_name)(TABLE_PATH, **{"output": tmp_path} | {name: value})
