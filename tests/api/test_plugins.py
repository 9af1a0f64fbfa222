import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from ai.replay_buffer import ReplayBuffer
from game import api
from game.lab.training.tensorflow_setup import load_tensorflow
from saves.checkpoint import read_checkpoint
from tests.helpers import NETWORK_PATH, override_config, read_files

pytestmark = pytest.mark.usefixtures("short_training")
OPTIONS = {"seed": 1, "steps": 1500, "progress": False}


@pytest.fixture
def tf():
    load_tensorflow()
    import tensorflow

    return tensorflow


def test_a_custom_loss_trains_is_recorded_and_is_needed_to_resume(tf, run_flappy):
    def raise_flap(batch, online, target):
        return -tf.reduce_mean(online(batch.observations)[:, 1]) - 5

    agent = api.train("mine", loss_function=raise_flap, **OPTIONS)
    latest = api.load_agent("mine:latest")
    observations, _ = api.make_env(latest, 4).reset(seed=1)
    assert latest.select_actions(observations).all()
    assert latest.metadata.curve[-1].loss < 0
    assert agent.metadata.plugins == {"loss_function": "raise_flap"}
    assert agent.metadata.description.startswith("Custom loss raise_flap")
    assert shlex.split(agent.metadata.command, comments=True) == []

    result = run_flappy("train", "mine", "--resume", "--steps", 3000)
    assert result.exit_code == 1 and "loss_function=raise_flap" in result.stderr
    with pytest.raises(api.FlappyLabError, match="loss_function=raise_flap"):
        api.train("mine", resume=True, steps=3000, loss_function=lambda *_: 0)
    resumed = api.train("mine", resume=True, steps=3000, loss_function=raise_flap, progress=False)
    assert resumed.metadata.plugins == agent.metadata.plugins
    assert resumed.metadata.command == agent.metadata.command


def test_a_custom_buffer_is_sampled_and_receives_td_errors(tf):
    calls = []

    class LoggingBuffer(ReplayBuffer):
        def update_priorities(self, td_errors):
            calls.append(td_errors)

    custom = api.train("custom", replay_buffer_class=LoggingBuffer, **OPTIONS)
    plain = api.train("plain", **OPTIONS)
    assert custom.fingerprint == plain.fingerprint
    assert custom.metadata.plugins == {"replay_buffer_class": "LoggingBuffer"}
    assert {each.shape for each in calls} == {(plain.metadata.settings["learner"]["batch_size"],)}
    assert np.abs(calls).max() > 0
    with pytest.raises(api.FlappyLabError, match="keeps its built-in parts"):
        api.train("plain", resume=True, steps=3000, replay_buffer_class=LoggingBuffer)


def test_an_unusable_loss_is_named(tf):
    for index, (loss_function, message) in enumerate(
        [
            (lambda batch, online, _: online(batch.observations), "not one of shape"),
            (lambda batch, *_: tf.reduce_mean(batch.rewards), "does not depend on the online"),
        ]
    ):
        with pytest.raises(api.FlappyLabError, match=message):
            api.train(f"run-{index}", loss_function=loss_function, **OPTIONS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss_function": "huber"}, "must be callable"),
        ({"loss_function": print, "algorithm": "q-table"}, "not for the table"),
        ({"loss_function": print, "advantage": 0.123}, "which loss_function replaces"),
        ({"overwrite": "no"}, "True or False"),
        ({"resume": True}, "cannot go with resume"),
        ({"from_": "mine"}, "exists already"),
    ],
)
def test_a_refused_request_keeps_the_existing_agent(store, options, message):
    store.add_agent("mine", read_checkpoint(NETWORK_PATH))
    files = read_files(store.data_directory)
    with pytest.raises((api.FlappyLabError, api.StorageError), match=message):
        api.train("mine", **{"overwrite": True} | options)
    assert read_files(store.data_directory) == files


def test_only_overwrite_deletes_an_agent_and_a_notebook_keeps_it(store, monkeypatch):
    def train_table(seed, **options):
        return api.train("mine", algorithm="q-table", **OPTIONS | {"seed": seed} | options)

    def get_seeds():
        entries = store.list_agents()
        return {each.name: each.metadata.seed for each in entries if not each.is_pretrained}

    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    train_table(1)
    with pytest.raises(api.FlappyLabError, match="exists already"):
        train_table(2)
    earlier = train_table(3, overwrite=True)
    assert get_seeds() == {"mine": 3}
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    train_table(4)
    assert get_seeds() == {"mine": 4, "mine-old": 3}
    with pytest.raises(api.FlappyLabError, match="is now another run"):
        api.plot(earlier)


def test_the_manual_s_examples_run(monkeypatch, tmp_path):
    override_config(monkeypatch, learner={"total_timesteps": 1200})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("game.lab.plots._render_figures", lambda runs: {})
    manual = (Path(__file__).parents[2] / "docs" / "own-learner.md").read_text(encoding="utf-8")
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, namespace)
    assert api.load_agent("repeating").metadata.curve[-1].loss > 0
    assert namespace["pipes_per_crash"] > 10
