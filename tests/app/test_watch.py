import pygame
import pytest
from msgspec.structs import replace

from assets.palette import BLUE
from game import api
from game.errors import USER_ERRORS
from game.lab.training.bellman import format_number
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.world.rules import GameVariant
from game.world.sight import View
from tests.helpers import NETWORK_PATH


def test_pause_single_step_and_speeds(open_window):
    driver = open_window(screen="watch")
    (playback,) = driver.screen.playbacks
    assert driver.has_text("What it sees")
    assert not any(map(driver.has_text, ["reward", "What sways it", "ticks"]))
    driver.click_controls("Lab details")
    frame_count = playback.agent.observation_spec.frame_stack_size
    assert driver.has_text(f"What it sees: {frame_count} frames")
    assert driver.has_text("Flap minus wait") and driver.has_text("Q: flap -0.")
    driver.press_keys("p")
    tick_count = playback.tick_count
    driver.run_frames(10)
    driver.click_controls("One tick")
    driver.press_keys(".")
    assert playback.tick_count == tick_count + 2
    driver.press_keys("p")
    driver.run_frames(39)
    assert playback.tick_count - tick_count == pytest.approx(22, abs=1)
    driver.press_keys("-")
    tick_count = playback.tick_count
    driver.run_frames(40)
    assert playback.tick_count - tick_count == pytest.approx(5, abs=1)
    driver.click_controls("Max")
    driver.wait_until(lambda: playback.total_score >= 20)
    assert driver.app.profile.scores.best == {}


def test_side_by_side_agents_share_pipe_sequence(open_window):
    driver = open_window(screen="watch", seed=None)
    driver.click_controls("Side by side", "16×")
    driver.run_frames(10)
    first, second = driver.screen.playbacks
    assert (first.agent.name, second.agent.name) == ("ddqn-general", "dqn-general")
    assert (first.simulation.gaps == second.simulation.gaps).all()
    driver.click_controls("One AI")
    assert len(driver.screen.playbacks) == 1


def test_tabular_agent_shows_feature_observation(open_window):
    driver = open_window(screen="watch")
    driver.click_controls("ddqn-general")
    driver.select_row("q-table-hard")
    assert driver.has_text("FALLING SPEED")


def test_pipe_sequence_replay_pauses_at_crash(open_window):
    driver = open_window(screen="watch", pipes=[(100, 10)])
    (playback,) = driver.screen.playbacks
    assert playback.simulation.gaps[0, 0].tolist() == [100, 110]
    driver.click_controls("16×")
    driver.wait_until(lambda: driver.screen.transport.is_paused)
    assert playback.crash_count == 1


@pytest.mark.parametrize("screen", ["watch", "versus"])
def test_unknown_agent_raises_user_error(open_window, screen):
    with pytest.raises(USER_ERRORS, match="no agent or file called 'nobody'"):
        open_window(screen=screen, agent="nobody")


@pytest.mark.parametrize("follows_bird", [False, True])
def test_view_that_follows_bird_is_explained_and_marked(open_window, store, follows_bird):
    top = -200 if follows_bird else 0
    view = View(48, top, 240, top + 400, 16, 8, frame_stack_size=2, follows_bird=follows_bird)
    config = replace(resolve_config({"seed": 1}), observation=view)
    store.add_agent("new", create_initial_checkpoint("new", config))
    driver = open_window(screen="watch", agent="new")
    assert driver.has_text("The ring is the bird") == follows_bird
    driver.click_controls("Lab details")
    assert driver.has_text("2 frames of 16 × 8")
    assert driver.has_text("camera follows the bird") == follows_bird
    canvas = driver.ui.canvas
    first_frame = canvas.surface.subsurface(canvas.to_pixel_rect((355, 205, 110, 120)))
    marker_pixel_count = pygame.mask.from_threshold(first_frame, BLUE, (9, 9, 9)).count()
    assert bool(marker_pixel_count) == follows_bird
    driver.click_controls("Side by side")
    assert driver.has_text("ring = the bird") or not follows_bird


def test_variant_is_the_agents_own_until_chosen_and_never_the_players(open_window):
    driver = open_window()
    driver.app.profile.select_variant("moderate")
    driver.click_controls("Watch")
    assert driver.screen.variant.key == "general/standard"
    driver.click_controls("ddqn-general", "ddqn-hard")
    assert driver.screen.variant.key == "hard/standard"
    driver.click_controls("Hard", "Easy", "ddqn-hard", "champion")
    assert driver.screen.playbacks[0].simulation.rules == GameVariant("easy").rules
    assert driver.app.profile.variant.key == "moderate/standard"


def test_command_opens_on_the_agents_rules_and_preserves_the_players(open_window):
    player_variant = open_window().app.profile.variant
    driver = open_window(screen="watch", agent="dqn-hard")
    assert driver.screen.variant == GameVariant("hard")
    assert driver.app.profile.variant == player_variant


def test_one_update_shows_the_numbers_of_the_api_up_to_a_crash(open_window):
    driver = open_window(screen="watch", agent=str(NETWORK_PATH), pipes=[(100, 10)])
    (playback,) = driver.screen.playbacks
    driver.click_controls("Lab details", "One update", "Next tick")
    update = driver.screen.bellman_update
    tick = playback.tick_count - len(update.rewards)
    expected = api.explain_update(NETWORK_PATH, tick)  # no pipe is in sight yet
    assert update.online_q_values == expected.online_q_values
    assert driver.has_text("Double DQN") and driver.has_text("latest checkpoint")
    assert driver.has_text(format_number(update.double_dqn.td_error))
    driver.click_controls("Close")
    watch = driver.screen
    assert watch.transport.is_paused
    while not playback.bird.crashed:
        watch.transport.step(1)
        watch.update(0)
    driver.click_controls("One update")
    assert driver.has_text("ends in a crash")
    driver.press_keys(".")
    assert driver.has_text("goes on") and not playback.bird.crashed


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("[[1.25, -3.5]] * len(observations)", "Q: flap -3.50, wait 1.25"),
        ("[1, 2]", "line 4: compute_q_values returned [1, 2]"),
        ("1 / 0", "line 5: ZeroDivisionError"),
    ],
)
def test_a_policy_file_shows_its_q_values_or_their_error(open_window, tmp_path, result, expected):
    path = tmp_path / "mine.py"
    path.write_text(
        "OBSERVATION = 'features'\ndef select_action(observation):\n    return 0\n"
        f"def compute_q_values(observations):\n    return {result}\n"
    )
    driver = open_window(screen="watch", agent=str(path))
    driver.click_controls("Lab details")
    assert driver.has_text(expected) and not driver.screen.error
