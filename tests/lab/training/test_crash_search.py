import numpy as np
import pytest

from game.errors import USER_ERRORS
from game.lab.agent import load_agent
from game.lab.training import crash_search, session
from game.world.rules import CustomRules, GameRules
from game.world.simulation import Simulation
from saves.results import open_results
from tests.helpers import (
    NETWORK_PATH,
    override_config,
    read_stored_checkpoint,
    train_to_completion,
    train_until_step,
)

pytestmark = pytest.mark.usefixtures("short_training")
CAREFUL_OPTIONS = {"preset": "careful", "difficulty": "hard", "spacing": "standard"}


def test_a_careful_run_ends_at_the_first_search_without_crashing_states(
    store, data_directory, monkeypatch
):
    override_config(monkeypatch, learner={"schedule_steps": 1500})
    options = {"initial_agent": "champion", "learning_rate": 1e-8, "steps": 10**6}
    progress = train_to_completion(store, "bird", **CAREFUL_OPTIONS, **options)
    assert (progress.state, progress.progress, progress.diagnosis) == ("finished", 1, "")
    assert [point.crashing_state_count for point in progress.curve] == [None, 0]
    assert progress.best.step_count == progress.step_count == 2000

    results = open_results(data_directory, pytest.fail).read()
    verifications = results.agents[load_agent(store, "bird").fingerprint].verifications
    assert verifications.keys() == {"hard/standard", "hard/wide"}
    assert all(each.state_count > each.crashing_state_count == 0 for each in verifications.values())
    with pytest.raises(USER_ERRORS, match="never crashes"):
        train_to_completion(store, "bird", resume=True)
    with pytest.raises(USER_ERRORS, match="exists already") as error:
        train_to_completion(store, "bird")
    assert "--resume" not in str(error.value)


def test_a_careful_run_trains_from_crash_precursors_and_says_when_its_steps_run_out(
    store, data_directory, monkeypatch
):
    override_config(
        monkeypatch,
        learner={"schedule_steps": 1000},
        crash_search={"interval": 10_000, "max_crashing_states": 5},
    )
    start_phases = []
    set_states = Simulation.set_states

    def record_states(simulation, mask, states):
        start_phases.extend(states.phase)
        set_states(simulation, mask, states)

    monkeypatch.setattr(Simulation, "set_states", record_states)
    options = {"initial_agent": str(NETWORK_PATH), "steps": 6000}
    progress = train_to_completion(store, "bird", **CAREFUL_OPTIONS, **options)
    assert progress.step_count == 6000
    assert (progress.state, progress.awaits_proof, progress.diagnosis) == ("finished", True, "")
    assert len(start_phases) > 10
    assert np.any(start_phases)
    assert read_stored_checkpoint(store, "bird").metadata.metrics == progress.best
    assert not (data_directory / "results.json").exists()


def test_a_resumed_careful_run_of_a_format_1_network_keeps_searching(store, monkeypatch):
    searched_steps = []

    def record_search(searcher, agent, has_timed_out):
        searched_steps.append(agent.metadata.step_count)
        yield

    monkeypatch.setattr(crash_search.CrashSearcher, "search", record_search)
    options = {"initial_agent": str(NETWORK_PATH), "steps": 10**7}
    stopped = train_until_step(store, 500, "bird", **CAREFUL_OPTIONS, **options)
    was_searching = searched_steps == [stopped.step_count]
    resumed = train_until_step(store, 1000, "bird", resume=True)
    assert (resumed.step_count in searched_steps) == was_searching


def test_a_search_that_a_stop_cut_short_is_repeated_on_resuming(store, monkeypatch):
    monkeypatch.setattr(session, "FINAL_VALIDATION_TIMEOUT_SECONDS", 0)
    options = {"initial_agent": "champion", "learning_rate": 1e-8, "steps": 500}
    train_until_step(store, 500, "bird", **CAREFUL_OPTIONS, **options)
    (stopped,) = read_stored_checkpoint(store, "bird").metadata.curve
    assert (stopped.has_timed_out, stopped.crashing_state_count) == (True, None)

    progress = train_to_completion(store, "bird", resume=True)
    assert progress.curve == (progress.best,)
    assert (progress.best.step_count, progress.best.crashing_state_count) == (500, 0)
    assert not progress.awaits_proof


def test_the_command_says_how_to_continue_an_unproven_run(run_flappy):
    options = "--from", NETWORK_PATH, "--difficulty", "hard", "--steps", 500
    result = run_flappy("train", "bird", *options)
    assert result.exit_code == 0
    assert (
        "proven never to crash. To continue: flappy train bird --resume --steps 1000"
        in result.stdout
    )


def test_the_command_reports_a_results_file_that_its_proof_replaces(run_flappy, data_directory):
    data_directory.mkdir()
    (data_directory / "results.json").write_text('{"notes": 1}')
    options = "--from", "champion", "--difficulty", "hard", "--steps", 500
    result = run_flappy("train", "bird", *options)
    assert "no crashing state on either spacing" in result.stdout
    assert "'notes'" in result.stderr
    assert "results.damaged-1.json" in result.stderr


@pytest.mark.parametrize(
    ("initial_agent", "gap_counts"), [(NETWORK_PATH, {2}), ("champion", {2, 4})]
)
def test_all_gaps_are_searched_only_once_the_hardest_ones_pass(
    store, monkeypatch, initial_agent, gap_counts
):
    searched_gap_counts = set()
    find_crash_precursors = crash_search.find_crash_precursors

    def record_search(agent, variant, *arguments):
        searched_gap_counts.add(len(variant.rules.gaps))
        return find_crash_precursors(agent, variant, *arguments)

    monkeypatch.setattr(crash_search, "find_crash_precursors", record_search)
    rules = CustomRules("few gaps", GameRules(gap_sizes=(100, 230), gap_tops=(100, 170)))
    options = {"initial_agent": str(initial_agent), "learning_rate": 1e-8, "steps": 500}
    progress = train_to_completion(store, "bird", preset="careful", custom_rules=rules, **options)
    assert searched_gap_counts == gap_counts
    assert progress.awaits_proof == (gap_counts == {2})


@pytest.mark.parametrize(
    ("initial_agent", "expected_searches"),
    [("dqn-easy", ["standard"]), ("champion", ["standard", "wide"])],
)
def test_auto_searches_wide_spacing_only_once_standard_spacing_passes(
    store, monkeypatch, initial_agent, expected_searches
):
    searches = []
    find_crash_precursors = crash_search.find_crash_precursors

    def record_search(agent, variant, *arguments):
        searches.append(variant.spacing)
        return find_crash_precursors(agent, variant, *arguments)

    monkeypatch.setattr(crash_search, "find_crash_precursors", record_search)
    options = {"initial_agent": str(initial_agent), "learning_rate": 1e-8, "steps": 500}
    progress = train_to_completion(store, "bird", preset="auto", difficulty="hard", **options)
    assert searches == expected_searches
    assert progress.awaits_proof == (len(expected_searches) == 1)
