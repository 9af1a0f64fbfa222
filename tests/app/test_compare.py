import pytest

from game.app.agents.compare import CompareScreen
from game.app.shared.learning_curves import build_chart
from tests.helpers import create_metrics


@pytest.mark.parametrize("quits", [False, True])
def test_save_writes_a_new_directory_even_after_leaving(open_window, tmp_path, quits):
    (tmp_path / "flappy-plots").mkdir()
    driver = open_window()
    driver.app.last_directory = tmp_path
    driver.app.open_screen(CompareScreen, "champion")
    driver.run_frames()
    driver.click_controls("Save", "Export here")
    assert driver.has_text("Saving")
    driver.click_controls("Back")
    if quits:
        driver.app.close()
    else:
        driver.wait_until(lambda: driver.has_text("Saved in"))
    names = {path.name for path in (tmp_path / "flappy-plots-2").iterdir()}
    assert names >= {"curves.csv", "score.png", "values.png"}


def test_the_real_return_is_drawn_beside_the_prediction_only():
    runs = {"bird": [create_metrics(predicted_value=3, discounted_return=2)]}
    (series,) = build_chart("predicted_value", runs).series
    assert (series.y, series.comparison_y) == ([3], [2])
    assert not build_chart("score", runs).series[0].comparison_y
