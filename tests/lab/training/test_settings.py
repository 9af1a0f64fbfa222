"""`--set` and `--config`: from typed text to the configuration, and back to a command or file."""

import shlex
import tomllib

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec.structs import astuple

from game.cli import training
from game.cli.training import train
from game.errors import USER_ERRORS, FlappyLabError
from game.lab.agent import Agent, load_agent
from game.lab.training.config import get_stored_config
from game.lab.training.config.parse import (
    FIELDS,
    format_config,
    format_value,
    get_field_values,
    read_config,
)
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint, load_resumed_checkpoint
from game.lab.training.options import TrainingOptions
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import read_metadata, write_checkpoint
from tests.helpers import NETWORK_PATH, load_sample_agent

# Valid in most combinations.
SETTINGS = [
    *("algorithm=dqn", "preset=thesis", "network=thesis", "difficulty=hard", "spacing=wide"),
    *("crash=-5", "crash=2", "tick=0.1", "pipe=1e-3", "proximity_penalty=0.015", "discount=0.9"),
    *(
        "hidden_sizes=32,16",
        "hidden_sizes=none",
        "hidden_sizes=[8,128]",
        "dueling=no",
        "observation.kind=features",
    ),
    *("loss=huber", "loss=cross_entropy", "target_network=false", "target_network=true", "tau=0.5"),
    *("replay_capacity=1000000", "batch_size=64", "stress_gaps.narrow_gap_weight=2"),
    *("gravity=2", "gap_sizes=200,150", "rules.name=my =rules", "metric=return", "rows=32"),
    "convolutions=[{filters = 4, kernel = [3, 3], stride = [1, 1]}]",
]


def resolve(*settings, initial_agent=None, **options):
    overrides = TrainingOptions("bird", set=settings, **options).overrides
    return resolve_config({"seed": 1} | overrides, initial_agent)


def create_metadata(*settings, initial_agent=None):
    config = resolve(*settings, initial_agent=initial_agent)
    overrides = TrainingOptions("bird", set=settings).overrides
    return create_initial_checkpoint("bird", config, initial_agent, overrides=overrides).metadata


def resolve_command(command):
    options = train.make_context("train", shlex.split(command)[2:]).params
    del options["print_config"]
    return resolve_config(TrainingOptions(**options).overrides, None, options["custom_rules"])


@pytest.mark.parametrize(
    ("key", "texts", "expected"),
    [
        ("network.hidden_sizes", ["128,128", "[128, 128]", "(128, 128)", "128x128"], (128, 128)),
        ("network.hidden_sizes", ["128", "[128]", "'128'"], (128,)),
        ("network.hidden_sizes", ["[8,128]", "8, 128", "8x128"], (8, 128)),
        ("network.hidden_sizes", ["64,128"], (64, 128)),
        ("learner.learning_rate", ["1e-3", "0.001", ".001", "0,001", " 1E-3"], 0.001),
        ("learner.replay_capacity", ["100_000", "100,000", "1e5", "100 000"], 100_000),
        ("rewards.crash", ["-1000", "\u22121000", "-1e3"], -1000),
        ("network.dueling", ["False", "false", "no", "0", "OFF"], False),
        ("observation.follows_bird", ["True", "yes", "1"], True),
        ("learner.loss", ["Squared-Error", "squared error", '"squared_error"'], "squared_error"),
        ("learner.schedule_steps", ["none", "None"], None),
    ],
)
def test_values_are_read_as_people_type_them(key, texts, expected):
    for text in texts:
        assert get_field_values(resolve(f"{key}={text}"))[key] == expected


def test_python_values_can_be_nested_dotted_or_numpy():
    settings = {"rewards": {"crash": np.float32(-5)}, "network.hidden_sizes": np.array([8, 8])}
    config = resolve_config(TrainingOptions("bird", set=settings).overrides)
    assert (config.rewards.crash, config.network.hidden_sizes) == (-5, (8, 8))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["rewards.crahs=-5"], "Did you mean rewards.crash"),
        (["reward.crash=-5"], "Did you mean rewards.crash"),
        (["batchsize=8"], "Did you mean learner.batch_size"),
        (["gamma=0.9"], "Did you mean learner.discount"),
        (["rewards=1"], "full key, such as rewards.tick"),
        (["max_episode_steps=9"], "full key, such as learner.max_episode_steps"),
        (["rewards.crash"], "KEY=VALUE"),
        (["crash=nan"], "rewards.crash cannot be 'nan'. It is a number from -1,000,000"),
        (["crash=-1,500"], "ambiguous: write -1500 or -1.5"),
        (["steps=100.000"], "ambiguous: write 100000 or 100"),
        (["hidden_sizes=1,024"], r"ambiguous: write 1024 or \[1, 24\]"),
        (["hidden_sizes=[1,024]"], r"ambiguous: write \[1024\] or \[1, 24\]"),
        (["hidden_sizes=64,1,500"], r"ambiguous: write 64,1500 or \[64, 1, 500\]"),
        (["value_range=-1,000,0"], "ambiguous: write -1000,0"),
        (["batch_size=1.5"], "whole number from 1 to 8,192"),
        (["loss=hinge"], "one of cross_entropy, squared_error, huber"),
        (["discount=0.9", "learner.discount=0.8"], "learner.discount is given twice"),
        (["hidden_sizes=2048,2048"], "weights, and its file holds at most"),
        (["hidden_sizes=100000,100000"], "too large"),
        (["replay_capacity=1e10"], "replay_capacity=10,000,000,000 the run needs .* GB"),
        (["algorithm=q-table", "bin_counts=1e6,1e6,1e6"], "its file holds at most"),
        (["algorithm=q-table", "batch_size=8"], "not for the table"),
        (["bin_counts=2,2,2"], "is for the table"),
        (["preset=fast", "pool_retention=0.5"], "careful presets"),
        (["replay_capacity=100"], "at least 2,048"),
        (["replay_capacity=1e6", "max_replay_bytes=1e6"], "does not fit"),
        (["learning_starts=1e7"], "leaves none"),
        (["target_network=none", "tau=0.5"], "tau=0.5 needs a target network"),
        (["target_network=true", "tau=1"], "needs learner.tau below 1"),
        (["loss=huber", "value_range=-2,0"], "does not fit network.value_range"),
        (["crash=-5", "value_range=-1,0"], "would clip the returns"),
        (["advantage=0", "max_action_gap=2"], "no effect"),
        (["exploration_action_probabilities=0.5,0.6"], "sum to 1"),
        (["observation.kind=features", "rows=8"], "sees pixels"),
        (["preset=careful", "crash=1"], "Use --preset fast"),
        (["gap_sizes=20"], "impassable"),
        (["pipe_distance=200", "spacing=wide"], "no effect on rules that set pipe_distance"),
    ],
)
def test_an_invalid_oversized_or_ineffective_setting_is_refused(settings, message):
    with pytest.raises(FlappyLabError, match=message):
        resolve(*settings)


@given(
    st.sampled_from(sorted(FIELDS)),
    st.text("0123456789-.,e[]{}=xnaif '", max_size=8) | st.sampled_from(["0", "none", "inf"]),
    st.sampled_from(["ddqn", "q-table"]),
)
def test_any_text_gives_a_readable_agent_or_one_line(tmp_path_factory, key, text, algorithm):
    path = tmp_path_factory.getbasetemp() / "fuzzed.safetensors"
    try:
        config = resolve(f"{key}={text}", algorithm=algorithm)
    except USER_ERRORS as error:
        assert "\n" not in str(error)
        return
    write_checkpoint(path, create_initial_checkpoint("bird", config))
    assert read_metadata(path).algorithm == algorithm


@given(st.lists(st.sampled_from(SETTINGS), max_size=5, unique_by=lambda text: text.split("=")[0]))
def test_the_recorded_command_and_the_printed_file_reproduce_the_configuration(settings):
    try:
        config = resolve(*settings)
    except FlappyLabError:
        assume(False)
    expected = get_field_values(config)

    for metadata in create_metadata(*settings), create_initial_checkpoint("bird", config).metadata:
        assert get_field_values(resolve_command(metadata.command)) == expected

    table = tomllib.loads(format_config(config, TrainingOptions("", set=settings).overrides))
    del table["format"]
    assert get_field_values(resolve(config=table)) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_alike_from_any_editor_and_options_take_precedence(tmp_path, encoding):
    text = '# Zoë\r\nsteps = 9_000\r\ndiscount = 0.5\r\n[Rewards]\r\ncrash = -5\r\ntick = "0,1"\r\n'
    (tmp_path / "run.toml").write_bytes(text.encode(encoding))
    config = resolve("crash=-2", config=tmp_path / "run.toml", discount=0.9)
    assert (config.learner.total_timesteps, config.learner.discount) == (9000, 0.9)
    assert (config.rewards.crash, config.rewards.tick) == (-2, 0.1)


def test_editing_a_reward_in_the_printed_file_updates_what_depends_on_it(run_flappy, tmp_path):
    text = run_flappy("train", "--print-config").stdout
    (tmp_path / "run.toml").write_text(text.replace("\ncrash = -1\n", "\ncrash = 3\n"))
    assert resolve(config=tmp_path / "run.toml") == resolve("preset=auto", "crash=3") != resolve()


@pytest.mark.parametrize(
    ("settings", "value_range", "proximity_penalty", "metric"),
    [
        (["crash=-5"], (-5, 0), 0.015, "survival"),
        (["crash=-0.01"], (-0.01, 0), 0.00015, "survival"),
        (["crash=0"], (-1, 1), 0, "return"),
        (["crash=2"], (0, 2), 0, "return"),
        (["crash=0", "pipe=1", "discount=0.9"], (0, 1 / (1 - 0.9**35)), 0, "survival"),
        (["tick=-1", "discount=0.5"], (-2, 0), 0, "return"),
        (["crash=0", "proximity_penalty=0.015"], (-0.18, 0), 0.015, "return"),
    ],
)
def test_the_value_range_the_shaping_and_the_selection_follow_the_rewards(
    settings, value_range, proximity_penalty, metric
):
    config = resolve(*settings, difficulty="hard", steps=500_000)
    assert config.network.value_range == pytest.approx(value_range, abs=1e-9)
    assert config.rewards.proximity_penalty == pytest.approx(proximity_penalty)
    assert config.validation.metric == metric
    assert config.preset == ("careful" if metric == "survival" else "fast")


def test_a_given_replay_capacity_raises_the_byte_limit_that_would_reduce_it():
    learner = resolve("network=thesis", "replay_capacity=100000").learner
    assert learner.max_replay_bytes >= 100_000 * 80 * 80


def test_rules_get_the_same_recipe_by_key_as_by_name():
    by_key = resolve("gravity=2", "rules.name=heavy", "n_step=9")
    by_name = resolve_config({"seed": 1, "n_step": 9}, custom_rules=by_key.custom_rules)
    assert by_key == by_name
    assert by_key.learner.n_step == 9
    assert by_key.rewards != resolve().rewards


def test_fine_tuning_keeps_the_network_and_inherits_custom_rules():
    source = Agent(create_initial_checkpoint("moon", resolve("gravity=2")), "moon")
    assert resolve(initial_agent=source).rules.gravity == 2
    assert resolve(initial_agent=source, difficulty="general").custom_rules is None
    assert resolve("hidden_sizes=64,64", initial_agent=source).network == source.network_spec
    for setting in ("hidden_sizes=8", "loss=huber", "rows=8", "value_range=none"):
        with pytest.raises(FlappyLabError, match="--from keeps"):
            resolve(setting, initial_agent=source)
    assert resolve("loss=huber", initial_agent=load_sample_agent(NETWORK_PATH)).loss == "huber"


def test_a_run_resumes_with_its_own_settings_and_with_no_others(tmp_path):
    settings = ["crash=-5", "gravity=2", "difficulty=hard", "hidden_sizes=8", "loss=huber"]
    path = tmp_path / "latest.safetensors"
    write_checkpoint(path, create_initial_checkpoint("bird", resolve(*settings)))
    resumed = load_resumed_checkpoint(TrainingOptions("bird", resume=True, set=settings), path)
    assert resumed.metadata.overrides == read_metadata(path).overrides != ()
    for setting in ("crash=-1", "gravity=1", "batch_size=8", "target_network=no"):
        with pytest.raises(FlappyLabError, match="A resumed run keeps its"):
            load_resumed_checkpoint(TrainingOptions("bird", resume=True, set=[setting]), path)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["difficulty=hard", "steps=7000", "gravity=2"], []),
        (["discount=0.985", "network=small", "target_network=yes"], []),
        (["crash=-0.5"], [("rewards.crash", "-0.5", "-1")]),
        (["target_network=no"], [("learner.target_network", "false", "true")]),
        (["loss=huber"], [("learner.loss", "huber", "cross_entropy")]),
        (
            ["network=thesis", "hidden_sizes=8,8"],
            [("network.hidden_sizes", "8,8", "512"), ("network.size", "thesis", "small")],
        ),
    ],
)
def test_the_stored_overrides_are_what_was_set_and_not_what_follows_from_it(settings, expected):
    assert list(map(astuple, create_metadata(*settings).overrides)) == expected


@pytest.mark.parametrize(
    "selection",
    [["preset=auto"], ["steps=50000"], ["preset=thesis"], ["algorithm=q-table"], ["algorithm=cql"]],
)
def test_setting_a_key_to_its_default_changes_nothing(selection):
    expected = resolve(*selection)
    for key, value in get_field_values(expected).items():
        if key != "rules.name":
            assert resolve(*selection, f"{key}={format_value(value)}") == expected, key


@pytest.mark.parametrize(
    "path", sorted(PRETRAINED_DIRECTORY.glob("*.safetensors")), ids=lambda path: path.stem
)
def test_a_pretrained_agents_command_resolves_to_its_stored_configuration(path):
    metadata = read_metadata(path)
    assert resolve_command(metadata.command) == get_stored_config(metadata)


def test_flappy_champion_resolves_to_the_champions_configuration(run_flappy, store, monkeypatch):
    runs = []
    monkeypatch.setattr(training, "run_training", runs.append)
    run_flappy("champion", "bird")
    expected = get_stored_config(load_agent(store, "champion").metadata)
    assert resolve_config(runs[0].overrides) == expected


def test_a_pasted_file_can_have_typographic_minus_signs_and_quotes(tmp_path):
    path = tmp_path / "run.toml"
    text = 'crash = \u22125\ntick=\u20131\nloss = \u201chuber\u201d\nname = "a=\u201cb\u201d"'
    path.write_text(text, "utf-8")
    assert list(read_config(path).values()) == [-5, -1, "huber", "a=\u201cb\u201d"]


def test_every_field_has_a_description_and_a_default_that_it_accepts():
    for key, field in FIELDS.items():
        assert field.description.endswith("."), key
        if key not in ("seed", "minutes", "rules.name"):
            assert format_value(field.parse(field.default)) == field.default, key
