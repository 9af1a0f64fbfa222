from dataclasses import replace

import pytest

from game.app.routes import Route
from game.app.train import form
from game.lab.agent import load_agent
from game.lab.recordings import RecordingStore
from game.lab.training.options import TrainingOptions
from game.world.rules import CustomRules, GameRules, GameVariant
from tests.app.training_jobs import disable_preloading, record_runs
from tests.lab.training.recordings import create_recordings

QUICK = CustomRules("Quick", GameRules(pipe_speed=5))


def add_games(store, rule_set, count, mode="classic"):
    for recording in create_recordings(GameVariant(rule_set), count, mode=mode):
        RecordingStore(store.data_directory).add_recording(recording)


@pytest.fixture
def driver(open_window, monkeypatch):
    disable_preloading(monkeypatch)
    return open_window()


def open_form(driver, *arguments):
    driver.app.open_screen(Route.TRAIN_OFFLINE, *arguments)
    driver.run_frames()


def test_without_games_it_offers_to_play_and_then_counts_the_game(driver, store, monkeypatch):
    requests = record_runs(driver, monkeypatch)
    add_games(store, "easy", 1, mode="duel")
    driver.click_controls("Train", "It learns from your games")
    assert driver.has_text("No games yet") and "Start" not in driver.captions
    driver.click_controls("Name")
    driver.press_keys("return")
    assert requests == []
    driver.click_controls("Play")
    add_games(store, "hard", 1)
    driver.click_controls("Back")
    assert driver.has_text("Too little play")
    driver.click_controls("Start")
    assert [(each.name, each.offline.rules_key) for each in requests] == [("pupil", "hard")]


@pytest.mark.parametrize(
    ("variant", "expected"),
    [(None, "easy"), (GameVariant("hard"), "hard"), (GameVariant("moderate"), "easy")],
)
def test_the_course_follows_the_games_and_not_the_player(driver, store, variant, expected):
    for rule_set, count in (("easy", 6), ("hard", 1), (QUICK, 1)):
        add_games(store, rule_set, count)
    driver.app.profile.select_variant(QUICK)
    open_form(driver, variant)
    assert driver.screen.form.games.selected.rule_set == expected
    assert driver.app.profile.variant.rule_set == QUICK


@pytest.mark.tensorflow
def test_it_learns_from_the_selected_games_then_compares_and_practises(
    driver, store, monkeypatch, truncated_lines
):
    add_games(store, "easy", 5)
    add_games(store, QUICK, 2)
    create_options = form.create_offline_options

    def create_short_options(*arguments):
        options = create_options(*arguments)
        return TrainingOptions(options.name, offline=options.offline, steps=1280, seed=1)

    monkeypatch.setattr(form, "create_offline_options", create_short_options)
    open_form(driver)
    driver.click_controls("Easy", "Quick", "Start")
    driver.wait_until(lambda: not driver.app.training.is_running)
    # So short a run has learned nothing, which no comparison may contradict.
    assert driver.has_text("did not learn to fly") and not driver.has_text("than you")
    agent = load_agent(store, "pupil")
    assert (agent.rule_set, agent.metadata.dataset.episode_count) == (QUICK, 2)

    job = driver.app.training.run.job
    job.last_value = replace(job.last_value, diagnosis="")
    driver.click_controls("Back", "Train")
    driver.wait_until(lambda: driver.has_text("You fly further"))
    assert not driver.has_text("Too little play") and not truncated_lines
    requests = record_runs(driver, monkeypatch)
    driver.click_controls("Let it practise")
    assert [(each.initial_agent, each.custom_rules) for each in requests] == [("pupil", QUICK)]
