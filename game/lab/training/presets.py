"""The configurations that a run starts from. docs/training.md gives the reason for each value."""

from typing import Literal

from msgspec.structs import replace

from ai.config import DQNConfig, TabularConfig
from ai.network import ConvLayerSpec, QNetworkSpec
from ai.tabular import Discretizer
from game.lab.training.config import (
    Algorithm,
    CrashSearchConfig,
    Preset,
    TrainingConfig,
    ValidationConfig,
)
from game.world.gap_sampling import GapSamplingConfig
from game.world.observations import FeatureSpec
from game.world.rewards import RewardConfig
from game.world.rules import GameRules
from game.world.sight import View

NetworkSize = Literal["small", "thesis"]

# Of (NOOP, FLAP). A bird that flaps on half of its ticks only ever reaches the ceiling.
RARE_FLAP_PROBABILITIES = (0.9, 0.1)
_HARDEST_GAPS = GapSamplingConfig(narrow_gap_weight=7, extreme_gap_weight=22)

FAST = TrainingConfig(
    algorithm="ddqn",
    preset="fast",
    spacing="mixed",
    observation=View(
        left=48,
        right=192,
        top=-160,
        bottom=160,
        rows=16,
        columns=6,
        frame_stack_size=2,
        follows_bird=True,
    ),
    network=QNetworkSpec(
        hidden_sizes=(64, 64),
        dueling=True,
        input_scale=2 / 255,
        frame_difference_scale=6,
        value_range=(-1, 0),
    ),
    learner=DQNConfig(
        total_timesteps=896_000,
        num_envs=128,
        epsilon_schedule="sinusoidal",
        initial_epsilon=0.3,
        epsilon_cycle_count=2.5,
        per_env_epsilon_ratio=14,
        exploration_action_probabilities=RARE_FLAP_PROBABILITIES,
        learning_starts=6_000,
        warmup_action_probabilities=RARE_FLAP_PROBABILITIES,
        replay_capacity=370_000,
        batch_size=128,
        discount=0.985,
        n_step=6,
        action_gap_scale=0.8,
        max_action_gap=1.0,
        init_variance_scale=0.83,
        learning_rate=4e-3,
        final_learning_rate_fraction=0.1,
        weight_decay=0.1,
        tau=0.14,
        ema_rate=0.025,
    ),
    rewards=RewardConfig(
        tick=0, pipe=0, collision_margin=3, proximity_penalty=0.015, proximity_range=24
    ),
    gap_sampling=replace(_HARDEST_GAPS, extreme_gap_offset=12),
    validation=ValidationConfig(
        min_interval=20_000,
        max_interval=3_000_000,
        tick_count=800,
        stress_gaps=_HARDEST_GAPS,
        steps_per_stress_tick=500,
        max_stress_ticks=30_000,
        max_stress_crashes=10,
    ),
)
CAREFUL = replace(
    FAST,
    preset="careful",
    learner=replace(
        FAST.learner,
        total_timesteps=10_000_000,
        schedule_steps=384_000,
        epsilon_schedule="constant",
        initial_epsilon=0.2,
        exploration_action_probabilities=(0.8, 0.2),
        final_learning_rate_fraction=0.15,
        weight_decay=0.05,
    ),
    rewards=replace(FAST.rewards, collision_margin=1),
    validation=replace(FAST.validation, max_stress_ticks=800),
    crash_search=CrashSearchConfig(
        interval=192_000,
        screens_hardest_gaps=True,
        max_crashing_states=30,
        max_lead_ticks=75,
        pool_size=5000,
        pool_retention=0.6,
        start_probability=0.7,
        max_episode_steps=80,
    ),
)
# The fast preset's values for a network without a `value_range`, such as the thesis's.
_FAST_SQUARED_ERROR = replace(
    FAST,
    learner=DQNConfig(
        total_timesteps=1_500_000,
        num_envs=128,
        epsilon_schedule="sinusoidal",
        initial_epsilon=0.3,
        epsilon_cycle_count=2.5,
        per_env_epsilon_ratio=30,
        exploration_action_probabilities=(0.85, 0.15),
        learning_starts=20_000,
        warmup_action_probabilities=RARE_FLAP_PROBABILITIES,
        replay_capacity=1_000_000,
        batch_size=128,
        discount=0.97,
        n_step=3,
        action_gap_scale=0.7,
        init_variance_scale=0.7,
        learning_rate=1.3e-3,
        learning_rate_decay_steps=1_500_000,
        final_learning_rate_fraction=0.2,
        tau=0.06,
        ema_rate=0.01,
    ),
    rewards=RewardConfig(pipe=0.1, collision_margin=5, proximity_penalty=0.3, proximity_range=14),
    gap_sampling=GapSamplingConfig(narrow_gap_weight=5, extreme_gap_weight=3),
    validation=ValidationConfig(min_interval=10_000, max_interval=100_000),
)
THESIS = TrainingConfig(
    algorithm="ddqn",
    preset="thesis",
    spacing="standard",
    observation=View(),
    network=QNetworkSpec(
        convolutions=(
            ConvLayerSpec(32, (8, 8), (4, 4), "same", pool_size=2),
            ConvLayerSpec(64, (4, 4), (2, 2), "same"),
            ConvLayerSpec(64, (3, 3), (1, 1), "same"),
        ),
        hidden_sizes=(512,),
        input_scale=1 / 255,
    ),
    learner=DQNConfig(
        total_timesteps=7_500_000,
        schedule_steps=3_000_000,
        epsilon_schedule="sinusoidal",
        initial_epsilon=0.1,
        learning_starts=10_000,
        replay_capacity=50_000,
        batch_size=32,
        batch_shard_count=2,
        discount=0.99,
        learning_rate=1e-6,
        target_update_period=1000,
    ),
    validation=ValidationConfig(min_interval=3_000, max_interval=30_000),
)

THESIS_TABLE = TrainingConfig(
    algorithm="q-table",
    preset="thesis",
    spacing="standard",
    observation=FeatureSpec(),
    network=Discretizer(
        lower_bounds=(-60, -200, GameRules().flap_velocity),
        bin_widths=(10, 10, 1),
        bin_counts=(30, 60, 20),
    ),
    learner=TabularConfig(
        total_timesteps=80_000_000,
        num_envs=256,
        epsilon_schedule="constant",
        initial_epsilon=0.1,
        epsilon_cycle_count=2.5,
        discount=0.99,
        learning_rate=0.8,
        max_episode_steps=1_000,
        tie_break_probabilities=RARE_FLAP_PROBABILITIES,
    ),
    validation=ValidationConfig(min_interval=300_000, max_interval=3_000_000),
)
FAST_TABLE = replace(
    THESIS_TABLE,
    preset="fast",
    learner=replace(
        THESIS_TABLE.learner,
        epsilon_schedule="linear",
        initial_epsilon=0.02,
        learning_rate=0.5,
        final_learning_rate_fraction=0.06,
    ),
    rewards=RewardConfig(tick=0.5, pipe=5, crash=-1000),
)


def get_preset(
    algorithm: Algorithm, preset: Preset, network: QNetworkSpec | Discretizer | None = None
) -> TrainingConfig:
    """Return the preset's values for `network`. The caller sets the matching observation."""
    if algorithm == "q-table":
        config = THESIS_TABLE if preset == "thesis" else replace(FAST_TABLE, preset=preset)
        return replace(config, network=network or config.network)

    if preset == "offline":
        return _get_offline_preset(algorithm, network)
    config = {"fast": FAST, "careful": CAREFUL, "thesis": THESIS}[preset]
    network = network or config.network
    assert isinstance(network, QNetworkSpec)
    if preset != "thesis" and network.value_range is None:
        config = replace(_FAST_SQUARED_ERROR, preset=preset, crash_search=config.crash_search)
    learner = config.learner
    if preset == "careful" and network != THESIS.network:
        learner = replace(learner, schedule_steps=CAREFUL.learner.schedule_steps)
    if preset != "thesis" and network == THESIS.network:
        learner = replace(learner, total_timesteps=1_000_000, learning_rate=5e-4)
        config = replace(config, crash_search=None)  # one search would take hours
    if algorithm == "dqn" and learner.epsilon_schedule == "sinusoidal":
        learner = replace(learner, epsilon_schedule="linear")
    if algorithm == "dqn" and preset == "thesis":
        # A target network that is copied at every update is equivalent to none.
        learner = replace(learner, target_update_period=1)
    return replace(config, algorithm=algorithm, learner=learner, network=network)


def get_network_size(network: QNetworkSpec | Discretizer) -> NetworkSize | None:
    if isinstance(network, Discretizer):
        return None
    return "thesis" if network == THESIS.network else "small"


def _get_offline_preset(
    algorithm: Algorithm, network: QNetworkSpec | Discretizer | None
) -> TrainingConfig:
    """The fast preset without its actor. docs/offline.md gives the reason for each change."""
    config = get_preset("ddqn", "fast", network)
    if network is None:
        # With fewer pixels, it memorizes less of a small dataset.
        config = replace(
            config,
            observation=replace(
                config.observation, right=168, top=-120, bottom=120, rows=12, columns=5
            ),
            network=replace(config.network, frame_difference_scale=3),
        )
    learner = replace(
        config.learner,
        total_timesteps=192_000,  # 1,500 updates
        epsilon_schedule="greedy",
        initial_epsilon=0.0,
        learning_starts=0,
        warmup_action_probabilities=(),
        batch_size=128 if network == THESIS.network else 384,
        n_step=2,
        conservative_weight=0.07 if algorithm == "cql" else 0.0,
        weight_decay=0.2,
        ema_rate=0.005,
    )
    rewards = config.rewards
    if rewards == FAST.rewards:
        rewards = replace(rewards, proximity_penalty=0.04)
    return replace(
        config,
        algorithm=algorithm,
        preset="offline",
        learner=learner,
        rewards=rewards,
        gap_sampling=GapSamplingConfig(),
        validation=replace(config.validation, min_interval=32_000, tick_count=2000),
    )
