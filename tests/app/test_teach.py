import pytest

from game.app.train import teach, teaching
from game.app.train.teach import TeachScreen
from game.lab.agent import load_agent
from game.lab.recordings import HistoryEntry, RecordingStore
from game.lab.training.options import TrainingOptions
from game.world.rules import CustomRules, GameRules, GameVariant
from tests.lab.training.recordings import create_recordings

QUICK = CustomRules("Quick", GameRules(pipe_speed=5))


def add_games(data_directory, rule_set, count):
    for recording in create_recordings(GameVariant(rule_set), count, mode="classic"):
        RecordingStore(data_directory).add_recording(recording)


def open_teach_screen(open_window):
    driver = open_window()
    driver.app.navigator.open_screen(TeachScreen(driver.app))
    driver.run_frames()
    return driver


def test_without_games_it_offers_to_play_and_then_counts_the_game(open_window):
    driver = open_teach_screen(open_window)
    assert driver.has_text("No games yet") and "Teach it" not in driver.captions
    driver.click_controls("Play")
    driver.play_until_crash()
    driver.click_controls("Back")
    assert driver.has_text("Too little play") and "Teach it" in driver.captions


@pytest.mark.parametrize(("minutes", "expected"), [(4, "too_little"), (5, "some"), (20, "enough")])
def test_sufficiency_follows_the_total_time(minutes, expected):
    entry = HistoryEntry(*[None] * len(HistoryEntry._fields))._replace(tick_count=1800)
    assert teaching.Demonstrations("hard", [entry] * minutes).sufficiency == expected


def test_teaches_from_the_selected_rules_then_compares_races_and_continues(
    open_window, store, monkeypatch, truncated_lines
):
    add_games(store.data_directory, "easy", 5)
    add_games(store.data_directory, QUICK, 2)
    create_options = teaching.create_teaching_options

    def create_short_options(*arguments):
        options = create_options(*arguments)
        return TrainingOptions(options.name, offline=options.offline, steps=1280, seed=1)

    monkeypatch.setattr(teaching, "create_teaching_options", create_short_options)
    driver = open_teach_screen(open_window)
    driver.click_controls("Easy", "Quick", "Teach it")
    driver.wait_until(
        lambda: driver.has_text("PIPES PER CRASH") or driver.app.training.run.job.error
    )
    assert driver.has_text("You fly further") and not truncated_lines
    agent = load_agent(store, "pupil")
    assert (agent.rule_set, agent.metadata.dataset.episode_count) == (QUICK, 2)
    assert "human play" in agent.metadata.description
    assert teaching.find_taught_agent(store, QUICK).name == "pupil"
    assert teaching.find_taught_agent(store, "easy") is None

    driver.click_controls("Race it")
    assert (driver.screen_name, driver.app.profile.variant.rule_set) == ("VersusScreen", QUICK)
    driver.click_controls("Back")
    started = []
    monkeypatch.setattr(teach, "open_training", lambda app, options, **_: started.append(options))
    driver.click_controls("Let it practise alone")
    assert [(each.initial_agent, each.custom_rules) for each in started] == [("pupil", QUICK)]
