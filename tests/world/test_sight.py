import pytest

from game.world.envs import FlappyEnv
from game.world.sight import View


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"top": -10}, "must crop within"),
        ({"rows": 129}, "128 rows"),
        ({"rows": 0}, "must crop within"),
        ({"follows_bird": True}, "must crop within"),
        ({"frame_stack_size": 1}, "frame_stack_size"),
        ({"top": -100, "bottom": 100, "follows_bird": True}, "must divide"),
    ],
)
def test_an_invalid_view_is_rejected(fields, message):
    with pytest.raises(ValueError, match=message):
        View(**fields)


def test_frame_stack_size_keeps_the_newest_frames():
    short = FlappyEnv(view=View(frame_stack_size=2))
    full = FlappyEnv(view=View())
    short.reset(seed=0)
    full.reset(seed=0)
    for action in (1, 0, 0, 1):
        assert (short.step(action)[0] == full.step(action)[0][2:]).all()
