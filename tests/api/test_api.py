import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from game import api
from game.cli.training import train as train_command
from game.lab.training.options import OPTIONS
from game.lab.training.trainer import Trainer
from game.world.rules import GameRules
from tests.helpers import (
    NETWORK_PATH,
    SAMPLES_DIRECTORY,
    TABLE_PATH,
    interrupt_once_after,
    override_config,
)

ROOT = Path(__file__).parents[2]
RULE_PATH = ROOT / "examples" / "rule.py"
WEAK_PATH = SAMPLES_DIRECTORY / "table-1.safetensors"


def test_the_manual_s_examples_run(short_training, monkeypatch, tmp_path):
    override_config(monkeypatch, learner={"total_timesteps": 1200})
    shutil.copytree(RULE_PATH.parent, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    namespace = {}
    for example in examples:
        exec(example, namespace)
    assert any(RULE_PATH.read_text().endswith(example) for example in examples)
    assert namespace["agent"].rule_set == "hard"
    second = namespace["second"]
    assert second.rule_set.rules == GameRules(flap_velocity=-7, max_velocity=6)
    learner = second.metadata.settings["learner"]
    assert (learner["learning_rate"], learner["batch_size"]) == (0.002, 64)
    assert (tmp_path / "figures" / "curves.csv").exists()


def test_a_script_needs_no_main_guard(tmp_path):
    script_path = tmp_path / "script.py"
    script_path.write_text(
        "from game import api\n"
        "print('start')\n"
        f"print(api.evaluate({str(RULE_PATH)!r}, games=2, max_score=1, progress=False).pipes)"
    )
    result = subprocess.run([sys.executable, script_path], capture_output=True, text=True)
    assert (result.stdout.split(), result.stderr) == (["start", "2"], "")


@pytest.mark.parametrize(
    ("command", "options"),
    [("evaluate", {"games": 5, "max_score": 3, "seed": 7}), ("verify", {"spacing": "wide"})],
)
def test_results_have_the_json_keys_as_attributes(run_flappy, command, options):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    expected = json.loads(run_flappy(command, WEAK_PATH, "--json", *flags).stdout)
    result = getattr(api, command)(api.load_agent(WEAK_PATH), **options)
    assert {key: getattr(result, key) for key in expected} == expected


def test_train_takes_every_option_of_the_command(monkeypatch):
    class Reached(Exception):  # noqa: N818
        pass

    def stop(*_, **__):
        raise Reached

    monkeypatch.setattr("game.api.training.open_session", stop)
    flags = {option.opts[0] for option in train_command.params} - {"name", "--print-config"}
    options = dict.fromkeys(flag.removeprefix("--").replace("-", "_") for flag in flags)
    assert options.keys() > {"from", "rules", "config", "set", *OPTIONS}
    with pytest.raises(Reached):
        api.train("new", **options)


def test_an_interrupted_run_resumes_and_can_be_fine_tuned(monkeypatch, default_interrupt_handler):
    options = {"algorithm": "q-table", "steps": np.int64(4000), "seed": 1}
    interrupt_once_after(monkeypatch, Trainer, "save_latest", lambda trainer: trainer.step_count)
    with pytest.raises(KeyboardInterrupt):
        api.train("table", **options)
    agent = api.train("table", resume=True, steps=8000)
    tuned = api.train("tuned", from_=agent, steps=2000)
    assert tuned.metadata.inherited_step_count == agent.metadata.step_count > 0


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"difficulty": "Hard"}, "difficulty is one of easy"),
        ({"spacing": "mixed"}, "spacing is one of standard"),
        ({"games": 2.5}, "games to be a whole number"),
        ({"rules": {"gravty": 2}}, "gravty"),
        ({"rules": "nothing"}, "neither a rules file"),
        ({"rules": {"gravity": 1}, "difficulty": "hard"}, "cannot go with"),
    ],
)
def test_an_invalid_option_is_named(options, expected):
    with pytest.raises(api.FlappyLabError, match=expected):
        api.evaluate(TABLE_PATH, **options)


def test_a_bare_function_is_refused_with_advice():
    with pytest.raises(api.FlappyLabError, match="create_policy"):
        api.evaluate(lambda observation: 0)


def test_an_invalid_action_from_a_function_is_refused():
    with pytest.raises(api.PolicyError, match=r"guess: select_action returned 0\.5"):
        api.evaluate(api.create_policy(lambda _: 0.5, name="guess"))


def test_a_verdict_on_code_is_not_stored(data_directory):
    assert api.verify(api.create_policy(lambda _: 0), difficulty="hard").crash_tick == 19
    assert not (data_directory / "results.json").exists()


@pytest.mark.parametrize("agent", [NETWORK_PATH, TABLE_PATH, "scaled_features", "pixels"])
def test_make_env_matches_the_agent(agent):
    policy = api.load_agent(agent) if isinstance(agent, Path) else api.create_policy(np.any, agent)
    observation, _ = api.make_env(policy, rules={"pipe_speed": 5}).reset(seed=1)
    observations, _ = api.make_env(policy, 2).reset(seed=1)
    assert policy.select_action(observation) == policy.select_actions(observations)[0]


def test_make_env_uses_the_rules_of_the_agent():
    assert api.make_env("ddqn-hard", 1).simulation.rules.gap_sizes == (100,)
    assert api.make_env("ddqn-hard", 1, difficulty="easy").simulation.rules.gap_sizes == (230,)


def test_an_observation_that_does_not_fit_gets_a_clear_error():
    agent = api.load_agent("champion")
    observation, _ = gymnasium.make("Flappy-v0").reset()
    with pytest.raises(ValueError, match=r"shape \(2, 16, 6\), not \(4, 80, 80\).*make_env"):
        agent.select_action(observation)
    with pytest.raises(ValueError, match="integers from 0 to 255, not as float"):
        agent.select_action(api.make_env(agent).reset()[0] / 255)
    with pytest.raises(ValueError, match="needs a batch"):
        agent.compute_q_values(api.make_env(agent).reset()[0])


def test_plot_takes_a_list(monkeypatch):
    monkeypatch.setattr("game.api.plotting.export_curves", lambda runs, *_: list(runs))
    assert api.plot([api.load_agent("champion")], TABLE_PATH) == ["champion", "table"]


def test_a_function_is_refused_where_a_trained_agent_is_required():
    policy = api.create_policy(lambda _: 0)
    for call in (lambda: api.plot(policy), lambda: api.train("copy", from_=policy)):
        with pytest.raises(api.FlappyLabError, match="or a trained agent, not <FunctionPolicy"):
            call()


def test_make_env_refuses_another_observation():
    with pytest.raises(api.FlappyLabError, match="takes no observation"):
        api.make_env("champion", observation="features")


def test_a_numpy_max_score_gives_a_serializable_result():
    result = api.evaluate("champion", games=1, max_score=np.int64(1))
    assert json.loads(json.dumps(result.to_json()))["capped"] == 1
