"""Sliding gaps, gusts and sticky actions in the window."""

from dataclasses import replace

import numpy as np
import pytest

from game.app.gameplay.ghosts import Ghost, GhostGroup
from game.app.menu.rules_draft import check_rules
from game.app.render.offscreen import FieldRenderer
from game.app.render.scene import BirdState, RenderState
from game.lab.recordings import read_longest_recording
from game.lab.rule_sets import CHALLENGES, load_challenge
from game.world.recording import replay_recording
from game.world.rules import CustomRules, GameRules
from game.world.simulation import DisturbanceAges
from tests.helpers import SAMPLES_DIRECTORY

RECORDING = read_longest_recording(SAMPLES_DIRECTORY / "recording-2-disturbed.flappy")


def test_the_course_picker_offers_each_challenge_and_keeps_the_choice(open_window):
    driver = open_window(screen="play", difficulty="general")
    driver.click_controls("General")
    assert set(CHALLENGES) <= set(driver.captions)
    driver.click_controls("Storm")
    assert driver.screen.simulation.rules == load_challenge("Storm").rules
    assert open_window(screen="play").screen.simulation.rules.gust_probability == 0.05


def test_a_lost_key_press_is_explained_at_once(open_window):
    driver = open_window(
        screen="play", custom_rules=CustomRules("Icy", GameRules(sticky_probability=0.9))
    )
    driver.press_keys("space")
    driver.run_frames(3)
    assert driver.screen.simulation.velocity[0] > 0 and driver.has_text("Flap froze!")


def test_each_direction_and_disturbance_has_a_picture_of_its_own():
    renderer, bird = FieldRenderer(), BirdState("player")
    birds = [
        replace(bird, disturbance_ages=DisturbanceAges(**{kind: 2}))
        for kind in DisturbanceAges._fields
    ]
    states = [RenderState(0, 4, [], [each]) for each in (bird, *birds)]
    states += [RenderState(0, 4, [(150, 100, 200, *slide)], []) for slide in ((), (-1,), (1,))]
    assert len({renderer.render(state).tobytes() for state in states}) == len(states)
    expired = replace(bird, disturbance_ages=DisturbanceAges(30, 30, 30, 30))
    assert np.array_equal(
        renderer.render(replace(states[0], birds=[expired])), renderer.render(states[0])
    )


def test_a_ghost_meets_the_disturbances_of_its_recording():
    ghosts = GhostGroup([Ghost(RECORDING, "ghost")])
    for episode in replay_recording(RECORDING):
        (bird,) = ghosts.get_birds()
        assert (bird.y, bird.crashed) == (episode.simulation.y, episode.crashed)
        ghosts.step(episode.simulation.rules)


@pytest.mark.parametrize("name", CHALLENGES)
def test_the_preview_of_a_challenge_passes_its_first_pipes(name):
    check = check_rules(load_challenge(name).rules)
    assert check.allows_perfect_play and not check.preview[200].birds[0].crashed
