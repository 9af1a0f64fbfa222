import msgspec
import pytest

from game.app.render.scene import OPPONENT_DISTANCE
from game.app.render.timeline import simulate_timeline
from game.app.routes import Route
from game.jobs import run_to_completion
from game.lab.policies.loading import load_policy
from game.lab.rule_sets import load_rules
from game.world.rules import BIRD_X, CustomRules, GameRules, GameVariant
from saves.checkpoint import Checkpoint, read_checkpoint
from saves.scores import MatchRecord, open_scores
from tests.world.episodes import should_flap


def load_scores(store):
    return open_scores(store.data_directory, pytest.fail).read()


def select_opponent(driver, *captions):
    driver.click_controls(f"Against {driver.screen.opponent.name}", *captions)


def crash(driver):
    driver.fast_forward(tick_count=1, then_crash=True)


def test_crashing_first_records_loss_and_allows_rematch(open_window, store):
    driver = open_window(screen="versus", arguments=["race"], difficulty="general")
    assert driver.captions == ["Back", "Race", "Against Chick", "General", "Flap"]
    select_opponent(driver, "Champion")
    assert driver.has_text("Ice cold")
    crash(driver)
    assert driver.has_text("You lose")
    assert driver.captions == [
        "Back",
        "Rematch",
        "What went wrong?",
        "Watch the replay",
        "Copy result",
    ]
    driver.click_controls("Rematch")
    assert not driver.has_text("Ice cold")
    crash(driver)
    assert driver.has_text("lost 2")
    assert load_scores(store).get_record("general/standard", "ladder:Champion") == MatchRecord(
        losses=2
    )


def test_win_is_recorded_and_replays_as_it_was_shown(open_window, store):
    driver = open_window(screen="versus", arguments=["race"], difficulty="moderate")
    game, shown = driver.screen, {}
    assert driver.has_text("trained AI with a handicap")
    while not game.has_won:
        if game.state == "ready" or should_flap(game.simulation):
            game.request_flap()
        game.update(1 / 30)
        assert game.state == "running"
        shown[game.tick_count] = [(bird.skin, bird.x, bird.y) for bird in game.get_birds()]
    assert not game.get_forfeit_warning()
    driver.fast_forward(then_crash=True)
    assert driver.has_text("You win!")
    assert load_scores(store).get_record("moderate/standard", "ladder:Chick") == MatchRecord(wins=1)
    assert load_scores(store).best == {}

    (entry,) = driver.app.recordings.list_entries()
    timeline = run_to_completion(simulate_timeline(entry.read_recording()))
    assert timeline.recording == entry.read_recording()
    assert (timeline.recording.outcome, timeline.recording.opponent.player) == ("win", "Chick")
    for tick, birds in shown.items():
        assert [(b.skin, b.x, b.y) for b in timeline.get_render_state(tick).birds[::-1]] == birds

    driver.click_controls("Next: Sparrow")
    assert (game.state, game.opponent.name, game.opponent.skin) == ("ready", "Sparrow", "sparrow")
    assert (
        open_window(screen="versus", arguments=["race"], difficulty="moderate").screen.opponent.name
        == "Sparrow"
    )


def test_reaching_draw_score_against_champion_is_draw(open_window, monkeypatch):
    monkeypatch.setattr("game.world.outcomes.DRAW_SCORE", 2)
    driver = open_window(screen="versus", arguments=["race"], difficulty="moderate")
    select_opponent(driver, "Champion")
    driver.fast_forward(score=2, then_crash=True)
    assert driver.has_text("A draw")


def test_leaving_a_race_asks_before_it_forfeits(open_window, store):
    driver = open_window(screen="versus", agent="falcon", difficulty="moderate")
    game = driver.screen
    driver.fast_forward(tick_count=5)
    driver.press_keys("escape", "escape")
    assert driver.has_text("Falcon may win it")
    driver.press_keys("escape")
    assert (driver.screen, game.state, load_scores(store).versus) == (game, "paused", {})
    driver.click_controls("Leave", "Leave")
    assert load_scores(store).get_record("moderate/standard", "ladder:Falcon").losses == 1
    assert driver.app.recordings.list_entries()[0].read_recording().outcome == "loss"


def test_given_variant_leaves_the_players_course_alone(open_window, store):
    driver = open_window(difficulty="easy")
    driver.app.open_screen(Route.VERSUS, "dqn-hard", GameVariant("hard"))
    driver.run_frames()
    driver.click_controls("Hard", "General")
    crash(driver)
    assert list(load_scores(store).versus) == ["general/standard"]
    assert driver.app.profile.variant.rule_set == "easy"


def test_match_record_persists_across_agent_rename(open_window, add_user_agent, store):
    add_user_agent("Zoë & co")
    driver = open_window(screen="versus", arguments=["race"], difficulty="general")
    select_opponent(driver, "Another AI…", "Zoë & co")
    crash(driver)
    assert driver.has_text("Zoë & co")
    store.rename_agent("Zoë & co", "Zoe")
    crash(open_window(screen="versus", agent="Zoe", difficulty="general"))
    assert list(load_scores(store).versus["general/standard"].values()) == [MatchRecord(losses=2)]


@pytest.mark.parametrize("name", ["Falcon", "falcon", "FALCON"])
def test_built_in_opponent_is_selected_by_name(open_window, name, store):
    driver = open_window(screen="versus", agent=name, difficulty="general")
    crash(driver)
    assert list(load_scores(store).versus["general/standard"]) == ["ladder:Falcon"]


def test_user_agent_takes_precedence_over_built_in_opponent(open_window, add_user_agent):
    add_user_agent("falcon")
    driver = open_window(screen="versus", agent="Falcon")
    assert driver.has_text("It has no handicap")
    select_opponent(driver, "Falcon")
    assert driver.has_text("trained AI with a handicap")


@pytest.mark.parametrize("pipe_speed", [1, 4, 11])
def test_opponent_is_clear_of_the_player_and_true_to_the_pipes(open_window, pipe_speed):
    custom_rules = CustomRules("Test", GameRules(pipe_speed=pipe_speed, gap_sizes=(230,)))
    driver = open_window(screen="versus", agent="champion", custom_rules=custom_rules)
    game = driver.screen
    driver.press_keys("space")
    checked_count = 0
    while game.tick_count < 55 and not game.opponent_bird.bird.crashed:
        if game.bird.y > 250:
            game.request_flap()
        game.step()
        player, opponent = game.get_birds()
        assert (player.x - opponent.x >= OPPONENT_DISTANCE, opponent.name) == (True, "AI")
        episode = game.opponent_bird.episode
        if episode.actions:
            assert opponent.y == episode.simulation.y[0]
            assert opponent.x == BIRD_X - pipe_speed * (game.tick_count - len(episode.actions))
            checked_count += 1
    assert checked_count


def test_custom_course_offers_the_ladder_and_agents_that_trained_on_it(
    open_window, store, monkeypatch
):
    monkeypatch.setattr("game.lab.evaluation.handicap_fit._MAX_TICKS", 30)
    moon, anvil = (load_rules(store.data_directory, name) for name in ("Moon", "Anvil"))
    driver = open_window(screen="versus", agent="falcon", custom_rules=moon)
    assert driver.has_text("Should score about 60")
    assert driver.has_text("It is told this course’s rules")
    provisional = driver.screen.opponent.built_in.handicap
    while driver.app.tasks.needs_frames:
        driver.app.tasks.poll()
    assert driver.screen.opponent.built_in.handicap.mean_error != provisional.mean_error

    source = read_checkpoint(store.resolve_path("dqn-general"))
    for name, custom_rules in (("lunar", moon), ("heavy", anvil)):
        metadata = msgspec.structs.replace(
            source.metadata, difficulty="custom", custom_rules=msgspec.to_builtins(custom_rules)
        )
        store.add_agent(name, Checkpoint(metadata, source.weights))
    select_opponent(driver, "Cancel")
    select_opponent(driver)
    assert {"lunar", "heavy", "Chick"} & set(driver.captions) == {"lunar", "Chick"}
    driver.click_controls("lunar")
    assert not driver.has_text("never flown this course")
    assert not driver.has_text("It is told")
    driver.click_controls("Moon", "Hard")
    assert driver.screen.opponent.name == "Chick"


def test_train_button_starts_a_run_on_the_selected_course(open_window, store, monkeypatch):
    started, opened = [], []
    moon = load_rules(store.data_directory, "Moon")
    driver = open_window(screen="versus", arguments=["race"], custom_rules=moon)
    monkeypatch.setattr(driver.app.training, "start_run", started.append)
    select_opponent(driver)
    with monkeypatch.context() as context:
        context.setattr(driver.app, "open_screen", opened.append)
        driver.select_row("Train an opponent")
    assert opened == [Route.TRAIN]
    assert [(options.name, options.custom_rules) for options in started] == [("Moon AI", moon)]
    driver.click_controls("Moon", "Hard")
    select_opponent(driver)
    assert "Train an opponent" not in driver.captions


@pytest.mark.parametrize(
    ("condition", "expected_state", "expected_text"),
    [
        ("False", "over", "A draw"),
        ("velocity == 3", "over", "Stopped"),
        ("True", "ready", "Get ready"),
    ],
)
def test_policy_file_is_raced_without_a_record(
    open_window, store, tmp_path, condition, expected_state, expected_text
):
    path = tmp_path / "rule.py"
    path.write_text(
        'OBSERVATION = "features"\n'
        "def select_action(observation):\n"
        "    velocity = observation[2]\n"
        f"    return 1 // 0 if {condition} else 0\n"
    )
    driver = open_window()
    driver.app.open_screen(Route.VERSUS, load_policy(store, str(path)))
    driver.run_frames()
    driver.press_keys("space")
    for _ in range(90):
        driver.screen.update(1 / 60)
    driver.run_frames()
    assert driver.screen.state == expected_state
    assert driver.has_text(expected_text)
    errors = [notification.text for notification in driver.app.notifications.items]
    assert ["rule.py, line 4" in text for text in errors] == (
        [] if condition == "False" else [True]
    )
    assert load_scores(store).versus == {}
