import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from game.world.rendering import get_frame_renderer, render_full_frame
from game.world.rules import SPACINGS, GameRules
from game.world.sight import View
from game.world.simulation import Simulation

FIXED_VIEWS = [View(), View(48, 0, 288, 404, 32, 16), View(52, 20, 244, 404, 16, 8)]
FOLLOWING_VIEWS = [
    View(48, -160, 192, 160, 16, 6, follows_bird=True),
    View(0, -224, 288, 224, 4, 3, follows_bird=True),
    View(57, -30, 120, 75, 21, 63, follows_bird=True),
]


@st.composite
def generate_simulations(draw):
    """One environment at any phase, with its bird at any height at which it has not crashed."""
    seed = draw(st.integers(0, 2**32))
    rules = GameRules(pipe_speed=draw(st.sampled_from([4, 6])))
    simulation = Simulation([seed], rules, draw(st.sampled_from(SPACINGS)))
    for _ in range(draw(st.integers(0, 250))):
        simulation.step([0])
    (min_y,), (max_y,) = simulation.schedule.get_y_bounds(simulation.phase, simulation.gaps)
    simulation.y[0] = draw(st.integers(min_y, max_y))
    return simulation


def render_frame(view, simulation):
    renderer = get_frame_renderer(view, simulation.schedule)
    return renderer.render_frames(simulation.y, simulation.phase, simulation.gaps)[0]


def assert_equals_resized(frame, crop):
    expected = cv2.resize(crop, frame.shape[::-1], interpolation=cv2.INTER_AREA)
    assert np.abs(frame.astype(int) - expected).max() <= 1
    assert (frame != expected).mean() < 0.1


@given(generate_simulations(), st.sampled_from(FIXED_VIEWS))
def test_a_fixed_view_equals_opencvs_resize_of_the_full_frame(simulation, view):
    full_frame = render_full_frame(simulation.y[0], simulation.pipe_x[0], simulation.gaps[0])
    frame = render_frame(view, simulation)
    assert frame.shape == (view.rows, view.columns)
    assert_equals_resized(frame, full_frame[view.top : view.bottom, view.left : view.right])


@given(generate_simulations(), st.sampled_from(FOLLOWING_VIEWS))
def test_a_following_view_equals_opencvs_resize_of_the_crop_around_the_bird(simulation, view):
    without_bird = render_full_frame(-100, simulation.pipe_x[0], simulation.gaps[0])
    padded = np.pad(without_bird, ((300, 300), (0, 0)), constant_values=64)
    centre = 300 + simulation.y[0] + 12
    crop = padded[centre + view.top : centre + view.bottom, view.left : view.right]
    frame = render_frame(view, simulation)
    assert frame.shape == (view.rows, view.columns)
    assert_equals_resized(frame, crop)
