import pytest

from game.errors import FlappyLabError
from game.lab.training.options import TrainingOptions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"discount": 1.5}, "--discount is a number from 0 to 1"),
        ({"epsilon": float("nan")}, "--epsilon"),
        ({"steps": float("inf")}, "--steps"),
        ({"n_step": 2.5}, "whole number"),
        ({"algorithm": "sarsa"}, "one of .*ddqn"),
        ({"gamma": 0.9}, "'gamma' is not one of the options"),
        ({"initial_agent": "champion", "resume": True}, "--from .* --resume"),
        ({"initial_agent": "champion", "network": "small"}, "--from .* --network"),
    ],
)
def test_an_invalid_option_is_named(options, message):
    with pytest.raises(FlappyLabError, match=message):
        TrainingOptions("bird", **options)


def test_only_given_options_are_overrides():
    options = TrainingOptions("bird", steps=1e3, epsilon=0, discount=None)
    assert options.overrides == {"steps": 1000, "epsilon": 0}
    assert isinstance(options.overrides["steps"], int)
