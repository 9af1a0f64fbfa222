import pygame
import pytest

from game.app.routes import Route
from game.app.train.draft import TrainingDraft
from game.lab.training.config.parse import OPTIONS, get_field_values
from game.lab.training.config.resolve import resolve_config
from game.world.rules import CustomRules, GameRules
from tests.app.training_jobs import disable_preloading, record_runs


@pytest.fixture
def driver(open_window, monkeypatch):
    """On the form with Lab details, whose Start only records the request in `driver.requests`."""
    disable_preloading(monkeypatch)
    driver = open_window()
    driver.click_controls("Train", "Lab details")
    driver.requests = record_runs(driver, monkeypatch)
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
    driver.click_controls("Run", "Q-table", "Start")  # which has no layers
    assert driver.requests[0].overrides == {"algorithm": "q-table"}


def test_the_spacing_is_not_used_on_rules_with_a_pipe_distance(driver):
    driver.click_controls("Wide")
    driver.screen.form.draft.set_rule_set(CustomRules("far", GameRules(pipe_distance=200)))
    driver.click_controls("Start")
    assert "spacing" not in driver.requests[0].overrides


def test_a_player_chooses_only_a_name_a_course_and_a_way_to_learn(driver):
    driver.click_controls("Lab details")
    assert set(driver.captions) - {"Back", "Lab details"} == {
        *("Name", "General", "It practises by itself", "It learns from your games", "Start")
    }
    assert driver.has_text("Every crash earns a penalty") and resolve_config({}).rewards.crash < 0
    variant = driver.app.profile.variant
    driver.click_controls("General", "Easy")
    driver.press_keys("return")
    (options,) = driver.requests
    assert (options.name, options.overrides) == (
        "my-agent",
        {"difficulty": "easy", "preset": "auto"},
    )
    assert driver.app.profile.variant == variant


def test_settings_that_are_out_of_view_are_announced(driver):
    driver.click_controls("Lab details")
    assert not driver.has_text("apply too")
    driver.click_controls("Lab details", "Q-table", "Lab details")
    assert driver.has_text("apply too")


@pytest.mark.parametrize("page", ["Run", "Rewards", "Learning", "Network"])
def test_every_setting_has_help_and_fits(driver, truncated_lines, page):
    driver.resize_window((800, 500))
    driver.click_controls(page)
    for control in driver.ui.controls[driver.captions.index("Network") + 1 :]:
        driver.post_event(pygame.MOUSEMOTION, pos=control.rect.center)
        assert not driver.has_text("Point at a setting"), control.caption
    assert not truncated_lines


def test_invalid_values_show_their_error_and_start_no_run(driver):
    for caption, text, reason in [
        ("Name", "", "A name needs"),
        ("Name", "../up", "cannot start with"),
        ("Name", "a:b", "cannot contain"),
        ("Name", "CON", "reserve"),
        ("Name", "Champion", "exists already"),
        ("Name", "x", None),
        ("Minutes", "nan", "from 0.01 to 100,000"),
        ("Steps", "many", "Steps cannot be 'many'"),
        ("Steps", "1.5", "whole number"),
    ]:
        driver.fill_entry(caption, text)
        if reason:
            driver.click_controls("Start")
            assert driver.has_text(reason)
    assert driver.requests == []


@pytest.mark.parametrize("preset", OPTIONS["preset"].choices)
def test_dqn_and_double_dqn_share_every_other_option(store, preset):
    draft = TrainingDraft(store)
    draft.set_choice("preset", preset)
    draft.set_texts({"seed": "1"})
    values = {}
    for algorithm in ("ddqn", "dqn"):
        draft.set_choice("algorithm", algorithm)
        fields = get_field_values(resolve_config(draft.create_options("x").overrides))
        values[algorithm] = {name: fields.get(field.key) for name, field in OPTIONS.items()}
        assert draft.get_value("exploration") == values[algorithm]["exploration"]
    assert values["dqn"] == values["ddqn"] | {"algorithm": "dqn"}


def test_untouched_options_are_not_overrides(store):
    draft = TrainingDraft(store)
    draft.set_choice("network", "thesis")
    draft.set_choice("algorithm", "q-table")
    draft.set_texts({"steps": " ", "n_step": "5", "discount": "0,5"})
    assert draft.create_options("x").overrides == {"algorithm": "q-table", "discount": 0.5}


def test_form_names_what_else_an_algorithm_changes(driver):
    driver.click_controls("DQN")
    assert not driver.has_text("no target network")
    driver.click_controls("Thesis")
    assert driver.has_text("no target network")
    driver.click_controls("Q-table")
    assert driver.has_text("The table has its own")


def test_an_initial_agent_sets_the_course_and_limits_the_algorithm(driver):
    driver.app.open_screen(Route.TRAIN_MORE, "q-table-hard")
    driver.run_frames()
    driver.click_controls("DQN")
    assert driver.has_text("cannot start from it")
    driver.click_controls("Start")
    (options,) = driver.requests
    assert (options.initial_agent, options.overrides) == ("q-table-hard", {"difficulty": "hard"})
