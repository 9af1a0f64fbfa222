import pytest

from game.lab.training.resolution import resolve_config
from game.world.rules import CustomRules, GameRules


@pytest.fixture
def driver(open_window, monkeypatch):
    """On the expanded Train form, whose Start only records the request in `driver.requests`."""
    monkeypatch.setattr(
        "game.app.core.training_run.TensorFlowPreloader.ensure_started", lambda _: None
    )
    driver = open_window()
    driver.click_controls("Train", "More options")
    driver.requests = []
    driver.screen.form._on_start = lambda options, config: driver.requests.append(options)
    return driver


def test_every_page_contributes_to_the_run(driver):
    driver.fill_entry("Steps", "50,000")
    driver.click_controls("Rewards")
    assert driver.has_text("it pays to stay alive")
    driver.fill_entry("A crash", "2")
    assert driver.has_text("may not pay")
    driver.click_controls("Learning")
    driver.fill_entry("Batch size", "32")
    driver.fill_entry("Replay size", "1e4")
    driver.click_controls("Network")
    driver.fill_entry("Layer sizes", "128, 32")
    driver.fill_entry("Tau", "0.5")
    driver.click_controls("Huber", "No", "Start")
    (options,) = driver.requests
    config = resolve_config(options.overrides)
    learner = config.learner
    assert (learner.total_timesteps, learner.batch_size, learner.replay_capacity) == (
        50_000,
        32,
        10_000,
    )
    assert (config.rewards.crash, config.network.hidden_sizes) == (2, (128, 32))
    assert (config.loss, learner.tau) == ("huber", 1)


def test_an_oversized_network_is_refused_in_the_form(driver):
    driver.click_controls("Network")
    driver.fill_entry("Layer sizes", "4096,4096")
    driver.click_controls("Start")
    assert driver.has_text("weights")
    assert driver.requests == []
    driver.click_controls("Q-table", "Start")  # which has no layers
    assert driver.requests[0].overrides == {"algorithm": "q-table"}


def test_the_spacing_is_not_used_on_rules_with_a_pipe_distance(driver):
    driver.click_controls("Wide")
    driver.screen.form.draft.set_rule_set(CustomRules("far", GameRules(pipe_distance=200)))
    driver.click_controls("Start")
    assert "spacing" not in driver.requests[0].overrides
