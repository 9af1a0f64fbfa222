import shutil
from unittest.mock import Mock

import pytest

from game.errors import FlappyLabError
from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.evaluation.results import evaluate_policy
from game.lab.evaluation.tournament.archives import Extractor
from game.lab.evaluation.tournament.ranking import RankingRow
from game.lab.evaluation.tournament.runner import TournamentConfig, TournamentProgress
from game.lab.evaluation.tournament.similarity import Match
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
    submissions = find_submissions(store, references, may_run_code=True, extractor=Extractor())
    config = TournamentConfig(GameVariant("hard"), episode_count=10, max_score=4, seed=3, budget=0)
    driver = open_window(screen="tournament", arguments=(submissions, config))
    run = driver.screen.run
    driver.press_keys("p")
    driver.wait_until(lambda: run.is_ranked and run.bird_indices)
    assert [(each.name, each.rank) for each in run.get_rows()] == [
        *(("ana", 1), ("<b>ben", 2), ("carl", None), ("dora", None))
    ]
    assert driver.has_text("3 of 3 flying")
    assert driver.has_text("Final")
    driver.click_controls("dora")
    assert driver.has_text("line 3: AssertionError: too near")
    driver.click_controls("carl")
    assert driver.has_text("Cannot use carl.safetensors")
    driver.click_controls("16×", "Carry on")
    driver.wait_until(lambda: driver.has_text("1 of 3 flying"))

    driver.click_controls("Save CSV")
    driver.fill_entry("Path", str(tmp_path))
    driver.click_controls("Export here")
    assert '1,"ana"' in (tmp_path / "ranking.csv").read_text(encoding="utf-8-sig")


def test_a_directory_chosen_in_the_window_runs_no_code(open_window, class_directory):
    marker_path = class_directory / "ran"
    (class_directory / "dora.py").write_text(f"open({str(marker_path)!a}, 'w')")
    driver = open_window(screen="agents")
    driver.click_controls("More", "Tournament", "A class’s submissions…")
    driver.fill_entry("Path", str(class_directory))
    driver.click_controls("Rank this folder")
    driver.wait_until(lambda: driver.screen_name == "TournamentScreen")
    run = driver.screen.run
    driver.wait_until(lambda: run.bird_indices)
    assert set(run.bird_indices) == {"ana", "<b>ben"}
    driver.click_controls("Back")
    driver.drop_files(class_directory / "dora.py")
    driver.wait_until(lambda: not driver.app.tasks.needs_frames)
    assert (driver.screen_name, marker_path.exists()) == ("AgentsScreen", False)
    assert driver.has_text("dora.py is code")


def test_a_zip_file_is_ranked_and_then_deleted(open_window, class_directory, idle_job):
    path = shutil.make_archive(str(class_directory), "zip", class_directory)
    driver = open_window(screen="agents")
    driver.click_controls("More", "Tournament", "A class’s submissions…")
    driver.fill_entry("Path", path)
    driver.click_controls("Open")
    driver.wait_until(lambda: driver.screen_name == "TournamentScreen")
    run = driver.screen.run
    driver.wait_until(lambda: run.bird_indices)
    assert len(run.bird_indices) == 2
    row = RankingRow(name="ana", rank=1, similar_to=[Match("ben", 0.99, None)], steps=8000)
    idle_job.last_value = TournamentProgress([row], 1)
    driver.run_frames()
    driver.click_controls("ana")
    assert all(map(driver.has_text, ["ALIKE", "acts as ben does", "claims 8,000 steps"]))
    driver.click_controls("Back")
    assert not any(each.path and each.path.exists() for each in run.submissions)


def test_watch_shows_a_policy_file_and_then_its_error(open_window, class_directory):
    driver = open_window(screen="watch", agent=str(class_directory / "dora.py"))
    driver.click_controls("Lab details")
    assert "Its page" not in driver.captions
    assert driver.has_text("When it flapped")
    driver.click_controls("Side by side")
    driver.run_frames(30)
    assert driver.has_text("dora.py, line 3: AssertionError")
    driver.press_keys(".")
    driver.click_controls("dora", "champion")
    assert driver.has_text("Flap minus wait")


def test_watch_refuses_a_policy_that_fails_at_once(open_window, tmp_path):
    path = tmp_path / "bad.py"
    path.write_text(FAILING_POLICY.replace("200", "999"))
    with pytest.raises(FlappyLabError, match="line 3"):
        open_window(screen="watch", agent=str(path))


@pytest.fixture
def idle_job(monkeypatch):
    """Replace the ranking's process with a job whose values the test sets."""
    job = Mock(last_value=None, error="", is_running=True)
    job.start.return_value = job
    monkeypatch.setattr(
        "game.app.agents.tournament_run.BackgroundJob", {TournamentProgress: lambda: job}
    )
    return job


def test_birds_fly_the_ranked_episodes(open_window, store, idle_job):
    names, variant = ["dqn-easy", "ddqn-easy", "champion"], GameVariant("general")
    config = TournamentConfig(variant, episode_count=3, max_score=9, seed=3, budget=0)
    submissions = find_submissions(store, names, may_run_code=False, extractor=Extractor())
    driver = open_window(screen="tournament", arguments=(submissions, config))
    run = driver.screen.run
    driver.wait_until(lambda: run.bird_indices)
    scores = {}
    for index in range(config.episode_count):
        while run.episode_index == index:
            scores |= {(name, index): run.get_episode_result(name)[0] for name in names}
            run.step()
    assert len(set(scores.values())) > 2
    for name in names:
        expected = run_to_completion(evaluate_policy(load_agent(store, name), variant, 3, 9, 3))
        assert tuple(scores[name, index] for index in range(3)) == expected.scores


def test_ranks_are_provisional_until_ties_are_broken(open_window, idle_job):
    driver = open_window(screen="agents")
    player_variant = driver.app.profile.variant
    driver.fill_entry("Search", "hard")
    driver.click_controls("More", "Tournament", "All AIs in the list")
    assert driver.screen.run.config.variant == GameVariant("hard")
    rows = [RankingRow(name="dqn-hard", rank=1, tied=True, pipes_per_crash=20, low=11, high=35)]
    idle_job.last_value = TournamentProgress(rows, 0.6, "dqn-hard")
    driver.run_frames()
    assert all(map(driver.has_text, ["1=?", "Provisional", "11 to 35"]))
    assert "Save CSV" not in driver.captions
    idle_job.last_value = TournamentProgress(rows, 1)
    driver.run_frames()
    assert not any(map(driver.has_text, ["1=?", "Provisional"]))
    driver.click_controls("Hard", "Easy")
    assert idle_job.start.call_args.args[2].variant == GameVariant("easy")
    assert driver.app.profile.variant == player_variant
