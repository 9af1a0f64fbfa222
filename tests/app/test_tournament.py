import shutil

import pytest

from game.errors import FlappyLabError
from game.lab.evaluation.tournament.runner import TournamentConfig
from game.lab.evaluation.tournament.submissions import find_submissions
from game.world.rules import GameVariant
from tests.helpers import SAMPLES_DIRECTORY

FAILING_POLICY = """OBSERVATION = "features"
def select_action(observation):
    assert observation[0] > 200, "too near"
    return observation[2] > 8
"""


@pytest.fixture
def class_directory(tmp_path, store):
    directory = tmp_path / "class"
    (directory / "ana").mkdir(parents=True)
    shutil.copy(store.resolve_path("champion"), directory / "ana" / "best.safetensors")
    shutil.copy(SAMPLES_DIRECTORY / "table-1.safetensors", directory / "<b>ben.safetensors")
    (directory / "carl.safetensors").write_text("damaged")
    (directory / "dora.py").write_text(FAILING_POLICY)
    return directory


def test_all_fly_together_and_are_ranked(open_window, store, class_directory, tmp_path):
    references = [str(class_directory), str(class_directory / "dora.py")]
    submissions = find_submissions(store, references, may_run_code=True)
    config = TournamentConfig(GameVariant("hard"), episode_count=10, max_score=4, seed=3)
    driver = open_window(screen="tournament", arguments=(submissions, config))
    run = driver.screen.run
    driver.press_keys("p")
    driver.wait_until(lambda: run.is_ranked and run.bird_indices)
    assert [(each.name, each.rank) for each in run.get_standings()] == [
        *(("ana", 1), ("<b>ben", 2), ("carl", None), ("dora", None))
    ]
    assert driver.has_text("3 of 3 flying")
    assert driver.has_text("line 3: AssertionError: too near")
    assert driver.has_text("Cannot use carl.safetensors")
    driver.click_controls("4×", "Carry on")
    driver.run_frames(70)
    assert driver.has_text("1 of 3 flying")
    driver.run_frames(40)
    assert (run.episode_index, run.playback.rollout.simulation.seeds[0]) == (1, 4)

    driver.click_controls("Save CSV")
    driver.fill_entry("Path", str(tmp_path))
    driver.click_controls("Export here")
    assert '1,"ana"' in (tmp_path / "ranking.csv").read_text(encoding="utf-8-sig")


def test_a_directory_chosen_in_the_window_runs_no_code(open_window, class_directory):
    marker_path = class_directory / "ran"
    (class_directory / "dora.py").write_text(f"open({str(marker_path)!r}, 'w')")
    driver = open_window(screen="agents")
    driver.click_controls("Tournament", "A folder of submissions…")
    driver.fill_entry("Path", str(class_directory))
    driver.click_controls("Rank this folder")
    run = driver.screen.run
    driver.wait_until(lambda: run.bird_indices)
    assert set(run.bird_indices) == {"ana", "<b>ben"}
    driver.click_controls("Back")
    driver.drop_files(class_directory / "dora.py")
    assert (driver.screen_name, marker_path.exists()) == ("AgentsScreen", False)
    assert driver.has_text("dora.py is code")


def test_watch_shows_a_policy_file_and_then_its_error(open_window, class_directory):
    driver = open_window(screen="watch", agent=str(class_directory / "dora.py"))
    assert driver.has_text("When it flapped")
    driver.click_controls("Side by side")
    driver.run_frames(30)
    assert driver.has_text("dora.py, line 3: AssertionError")
    driver.press_keys(".")
    driver.click_controls("dora", "champion")
    assert driver.has_text("Reward it expects")


def test_watch_refuses_a_policy_that_fails_at_once(open_window, tmp_path):
    path = tmp_path / "bad.py"
    path.write_text(FAILING_POLICY.replace("200", "999"))
    with pytest.raises(FlappyLabError, match="line 3"):
        open_window(screen="watch", agent=str(path))
