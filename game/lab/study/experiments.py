"""The manual's experiments: sweeps of the textbook preset, with settings that show each effect."""

from typing import Any, NamedTuple

from game.lab.training.config.parse import parse_settings

_SHARED_SETTINGS = "preset=textbook algorithm=dqn exploration=linear steps=128000"


class Experiment(NamedTuple):
    sweep: str  # as for `--vary`; its first value is the baseline
    settings: str = ""  # as for `--set`, separated by spaces
    seed_count: int = 5

    def get_options(self) -> dict[str, int]:
        """Return fields of `StudyConfig`. Many short episodes take fewer ticks than long ones."""
        return {"seed_count": self.seed_count, "episode_count": 200, "max_score": 25}

    def get_overrides(self) -> dict[str, Any]:
        return parse_settings(_SHARED_SETTINGS.split()) | parse_settings(self.settings.split())


EXPERIMENTS = {
    "discount": Experiment("discount=0.5,0.95"),
    # Parallel environments vary a batch much as replay does, so this has few.
    "replay": Experiment(
        "replay_capacity=48,16000",
        "num_envs=8 steps=16000 learning_starts=1000 discount=0.98 validation.min_interval=8000",
    ),
    # At the preset's discount, an error in the bootstrap decays before it can accumulate.
    "target-network": Experiment("target_network=false,true", "discount=0.99 steps=192000"),
    "exploration": Experiment("epsilon=0.03,0,1"),
    "rewards": Experiment("rewards.tick=-0.1,0.1"),
    # Small batches at a high, constant learning rate keep the estimates noisy.
    "overestimation": Experiment(
        "algorithm=ddqn,dqn",
        "steps=160000 discount=0.98 batch_size=16 "
        "learning_rate=0.005 final_learning_rate_fraction=1",
        seed_count=12,
    ),
}
