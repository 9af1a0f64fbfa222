from copy import deepcopy
from functools import cache

import numpy as np
import pytest

from game.lab.analysis.advice import (
    collect_recent_mistakes,
    create_advice,
    describe_habit,
    explain_crash,
)
from game.lab.analysis.corridor import CorridorTracker
from game.lab.analysis.crash_analysis import (
    HISTORY_TICKS,
    LOOKAHEAD_TICKS,
    REACTION_TICKS,
    RETRY_LEAD_TICKS,
    Mistake,
    analyze_crash,
    find_retry_tick,
)
from game.lab.recordings import RecordingStore
from game.world.episode import Episode, EpisodeSpec, Stage
from game.world.modes import MARATHON_STAGES, create_marathon_spec
from game.world.recording import record_episode
from game.world.rules import BIRD_X, DIFFICULTY_RULES, CustomRules, GameRules, GameVariant
from game.world.viability import get_bird_states
from tests.helpers import can_survive

HARD = DIFFICULTY_RULES["hard"]
HEAVY = GameRules(2, -12, 14, 6, gap_sizes=(110,))
SEEDS = range(8)
LEVEL = ((150, 100),) * 8
DROP = ((100, 100), (170, 100), *LEVEL)
CLIMB = ((170, 100), (100, 100), *LEVEL)


def create_spec(pipes=(), seed=0, rules=HARD):
    return EpisodeSpec(GameVariant(CustomRules("Test", rules)), seed, pipes)


def get_lip_distance(simulation):
    _, gap_bottom = simulation.schedule.get_nearest_gap(simulation.phase, simulation.gaps)
    return gap_bottom - simulation.y


def is_low(simulation, margin=38):
    return bool(get_lip_distance(simulation) < margin)


def play_episode(spec, select_action):
    episode = Episode(spec, is_scalar=True)
    while not episode.crashed:
        assert episode.tick_count < 20_000
        episode.step(int(select_action(episode.simulation)))
    return episode


def play_mistake(pipes, select_action):
    """Pass the first pipe well, then follow `select_action`."""

    def select(simulation):
        pipe_index = simulation.despawn_count + simulation.schedule.nearest_slot[simulation.phase]
        return (select_action if pipe_index else is_low)(simulation)

    return play_episode(create_spec(pipes), select)


def replay_until(episode, tick):
    replay = Episode(episode.spec)
    for action in episode.actions[:tick]:
        replay.step(action)
    return replay.simulation


@cache
def play_noisy_episode(seed, rules=HARD):
    """Return a noisy heuristic's episode, its analysis, and the state before the fatal action."""
    rng = np.random.default_rng(seed)
    episode = play_episode(
        create_spec((), seed, rules), lambda state: is_low(state) != (rng.random() < 0.01)
    )
    analysis = analyze_crash(episode)
    fatal_tick = analysis.start_tick + analysis.last_viable_index
    return episode, analysis, replay_until(episode, fatal_tick)


def get_horizon(analysis):
    return len(analysis.recovery_trajectory) - 1


@pytest.mark.parametrize(("seed", "rules"), [*((seed, HARD) for seed in SEEDS), (0, HEAVY)])
def test_the_marked_action_made_the_crash_unavoidable(seed, rules):
    _, analysis, simulation = play_noisy_episode(seed, rules)
    action = bool(analysis.actions[analysis.last_viable_index])
    assert not can_survive(simulation, [action], get_horizon(analysis))
    assert can_survive(simulation, [not action], get_horizon(analysis))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_recovery_trajectory_survives_inside_the_corridor(seed):
    _, analysis, simulation = play_noisy_episode(seed)
    simulation = deepcopy(simulation)
    assert get_horizon(analysis) >= LOOKAHEAD_TICKS
    intervals = analysis.corridor.viable_intervals[analysis.last_viable_index :]
    for y, (first, last) in zip(analysis.recovery_trajectory[1:], intervals, strict=True):
        assert first <= simulation.y[0] <= last
        simulation.step(y - simulation.y == HARD.flap_velocity)
        assert simulation.y[0] == y
        assert not simulation.crashed[0]


def flap_high(simulation):
    return is_low(simulation, 70) and simulation.velocity >= 0


def flap_low(simulation):
    return is_low(simulation, 22)


def climb_slowly(simulation):
    return is_low(simulation) and simulation.velocity >= 5


def flap_on_the_way_up(simulation):
    return is_low(simulation) or (simulation.velocity == -5 and is_low(simulation, 75))


@pytest.mark.parametrize(
    ("pipes", "select_action", "expected"),
    [
        (LEVEL, flap_high, "You flapped too early."),
        (LEVEL, flap_low, "You did not flap in time."),
        (LEVEL, flap_on_the_way_up, "One flap too many."),
        (DROP, lambda state: state.y > 180 and state.velocity >= 0, "too early before a drop."),
        (CLIMB, climb_slowly, "You flapped too late before a climb."),
    ],
)
def test_constructed_mistakes_are_named_and_the_correction_survives(pipes, select_action, expected):
    episode = play_mistake(pipes, select_action)
    analysis = analyze_crash(episode)
    assert create_advice(analysis.mistake).headline.endswith(expected)
    fatal_tick = analysis.start_tick + analysis.last_viable_index
    simulation, error_ticks = replay_until(episode, fatal_tick), analysis.mistake.error_ticks
    survives = [
        can_survive(simulation, [False] * delay + [True], get_horizon(analysis))
        for delay in range(error_ticks + 1)
    ]
    if analysis.mistake.kind in ("late", "missing"):
        assert survives == [True] + [False] * error_ticks
        assert episode.actions.find(1, fatal_tick) in (-1, fatal_tick + error_ticks)
    else:
        assert survives == [False] * error_ticks + [True]


@pytest.mark.parametrize(
    ("action", "headline", "tip"),
    [
        (0, "You did not flap in time near the ground.", "steady beat"),
        (1, "One flap too many near the ceiling.", "fall away"),
    ],
)
def test_the_ground_and_the_ceiling_are_named(action, headline, tip):
    advice = create_advice(analyze_crash(play_episode(create_spec(), lambda _: action)).mistake)
    assert advice.headline == headline
    assert tip in advice.tip


def test_an_impassable_pipe_is_blamed_only_for_its_own_crash():
    episode = play_episode(create_spec(((150, 100), (150, 10))), is_low)
    assert episode.score == 1
    assert analyze_crash(episode).mistake is None
    episode = play_episode(episode.spec, flap_high)
    assert episode.score == 0
    assert analyze_crash(episode).mistake.kind == "early"


def test_an_action_is_not_blamed_for_a_pipe_that_was_out_of_view():
    rules = GameRules(flap_velocity=-2, pipe_speed=12, pipe_distance=290)
    spec = create_spec(((20, 380), (20, 190), (20, 380)), rules=rules)
    assert can_survive(Episode(spec).simulation, [], 60)
    episode = play_episode(spec, lambda state: state.y > 250)
    assert episode.score == 1
    assert analyze_crash(episode).mistake is None


def test_history_spans_a_marathon_stage_change():
    last_score = MARATHON_STAGES[0].pipe_count
    episode = play_episode(
        create_marathon_spec(0),
        lambda state: is_low(state, 38 if state.rules.pipe_speed == 3 else 10),
    )
    analysis = analyze_crash(episode)
    assert (episode.score, len(analysis.actions)) == (last_score, HISTORY_TICKS)
    assert set(np.diff(analysis.distances)) == {3, 4}
    assert analysis.mistake.kind in ("late", "missing")
    for index in (0, HISTORY_TICKS):
        simulation = replay_until(episode, analysis.start_tick + index)
        pipes = (analysis.pipes - (analysis.distances[index], 0, 0)).tolist()
        assert [simulation.pipe_x[0, 0], *simulation.gaps[0, 0]] in pipes
    assert analysis.pipes[-1, 0] > BIRD_X + analysis.distances[HISTORY_TICKS]


def test_history_starts_after_a_stage_with_other_gravity():
    spec = create_spec()._replace(stages=(Stage(GameRules(2, -12, 14, gap_sizes=(230,)), 1),))
    episode = play_episode(spec, lambda state: state.rules.gravity == 2 and is_low(state, 60))
    analysis = analyze_crash(episode)
    assert episode.stage_index == 1
    assert analysis.mistake[:2] == ("missing", "ground")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_retry_starts_on_a_viable_flap_two_to_three_seconds_earlier(seed):
    episode, analysis, _ = play_noisy_episode(seed)
    tick = find_retry_tick(analysis, episode.actions)
    lead_ticks = analysis.start_tick + analysis.last_viable_index - tick
    assert tick == 0 or RETRY_LEAD_TICKS <= lead_ticks <= 90
    assert can_survive(replay_until(episode, tick), [True], lead_ticks + 30)


@pytest.mark.parametrize("rules", [HARD, HEAVY])
def test_flapping_only_in_the_live_flap_zone_survives(rules):
    """Also its upper edge is exact: one pixel higher, a flap is fatal."""
    episode = Episode(create_spec(rules=rules))
    simulation = episode.simulation
    tracker = CorridorTracker(simulation, 0)
    while episode.score < 4:
        first, last = tracker.corridor.flap_intervals[episode.tick_count - tracker.start_tick]
        if episode.tick_count == 75:
            for y, expected in ((first, True), (first - 1, False)):
                moved = deepcopy(simulation)
                moved.y = np.array([y])
                assert can_survive(moved, [True], 60) == expected
        episode.step(int(first <= simulation.y[0] <= last))
        tracker.advance(episode.tick_count)
        assert not episode.crashed


@pytest.mark.parametrize(
    ("causes", "expected"),
    [
        (["early drop"] * 2, "After 3 crashes"),
        (["early drop"] * 2 + ["late level"], "flapping too early before a drop: 2 of your last 3"),
        (["late climb", "missing ground", "extra level"], "flapping too late: 2 of your last 3"),
        (["late level", "early level"] * 2, "No one habit stands out. 2 of your last 4"),
    ],
)
def test_a_habit_needs_more_than_half_of_the_crashes(causes, expected):
    assert expected in describe_habit([Mistake(*cause.split(), 1) for cause in causes])


def test_recent_mistakes_are_the_players_own_latest_crashes(tmp_path):
    store = RecordingStore(tmp_path)
    early, late = play_mistake(LEVEL, flap_high), play_mistake(LEVEL, flap_low)
    abandoned = Episode(create_spec())
    abandoned.step(1)
    for episode in [late] * 3 + [early] * 9 + [abandoned]:
        store.add_recording(record_episode(episode, "classic"))
    store.add_recording(record_episode(late, "practice"))
    store.add_recording(record_episode(late, "classic"), is_received=True)
    store.add_recording(record_episode(late, "classic")).path.write_text("damaged")
    *_, mistakes = collect_recent_mistakes(store)
    assert [mistake.kind for mistake in mistakes] == ["early"] * 9 + ["missing"]


@pytest.mark.parametrize("chance", [{"gust_probability": 0.1}, {"sticky_probability": 0.2}])
def test_a_player_who_always_picks_a_viable_action_is_never_blamed(chance):
    rules, kinds = GameRules(gap_sizes=(85,), **chance), set()
    for seed in range(4):
        episode = Episode(create_spec(seed=seed, rules=rules))
        birds = get_bird_states(rules)
        viable = birds.compute_viable_sets(*episode.simulation.predict_y_bounds(0, 500)[1:])
        while not episode.crashed:
            simulation = episode.simulation
            (index,) = birds.get_state_index(simulation.y, simulation.velocity)
            is_viable = viable[episode.tick_count + 1, birds.next_index[:, index]]
            action = int(is_low(simulation))
            episode.step(1 - action if is_viable[1 - action] > is_viable[action] else action)
        analysis = analyze_crash(episode)
        assert analysis.mistake is None
        if analysis.disturbance:
            ages = analysis.disturbance_ages[analysis.last_viable_index + 1]
            assert getattr(ages, analysis.disturbance) == 0
            assert "Nobody can foresee" in explain_crash(analysis).tip
            kinds.add(analysis.disturbance)
    assert kinds and all(
        kind.startswith("gust") == ("gust_probability" in chance) for kind in kinds
    )


def test_a_gust_that_left_time_to_react_is_no_excuse():
    rules, early_gust_count = GameRules(gust_probability=0.05), 0
    for seed in SEEDS:
        episode = play_episode(create_spec(seed=seed, rules=rules), lambda _: 0)
        age = min(episode.simulation.get_disturbance_ages(()))
        if age > REACTION_TICKS + 1:
            early_gust_count += age < episode.tick_count
            assert analyze_crash(episode).mistake.kind == "missing"
    assert early_gust_count


def test_the_analysis_shows_sliding_gaps_where_they_were():
    episode = play_episode(create_spec(rules=GameRules(gap_sizes=(100,), gap_amplitude=24)), is_low)
    analysis = analyze_crash(episode)
    for index in (10, 30, len(analysis.y) - 1):
        simulation = episode.copy_at(analysis.start_tick + index).simulation
        expected = simulation.pipe_x[0], *simulation.gaps[0], simulation.get_slide_velocities(())[0]
        assert expected in analysis.get_pipes(index)
