import json

from game.lab.training.dataset import load_dataset
from tests.world.episodes import simulate_file


def test_records_a_policy_file_for_replay_and_training(run_flappy, tmp_path):
    policy_path = tmp_path / "rule.py"
    policy_path.write_text(
        'OBSERVATION = "features"\n\ndef select_action(observation):\n'
        "    return int(observation[1] < 40)\n"
    )
    rules_path = tmp_path / "one-gap.toml"  # so that the exact figure takes only a moment
    rules_path.write_text("format = 1\ngap_sizes = [100]\ngap_tops = [130]\n")
    options = policy_path, "--rules", rules_path, "--games", 3, "--max-score", 4, "--json"
    recorded = json.loads(run_flappy("record", *options, "--output", tmp_path / "games").stdout)
    steps, path = recorded.pop("steps"), recorded.pop("path")
    assert recorded == json.loads(run_flappy("evaluate", *options).stdout)
    assert simulate_file(tmp_path / "games").score == recorded["max"] > 0
    assert load_dataset(tmp_path / "games", None, print).summarize().step_count == steps

    exit_code, stdout, stderr = run_flappy("record", *options, "--output", path)
    assert (exit_code, stdout) == (1, "") and "exists already" in stderr
