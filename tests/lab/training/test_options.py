import pytest

from game.errors import FlappyLabError
from game.lab.training.options import TrainingOptions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"discount": 1.5}, "--discount cannot be 1.5. It is a number from 0 to 1"),
        ({"epsilon": float("nan")}, "--epsilon"),
        ({"steps": float("inf")}, "--steps"),
        ({"n_step": 2.5}, "whole number"),
        ({"algorithm": "sarsa"}, "one of .*ddqn"),
        ({"steps": [1]}, "--steps cannot be"),
        ({"seed": True}, "--seed cannot be"),
        ({"set": 5}, "must be KEY=VALUE"),
        ({"set": [("crash", -5)]}, "must be KEY=VALUE"),
        ({"set": {5: 1}}, "not a training setting"),
        ({"config": 5}, "config is a path or a mapping, not 5"),
        ({"offline": [1]}, "offline is a path"),
        ({"record": True}, "record is a path"),
        ({"resume": "no"}, "resume is True or False"),
        ({"name": None}, "name is text"),
        ({"gamma": 0.9}, "'gamma' is not one of the options"),
        ({"initial_agent": "champion", "resume": True}, "--from .* --resume"),
        ({"initial_agent": "champion", "network": "small"}, "--from .* --network"),
    ],
)
def test_an_invalid_option_is_named(options, message):
    with pytest.raises(FlappyLabError, match=message):
        TrainingOptions(**{"name": "bird"} | options)


def test_only_given_options_are_overrides():
    options = TrainingOptions("bird", steps=1e3, epsilon=0, discount=None)
    assert options.overrides == {"steps": 1000, "epsilon": 0}
    assert isinstance(options.overrides["steps"], int)
