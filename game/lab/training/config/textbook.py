"""The `textbook` preset: DQN as Mnih et al. (2015) describe it, with none of the other additions.

Its targets have one step, its rewards are the game's, and its random actions are uniform. Only the
input, the sizes and the rates are tuned.
"""

from ai.config import DQNConfig
from ai.network import QNetworkSpec
from game.lab.training.config.schema import TrainingConfig, ValidationConfig
from game.world.sight import SMALL_VIEW

TEXTBOOK = TrainingConfig(
    algorithm="dqn",
    preset="textbook",
    spacing="mixed",
    observation=SMALL_VIEW,
    network=QNetworkSpec(hidden_sizes=(64, 64), input_scale=2 / 255, frame_difference_scale=6),
    learner=DQNConfig(
        total_timesteps=384_000,
        num_envs=128,
        epsilon_schedule="linear",
        initial_epsilon=0.03,
        learning_starts=5_000,
        replay_capacity=400_000,
        batch_size=128,
        discount=0.95,
        loss="huber",
        learning_rate=3e-3,
        final_learning_rate_fraction=0.0,
        target_update_period=10,
    ),
    validation=ValidationConfig(
        min_interval=64_000, max_interval=3_000_000, tick_count=800, max_stress_ticks=1600
    ),
)
