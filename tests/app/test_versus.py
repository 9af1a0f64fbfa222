import msgspec
import pytest

from game.app.versus.lobby import VersusScreen
from game.app.versus.opponent_bird import MIN_DISTANCE
from game.lab.policies.loading import load_policy
from game.lab.rule_sets import load_rules
from game.world.rules import BIRD_X, CustomRules, GameRules
from saves.checkpoint import Checkpoint, read_checkpoint
from saves.scores import MatchRecord, open_scores


def load_scores(store):
    return open_scores(store.data_directory, pytest.fail).read()


def test_crashing_first_records_loss_and_allows_rematch(open_window, store):
    driver = open_window(screen="versus", difficulty="general")
    driver.click_controls("Champion")
    assert driver.has_text("Ice cold")
    driver.play_until_crash()
    assert driver.has_text("You lose")
    assert "Next: Rival" not in driver.captions
    driver.click_controls("Rematch")
    driver.play_until_crash()
    assert load_scores(store).get_record("general/standard", "ladder:Champion") == MatchRecord(
        losses=2
    )


def test_higher_score_records_win_but_no_best_score(open_window, store):
    driver = open_window(screen="versus", difficulty="general")
    game = driver.screen
    assert driver.has_text("trained AI with a handicap")
    while not game.opponent_bird.bird.crashed or game.score <= game.opponent_score:
        driver.play_until_score(game.score + 1)
        assert game.state == "running"
    driver.play_until_crash()
    assert driver.has_text("You win!")
    assert load_scores(store).get_record("general/standard", "ladder:Chick") == MatchRecord(wins=1)
    assert load_scores(store).best == {}
    driver.click_controls("Next: Sparrow")
    assert (game.state, game.opponent.name, game.opponent.skin) == ("ready", "Sparrow", "sparrow")
    assert open_window(screen="versus", difficulty="general").screen.opponent.name == "Sparrow"


def test_reaching_draw_score_against_champion_is_draw(open_window, monkeypatch):
    monkeypatch.setattr("game.lab.evaluation.opponents.DRAW_SCORE", 2)
    driver = open_window(screen="versus", difficulty="general")
    driver.click_controls("Champion")
    driver.play_until_score(2)
    driver.play_until_crash()
    assert driver.has_text("A draw")


def test_match_record_persists_across_agent_rename(open_window, add_user_agent, store):
    add_user_agent("Zoë & co")
    driver = open_window(screen="versus", difficulty="general")
    driver.click_controls("Another agent…", "Zoë & co")
    driver.play_until_crash()
    assert driver.has_text("Zoë & co")
    store.rename_agent("Zoë & co", "Zoe")
    open_window(screen="versus", agent="Zoe", difficulty="general").play_until_crash()
    assert list(load_scores(store).versus["general/standard"].values()) == [MatchRecord(losses=2)]


@pytest.mark.parametrize("name", ["Falcon", "falcon", "FALCON"])
def test_built_in_opponent_is_selected_by_name(open_window, name, store):
    driver = open_window(screen="versus", agent=name, difficulty="general")
    driver.play_until_crash()
    assert list(load_scores(store).versus["general/standard"]) == ["ladder:Falcon"]


def test_user_agent_takes_precedence_over_built_in_opponent(open_window, add_user_agent):
    add_user_agent("falcon")
    driver = open_window(screen="versus", agent="Falcon")
    assert driver.has_text("It has no handicap")
    driver.click_controls("Falcon")
    assert driver.has_text("trained AI with a handicap")


@pytest.mark.parametrize("pipe_speed", [1, 4, 11])
def test_opponent_is_clear_of_the_player_and_true_to_the_pipes(open_window, pipe_speed):
    course = CustomRules("Test", GameRules(pipe_speed=pipe_speed, gap_sizes=(230,)))
    driver = open_window(screen="versus", agent="champion", custom_rules=course)
    game = driver.screen
    driver.press_keys("space")
    checked_count = 0
    while game.tick_count < 55 and not game.opponent_bird.bird.crashed:
        if game.bird.y > 250:
            game.request_flap()
        game.step()
        player, opponent = game.get_birds()
        assert (player.x - opponent.x >= MIN_DISTANCE, opponent.name) == (True, "AI")
        rollout = game.opponent_bird.rollout
        if rollout.tick_count:
            assert opponent.y == rollout.simulation.y[0]
            assert opponent.x == BIRD_X - pipe_speed * (game.tick_count - rollout.tick_count)
            checked_count += 1
    assert checked_count


def test_custom_course_offers_only_agents_that_trained_on_it(open_window, store):
    moon, anvil = (load_rules(store.data_directory, name) for name in ("Moon", "Anvil"))
    driver = open_window(screen="versus", agent="falcon", custom_rules=moon)
    assert driver.has_text("never flown this course")
    assert driver.has_text("Falcon does not fly custom courses")
    assert not driver.has_text("Usually scores")
    assert "Chick" not in driver.captions

    source = read_checkpoint(store.resolve_path("dqn-general"))
    for name, course in (("lunar", moon), ("heavy", anvil)):
        metadata = msgspec.structs.replace(
            source.metadata, difficulty="custom", custom_rules=msgspec.to_builtins(course)
        )
        store.add_agent(name, Checkpoint(metadata, source.weights))
    driver.click_controls("Another agent…", "Cancel")
    assert "heavy" not in driver.captions
    assert driver.screen.opponent.name == "lunar"
    assert not driver.has_text("never flown this course")
    driver.click_controls("Hard")
    assert driver.screen.opponent.name == "Chick"


def test_rival_is_listed_and_selected_by_name(open_window):
    driver = open_window(screen="versus")
    driver.click_controls("Rival")
    assert driver.screen_name == "RivalScreen"
    assert open_window(screen="versus", agent="RIVAL").screen_name == "RivalScreen"


def test_train_button_starts_a_run_on_the_selected_course(open_window, store, monkeypatch):
    started = []
    monkeypatch.setattr(
        "game.app.train.screen.open_training", lambda _, options, **__: started.append(options)
    )
    moon = load_rules(store.data_directory, "Moon")
    driver = open_window(screen="versus", custom_rules=moon)
    driver.click_controls("Train an opponent")
    assert [(options.name, options.custom_rules) for options in started] == [("Moon AI", moon)]
    driver.click_controls("Hard")
    assert "Train an opponent" not in driver.captions


@pytest.mark.parametrize(
    ("condition", "expected_state", "expected_text"),
    [
        ("False", "over", "A draw"),
        ("velocity == 3", "over", "Race stopped"),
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
    driver.app.navigator.open_screen(VersusScreen(driver.app, load_policy(store, str(path))))
    driver.run_frames()
    driver.press_keys("space")
    driver.run_frames(90)
    assert driver.screen.state == expected_state
    assert driver.has_text(expected_text)
    errors = [notification.text for notification in driver.app.notifications.items]
    assert ["rule.py, line 4" in text for text in errors] == (
        [] if condition == "False" else [True]
    )
    assert load_scores(store).versus == {}
