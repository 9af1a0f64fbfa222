import pygame
import pytest
from msgspec.structs import replace

from assets.palette import BLUE
from game.app.shared.file_monitor import POLL_INTERVAL_SECONDS
from game.app.shared.learning_curves import build_chart
from game.app.ui.canvas import Canvas
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import Checkpoint, read_checkpoint, read_metadata, write_checkpoint


def poll_files(driver):
    driver.screen.update(POLL_INTERVAL_SECONDS)
    driver.run_frames()


def make_curve(*results):
    """Return one checkpoint for each `(total_score, crash_count)`."""
    template = read_metadata(PRETRAINED_DIRECTORY / "dqn-general.safetensors").curve[0]
    return tuple(
        replace(template, step_count=1000 * index, total_score=total_score, crash_count=crash_count)
        for index, (total_score, crash_count) in enumerate(results)
    )


def write_curve(store, name, curve):
    path = store.resolve_path(name)
    agent = read_checkpoint(path)
    write_checkpoint(path, Checkpoint(replace(agent.metadata, curve=curve), agent.weights))


def count_series_shapes(curve):
    canvas = Canvas(pygame.Surface((960, 600)))
    build_chart("score", {"": curve}).draw(canvas, (0, 0, 960, 600))
    mask = pygame.mask.from_threshold(canvas.surface, BLUE, (40, 40, 40))
    return len(mask.connected_components())


def test_score_axis_separates_zero_from_one():
    chart = build_chart("score", {"": make_curve((0, 128))})
    assert chart.transform_y([0, 0.5, 1, 10, 100]).tolist() == [0, 0.5, 1, 2, 3]


def test_lower_bounds_are_not_connected_by_line(open_window):
    open_window()
    assert count_series_shapes(make_curve((5000, 1), (5000, 1), (5000, 1))) == 1
    assert count_series_shapes(make_curve((5000, 0), (5000, 0), (5000, 0))) == 3


@pytest.mark.parametrize("route", [(), ("More", "Compare")], ids=["page", "Compare"])
def test_chart_follows_agent_file_and_explains_lower_bounds(
    open_window, add_user_agent, route, store
):
    add_user_agent("mine")
    write_curve(store, "mine", make_curve((0, 128)))
    driver = open_window(screen="agents")
    driver.click_controls("mine", "Lab details", *route)
    assert not driver.has_text("No crash in the test")
    write_curve(store, "mine", make_curve((0, 128), (5000, 0)))
    poll_files(driver)
    assert driver.has_text("No crash in the test")


def test_compare_keeps_curve_of_deleted_agent(open_window, add_user_agent, store):
    add_user_agent("mine")
    driver = open_window(screen="agents")
    driver.click_controls("mine", "More", "Compare")
    store.delete_agent("mine")
    poll_files(driver)
    assert driver.screen.runs["mine"]
    assert not driver.app.notifications.items


def test_agent_list_follows_other_process_and_keeps_scroll_position(open_window, add_user_agent):
    driver = open_window(screen="agents")
    add_user_agent("first")
    poll_files(driver)
    assert "first" in driver.captions
    driver.press_keys("page down")
    add_user_agent("second")
    poll_files(driver)
    assert "champion" not in driver.captions
