import pygame
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from game.app.menu.rules_draft import RULE_SLIDERS, check_rules
from game.lab.rule_sets import list_rules, load_rules, save_rules
from game.world.rule_validation import parse_rules
from game.world.rules import CustomRules, GameRules
from tests.helpers import SAMPLES_DIRECTORY

SLIDER_MOVES = st.sampled_from(RULE_SLIDERS).flatmap(
    lambda slider: st.tuples(st.just(slider), st.sampled_from(slider.values))
)


def open_custom_screen(open_window):
    driver = open_window(screen="play", difficulty="general")
    driver.click_controls("General", "Custom…")
    return driver


def move_slider(driver, caption, key, press_count):
    driver.screen.focus = driver.ui.controls[driver.captions.index(caption)].key
    driver.run_frames()
    driver.press_keys(*[key] * press_count)
    driver.wait_until(lambda: driver.screen.check.rules == driver.screen.rules)
    driver.run_frames()


@given(st.lists(SLIDER_MOVES, max_size=8))
def test_a_slider_shows_the_value_that_it_was_given_and_keeps_the_rules_in_range(moves):
    rules = GameRules()
    for slider, value in moves:
        rules = slider.apply_value(rules, value)
        assert slider.get_value(rules) == value
    try:
        assert parse_rules(asdict(rules)) == rules
    except ValueError as error:
        assert "impassable" in str(error)


def test_the_preview_crashes_only_where_perfect_play_is_impossible():
    tight = check_rules(GameRules(gap_sizes=(75,)))
    steep = check_rules(GameRules(pipe_speed=10, gap_sizes=(90,), gap_tops=(20, 290)))
    assert tight.allows_perfect_play and not tight.preview[-1].birds[0].crashed
    assert steep.is_passable and not steep.allows_perfect_play
    assert steep.preview[-1].birds[0].crashed


def test_a_designed_course_is_saved_played_and_selected_after_a_restart(open_window, store):
    driver = open_custom_screen(open_window)
    move_slider(driver, "Pipe speed", "right", 2)
    driver.click_controls("Use this course")
    driver.fill_entry("Name", "R&D <b>")
    driver.press_keys("return")
    expected = CustomRules("R&D <b>", GameRules(pipe_speed=6))
    assert load_rules(store.data_directory, "R&D <b>") == expected
    assert driver.screen.simulation.rules == expected.rules
    assert open_window(screen="play").screen.simulation.rules == expected.rules


def test_an_impassable_course_cannot_be_used(open_window):
    driver = open_custom_screen(open_window)
    move_slider(driver, "Pipe speed", "left", 3)
    move_slider(driver, "Flap strength", "right", 8)
    assert "Use this course" not in driver.captions
    driver.click_controls("More")
    assert driver.captions == ["Cancel"]


def test_saving_never_replaces_another_course(open_window, store):
    save_rules(store.data_directory, "first", GameRules(gravity=2))
    driver = open_custom_screen(open_window)
    driver.click_controls("More", "Save")
    driver.fill_entry("Name", "FIRST")
    driver.press_keys("return")
    assert driver.screen_name == "NameDialog"
    assert load_rules(store.data_directory, "first").rules.gravity == 2


def test_a_dropped_file_is_added_and_can_be_deleted(open_window, store):
    driver = open_custom_screen(open_window)
    driver.drop_files(SAMPLES_DIRECTORY / "rules-1.toml")
    driver.press_keys("return")
    assert load_rules(store.data_directory, "rules-1").rules.pipe_distance == 200
    driver.click_controls("More", "Delete", "Delete")
    assert "rules-1" not in list_rules(store.data_directory)


def test_one_button_trains_an_opponent_on_the_course(open_window, monkeypatch):
    requests = []
    driver = open_custom_screen(open_window)
    monkeypatch.setattr(driver.app.training, "start_run", requests.append)
    driver.click_controls("Moon", "More", "Train an opponent")
    assert driver.screen_name == "TrainScreen"
    assert [(each.name, each.custom_rules.name) for each in requests] == [("Moon AI", "Moon")]
    assert driver.app.profile.variant.name == "Moon"


def test_rules_from_a_file_are_saved_beside_a_course_of_the_same_name(open_window, store):
    existing = save_rules(store.data_directory, "mine", GameRules(pipe_speed=6))
    rules = GameRules(pipe_speed=5)
    driver = open_window(screen="play", custom_rules=CustomRules("mine", rules))
    driver.click_controls("mine", "Custom…", "More", "Save")
    driver.press_keys("return")
    assert load_rules(store.data_directory, "mine") == existing
    assert load_rules(store.data_directory, "mine 2").rules == rules


def test_typing_replaces_the_suggested_name(open_window, store):
    driver = open_custom_screen(open_window)
    driver.click_controls("Use this course")
    driver.post_event(pygame.TEXTINPUT, text="My Zoom")
    driver.press_keys("return")
    assert driver.app.profile.variant.name == "My Zoom"
