from game import api
from game.app.agents.compare import CompareScreen
from game.app.shared.learning_curves import METRIC_NAMES, build_chart
from tests.helpers import create_metrics


def test_save_writes_a_new_directory_even_after_leaving(open_window, tmp_path):
    (tmp_path / "flappy-plots").mkdir()
    driver = open_window()
    driver.app.last_directory = tmp_path
    driver.app.open_screen(CompareScreen, "champion")
    driver.run_frames()
    driver.click_controls("Save", "Export here")
    assert driver.has_text("Saving")
    driver.click_controls("Back")
    driver.wait_until(lambda: driver.has_text("Saved in"))
    names = {path.name for path in (tmp_path / "flappy-plots-2").iterdir()}
    assert names >= {"curves.csv", "score.png", "values.png"}


def write_placeholder(runs, output_directory):
    output_directory.mkdir()
    yield [output_directory]


def test_quitting_waits_for_the_export(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr("game.app.agents.compare.run_export", write_placeholder)
    driver = open_window()
    driver.app.last_directory = tmp_path
    driver.app.open_screen(CompareScreen, "champion")
    driver.run_frames()
    driver.click_controls("Save", "Export here")
    driver.app.close()
    assert (tmp_path / "flappy-plots").is_dir()


def test_the_real_return_is_drawn_beside_the_prediction_only():
    runs = {"bird": [create_metrics(predicted_value=3, discounted_return=2)]}
    (series,) = build_chart("predicted_value", runs).series
    assert (series.y, series.comparison_y) == ([3], [2])
    assert not build_chart("score", runs).series[0].comparison_y


def test_a_run_log_is_offered_labelled_and_followed(open_window):
    logger, policy = api.RunLogger("mine"), api.create_policy(lambda _: 0)
    logger.log(1000, policy)
    driver = open_window()
    driver.app.open_screen(CompareScreen, "champion")
    driver.run_frames()
    driver.click_controls("Add an AI", "mine", "Lab details")
    for caption in METRIC_NAMES.values():
        driver.click_controls(caption)
        assert driver.has_text("mine (your learner)")
    logger.log(2000, policy)
    driver.screen.update(1)
    assert [point.step_count for point in driver.screen.runs["mine:log"][1]] == [1000, 2000]
