import json

import msgspec
import pytest

from game.errors import USER_ERRORS, FlappyLabError
from game.lab.agent import load_agent
from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.lab.rule_sets import (
    BUILT_IN_RULES_DIRECTORY,
    list_rules,
    load_rules,
    resolve_variant,
    save_rules,
)
from game.world.modes import MARATHON_VARIANT
from game.world.rules import BUILT_IN_DIGESTS, CustomRules, GameRules, GameVariant
from saves.results import load_all_results
from saves.scores import open_scores
from tests.cli.helpers import parse_suggested_command
from tests.helpers import SAMPLES_DIRECTORY, TABLE_PATH

SAMPLE_PATH = SAMPLES_DIRECTORY / "rules-1.toml"
SAMPLE_RULES = GameRules(2, -12, 14, 5, 200, (115, 140), (80, 120, 160))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, encoding, newline):
    text = "# règles\n" + SAMPLE_PATH.read_text().replace("pipe_speed", "Pipe-Speed")
    path = tmp_path / "my rules.toml"
    path.write_text(text, encoding, newline=newline)
    assert load_rules(tmp_path, path) == CustomRules("my rules", SAMPLE_RULES)


def test_pasted_text_with_no_break_spaces_is_read(tmp_path):
    path = tmp_path / "pasted.toml"
    path.write_text(SAMPLE_PATH.read_text().replace(" ", "\N{NO-BREAK SPACE}"), "utf-8")
    assert load_rules(tmp_path, path).rules == SAMPLE_RULES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gravity = 2\ngap_sizes = 100, 130", "line 2, 'gap_sizes = 100, 130'"),
        ("gravity = 2\nGravity = 3", "gravity is given twice"),
        ("format = 2", "it has format 2"),
        ("gravity = 9", "gravity must be"),
        ("#" * 70_000, "larger than 64 KB"),
        ("a = " + "[" * 5000, "Cannot use"),
    ],
    ids=range(6),
)
def test_an_unusable_file_is_refused_with_its_cause(tmp_path, text, message):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    with pytest.raises(USER_ERRORS, match=message):
        load_rules(tmp_path, path)


def test_saved_rules_are_found_by_name_and_replace_only_their_own(data_directory):
    save_rules(data_directory, "Up/Down 1.5?", GameRules(gravity=2))
    save_rules(data_directory, "up/down 1.5?", SAMPLE_RULES)
    assert load_rules(data_directory, "UP/DOWN 1.5?") == CustomRules("Up/Down 1.5?", SAMPLE_RULES)
    with pytest.raises(FlappyLabError, match="comes with Flappy Lab"):
        save_rules(data_directory, "moon", SAMPLE_RULES)


def test_every_built_in_rule_set_without_chance_allows_perfect_play(data_directory):
    rule_sets = [load_rules(data_directory, name) for name in list_rules(data_directory)]
    assert len(rule_sets) >= 3
    assert all(is_perfect_play_possible(each.rules) != each.rules.has_chance for each in rule_sets)


def test_conflicting_options_are_refused():
    custom_rules = CustomRules("sample", SAMPLE_RULES)
    with pytest.raises(FlappyLabError, match="cannot go with --difficulty"):
        resolve_variant(GameVariant("easy"), "hard", None, custom_rules)
    with pytest.raises(FlappyLabError, match="no wide spacing"):
        resolve_variant(GameVariant("easy"), None, "wide", custom_rules)
    assert (
        resolve_variant(GameVariant("easy", "wide"), custom_rules=custom_rules).spacing
        == "standard"
    )


def test_scores_under_custom_rules_are_read_back(data_directory):
    key = GameVariant(CustomRules("sample", SAMPLE_RULES)).key
    with open_scores(data_directory, pytest.fail).edit() as scores:
        scores.add_score(key, 7)
    assert open_scores(data_directory, pytest.fail).read().best == {key: 7}


def test_a_verdict_is_kept_for_its_rules_and_its_crash_can_be_watched(run_flappy, store):
    arguments = parse_suggested_command(
        run_flappy("verify", TABLE_PATH, "--rules", SAMPLE_PATH).stdout
    )
    assert arguments[arguments.index("--rules") + 1] == str(SAMPLE_PATH)
    fingerprint = load_agent(store, str(TABLE_PATH)).fingerprint
    verdicts = (
        load_all_results(store.data_directory, pytest.fail).get_agent(fingerprint).verifications
    )
    assert list(verdicts) == [GameVariant(CustomRules("", SAMPLE_RULES)).key]


def test_an_agent_keeps_its_rules_after_their_file_is_gone(run_flappy, tmp_path, short_training):
    path = SAMPLE_PATH.copy(tmp_path / "mine.toml")
    arguments = "--algorithm", "q-table", "--steps", 20_000, "--seed", 1
    assert run_flappy("train", "custom", "--rules", path, *arguments).exit_code == 0
    evaluation = "evaluate", "custom", "--json", "--games", 20, "--max-score", 5
    expected = json.loads(run_flappy(*evaluation, "--rules", path).stdout)
    path.unlink()
    assert json.loads(run_flappy(*evaluation).stdout) == expected
    assert "custom on mine, 20 games" in run_flappy(*evaluation[:2], *evaluation[3:]).stdout


def test_the_rules_command_prints_a_file_that_reads_back(run_flappy, tmp_path):
    path = tmp_path / "copy.toml"
    path.write_text(run_flappy("rules", SAMPLE_PATH).stdout)
    assert path.read_text().startswith("# Perfect play is possible.")
    assert load_rules(tmp_path, path).rules == SAMPLE_RULES


def test_impassable_rules_do_not_replace_saved_rules(data_directory):
    save_rules(data_directory, "mine", SAMPLE_RULES)
    with pytest.raises(FlappyLabError, match="impassable"):
        save_rules(data_directory, "mine", GameRules(gap_sizes=(30,)))
    assert load_rules(data_directory, "mine").rules == SAMPLE_RULES


def test_the_built_in_rules_have_their_own_names(data_directory):
    rule_sets = [load_rules(data_directory, name) for name in list_rules(data_directory)]
    rule_sets.append(MARATHON_VARIANT.rule_set)
    assert {each.name.casefold(): each.rules.digest for each in rule_sets} == BUILT_IN_DIGESTS


def test_an_edited_file_is_not_reported_under_the_built_in_name(run_flappy, data_directory):
    (data_directory / "rules").mkdir(parents=True)
    path = (BUILT_IN_RULES_DIRECTORY / "Moon.toml").copy_into(data_directory / "rules")
    assert load_rules(data_directory, path).name == "Moon"
    path.write_text("gravity = 2")
    for reference in (path, "moon", "Moon (edited)"):
        assert load_rules(data_directory, reference) == CustomRules("Moon (edited)", GameRules(2))
    assert list_rules(data_directory)["Moon (edited)"] == path
    result = run_flappy("evaluate", TABLE_PATH, "--rules", path, "--games", 1, "--max-score", 1)
    assert " on Moon (edited)" in result.stdout


@pytest.mark.parametrize("name", ["Moon", "hard", "MARATHON"])
def test_stored_rules_cannot_claim_a_built_in_name(name):
    stored = {"name": name, "rules": {"gravity": 2}}
    assert msgspec.convert(stored, CustomRules).name == f"{name} (edited)"


def test_an_empty_file_does_not_pass_for_the_default_rules(data_directory, tmp_path):
    (tmp_path / "mine.toml").touch()
    with pytest.raises(FlappyLabError, match="it is empty"):
        load_rules(data_directory, tmp_path / "mine.toml")
