"""What the fast preset becomes on several rules or a range of them, as for `generalist`."""

from typing import Any

from ai.config import DQNConfig
from ai.network import QNetworkSpec
from game.lab.training.config.presets import RARE_FLAP_PROBABILITIES
from game.lab.training.config.schema import ValidationConfig
from game.world.gap_sampling import GapSamplingConfig
from game.world.observations import RulesView
from game.world.rewards import RewardConfig

_HARD_GAPS = GapSamplingConfig(narrow_gap_weight=2, extreme_gap_weight=3)

MIXTURE_CHANGES: dict[str, Any] = {
    # It sees as far as the field goes, for fast pipes, and always the ground or the ceiling.
    "observation": RulesView(
        left=48,
        right=288,
        top=-200,
        bottom=200,
        rows=20,
        columns=8,
        frame_stack_size=2,
        follows_bird=True,
    ),
    "network": QNetworkSpec(
        hidden_sizes=(128, 128, 64),
        dueling=True,
        input_scale=2 / 255,
        frame_difference_scale=4,
        value_range=(-1, 0),
    ),
    "learner": DQNConfig(
        total_timesteps=3_000_000,
        num_envs=256,
        epsilon_schedule="constant",
        initial_epsilon=0.15,
        per_env_epsilon_ratio=30,
        exploration_action_probabilities=(0.75, 0.25),
        learning_starts=20_000,
        warmup_action_probabilities=RARE_FLAP_PROBABILITIES,
        replay_capacity=1_000_000,
        batch_size=384,
        discount=0.985,
        n_step=4,
        action_gap_scale=0.5,
        max_action_gap=1.0,
        init_variance_scale=0.83,
        learning_rate=2e-3,
        final_learning_rate_fraction=0.05,
        weight_decay=0.03,
        tau=0.1,
        ema_rate=0.005,
    ),
    "rewards": RewardConfig(
        tick=0, pipe=0, collision_margin=1, proximity_penalty=0.015, proximity_range=12
    ),
    "gap_sampling": _HARD_GAPS,
    "validation": ValidationConfig(
        min_interval=100_000, max_interval=2_000_000, tick_count=1600, stress_gaps=_HARD_GAPS
    ),
}
