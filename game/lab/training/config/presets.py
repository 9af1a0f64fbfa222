"""The configurations that a run starts from, as plain values. The manual gives their reasons."""

from typing import Any, Literal

from msgspec.structs import replace

from ai.config import DQNConfig, TabularConfig
from ai.network import ConvLayerSpec, QNetworkSpec
from ai.tabular import Discretizer
from game.lab.training.config.schema import (
    Algorithm,
    CrashSearchConfig,
    NetworkSize,
    Preset,
    TrainingConfig,
    ValidationConfig,
)
from game.lab.training.config.textbook import TEXTBOOK
from game.world.gap_sampling import GapSamplingConfig
from game.world.observations import FeatureSpec
from game.world.rewards import RewardConfig
from game.world.rules import GameRules
from game.world.sight import SMALL_VIEW, View

# A linear network gives its values directly, not as logits. Only `--from` an agent selects it.
type NetworkKind = NetworkSize | Literal["table", "linear"]


def derive_config(base: TrainingConfig, **changes: Any) -> TrainingConfig:
    """Return `base` with `changes`. A dict changes fields of a section, and keeps its others."""
    fields = {
        name: replace(getattr(base, name), **change) if isinstance(change, dict) else change
        for name, change in changes.items()
    }
    return replace(base, **fields)


# Of (NOOP, FLAP). A bird that flaps on half of its ticks only ever reaches the ceiling.
RARE_FLAP_PROBABILITIES = (0.9, 0.1)
_HARDEST_GAPS = GapSamplingConfig(narrow_gap_weight=7, extreme_gap_weight=22)

FAST = TrainingConfig(
    algorithm="ddqn",
    preset="fast",
    spacing="mixed",
    observation=SMALL_VIEW,
    network=QNetworkSpec(
        hidden_sizes=(64, 64),
        input_scale=2 / 255,
        frame_difference_scale=6,
        value_range=(-1, 0),
    ),
    learner=DQNConfig(
        total_timesteps=896_000,
        num_envs=128,
        epsilon_schedule="sinusoidal",
        initial_epsilon=0.1,
        epsilon_cycle_count=2.5,
        exploration_action_probabilities=RARE_FLAP_PROBABILITIES,
        learning_starts=6_000,
        warmup_action_probabilities=RARE_FLAP_PROBABILITIES,
        replay_capacity=370_000,
        batch_size=128,
        discount=0.985,
        n_step=6,
        learning_rate=4e-3,
        final_learning_rate_fraction=0.1,
        tau=0.14,
    ),
    rewards=RewardConfig(tick=0, pipe=0, collision_margin=3),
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
# FAST learns as well without these parts. The recipes below were tuned with them, and keep them.
_EXTENDED = derive_config(
    FAST,
    network={"dueling": True},
    learner={
        "initial_epsilon": 0.3,
        "per_env_epsilon_ratio": 14,
        "action_gap_scale": 0.8,
        "max_action_gap": 1.0,
        "init_variance_scale": 0.83,
        "weight_decay": 0.1,
        "ema_rate": 0.025,
    },
    rewards={"proximity_penalty": 0.015, "proximity_range": 24},
)
CAREFUL = derive_config(
    _EXTENDED,
    preset="careful",
    learner={
        "total_timesteps": 10_000_000,
        "schedule_steps": 384_000,
        "epsilon_schedule": "constant",
        "initial_epsilon": 0.2,
        "exploration_action_probabilities": (0.8, 0.2),
        "final_learning_rate_fraction": 0.15,
        "weight_decay": 0.05,
    },
    rewards={"collision_margin": 1},
    validation={"max_stress_ticks": 800},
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
AUTO = derive_config(
    CAREFUL,
    preset="auto",
    # It hardly ever shows two pipes at once, which is where a search has most of its states.
    observation={"left": 56, "right": 156, "columns": 5},
    learner={"total_timesteps": 4_000_000, "schedule_steps": 180_000, "replay_capacity": 200_000},
    validation={"tick_count": 400, "max_stress_ticks": 400},
    crash_search={"interval": 120_000, "screens_hardest_gaps": False, "skips_wide_on_crash": True},
)
# Custom rules may leave no room for a margin, so a larger network learns the exact edge.
_AUTO_CUSTOM = derive_config(
    AUTO,
    observation={"left": 48, "right": 208, "top": -128, "bottom": 128, "columns": 8},
    network={"hidden_sizes": (128, 128)},
    learner={
        "total_timesteps": 16_000_000,
        "schedule_steps": 1_000_000,
        "num_envs": 512,
        "initial_epsilon": 0.15,
        "per_env_epsilon_ratio": 6,
        "exploration_action_probabilities": (0.7, 0.3),
        "learning_starts": 15_000,
        "batch_size": 512,
        "n_step": 5,
        "risk_weight_offset": 0.01,
        "learning_rate": 3.5e-3,
        "final_learning_rate_fraction": 0.1,
        "weight_decay": 0.02,
        "ema_rate": 0.01,
    },
    rewards=RewardConfig(tick=0, pipe=0),
    gap_sampling=GapSamplingConfig(),
    validation={"min_interval": 100_000},
    crash_search={
        "interval": 200_000,
        "max_crashing_states": 500,
        "max_lead_ticks": 50,
        "pool_retention": 0.7,
        "start_probability": 0.85,
        "max_episode_steps": 55,
    },
)
# With gusts or sticky actions some crash is always possible, so there is nothing to prove. Long
# returns and a wide action gap average over the chance.
_AUTO_CHANCE = derive_config(
    _AUTO_CUSTOM,
    observation=FAST.observation,
    network={"hidden_sizes": (128, 64)},
    learner={
        "total_timesteps": 3_000_000,
        "schedule_steps": None,
        "initial_epsilon": 0.06,
        "replay_capacity": 250_000,
        "batch_size": 768,
        "n_step": 8,
        "action_gap_scale": 0.9,
        "max_action_gap": 1.5,
        "risk_weight_offset": 0.02,
        "learning_rate": 3e-3,
        "final_learning_rate_fraction": 0.02,
    },
    gap_sampling=GapSamplingConfig(extreme_gap_weight=3),
    validation=ValidationConfig(min_interval=100_000, max_interval=1_000_000),
    crash_search=None,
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

_THESIS_TABLE = TrainingConfig(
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
_FAST_TABLE = derive_config(
    _THESIS_TABLE,
    preset="fast",
    learner={
        "epsilon_schedule": "linear",
        "initial_epsilon": 0.02,
        "learning_rate": 0.5,
        "final_learning_rate_fraction": 0.06,
    },
    rewards=RewardConfig(tick=0.5, pipe=5, crash=-1000),
)

_FAST_LINEAR = derive_config(
    _EXTENDED,
    network={"value_range": None},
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
_FAST_THESIS_NETWORK = derive_config(
    _FAST_LINEAR,
    observation=THESIS.observation,
    network=THESIS.network,
    learner={"total_timesteps": 1_000_000, "learning_rate": 5e-4},
)

# Without an actor, nothing explores and no pipes are sampled.
_OFFLINE_LEARNER = {
    "total_timesteps": 192_000,  # 1,500 updates
    "epsilon_schedule": "greedy",
    "initial_epsilon": 0.0,
    "learning_starts": 0,
    "warmup_action_probabilities": (),
    "batch_size": 384,
    "n_step": 2,
    "weight_decay": 0.2,
    "ema_rate": 0.005,
}
_OFFLINE_CHANGES = {
    "preset": "offline",
    "learner": _OFFLINE_LEARNER,
    "gap_sampling": GapSamplingConfig(),
    "validation": {"min_interval": 32_000, "tick_count": 2000},
}

_PRESETS: dict[tuple[Preset, NetworkKind], TrainingConfig] = {
    ("auto", "small"): AUTO,
    ("fast", "small"): FAST,
    ("fast", "linear"): _FAST_LINEAR,
    ("fast", "thesis"): _FAST_THESIS_NETWORK,
    ("fast", "table"): _FAST_TABLE,
    ("careful", "small"): CAREFUL,
    ("careful", "linear"): derive_config(
        _FAST_LINEAR, learner={"schedule_steps": 384_000}, crash_search=CAREFUL.crash_search
    ),
    ("careful", "thesis"): _FAST_THESIS_NETWORK,  # one search would take hours
    ("careful", "table"): _FAST_TABLE,
    ("textbook", "small"): TEXTBOOK,
    ("textbook", "linear"): TEXTBOOK,
    ("textbook", "thesis"): derive_config(
        TEXTBOOK,
        observation=THESIS.observation,
        network=THESIS.network,
        learner={"learning_rate": 5e-4},
    ),
    ("textbook", "table"): _THESIS_TABLE,
    ("thesis", "small"): replace(THESIS, observation=FAST.observation, network=_EXTENDED.network),
    ("thesis", "linear"): THESIS,
    ("thesis", "thesis"): THESIS,
    ("thesis", "table"): _THESIS_TABLE,
    ("offline", "small"): derive_config(
        _EXTENDED,
        **_OFFLINE_CHANGES,
        # With fewer pixels, it memorizes less of a small dataset.
        observation={"right": 168, "top": -120, "bottom": 120, "rows": 12, "columns": 5},
        network={"frame_difference_scale": 3},
        rewards={"proximity_penalty": 0.04},
    ),
    ("offline", "linear"): derive_config(_FAST_LINEAR, **_OFFLINE_CHANGES),
    ("offline", "thesis"): derive_config(
        _FAST_THESIS_NETWORK,
        **_OFFLINE_CHANGES | {"learner": _OFFLINE_LEARNER | {"batch_size": 128}},
    ),
    ("offline", "table"): _FAST_TABLE,
}
_ALGORITHM_CHANGES: dict[tuple[Algorithm, Preset], dict[str, Any]] = {
    ("dqn", "fast"): {"epsilon_schedule": "linear"},
    # A target network that is copied at every update is equivalent to none.
    ("dqn", "thesis"): {"epsilon_schedule": "linear", "target_update_period": 1},
    ("cql", "offline"): {"conservative_weight": 0.07},
}
# Custom rules may have no room for the margins and exaggerated gaps. And where only a few
# trajectories pass, a large action gap fixes the policy before exploration has found them.
_CUSTOM_RULES_CHANGES = {
    "learner": {
        "action_gap_scale": 0.3,
        "n_step": 4,
        "exploration_action_probabilities": (0.7, 0.3),
    },
    "rewards": {"collision_margin": 1, "proximity_range": 12},
    "gap_sampling": GapSamplingConfig(narrow_gap_weight=2, extreme_gap_weight=2),
}


def get_preset(
    algorithm: Algorithm,
    preset: Preset,
    network: NetworkKind | None = None,
    custom_rules: GameRules | None = None,
) -> TrainingConfig:
    """Return the values for `network`, by default the preset's own, adapted to `custom_rules`."""
    default_kind: NetworkKind = "thesis" if preset == "thesis" else "small"
    kind = "table" if algorithm == "q-table" else network or default_kind
    config = _PRESETS["careful" if preset == "auto" and kind != "small" else preset, kind]
    if custom_rules and config is AUTO:
        config = _AUTO_CHANCE if custom_rules.has_chance else _AUTO_CUSTOM
    if custom_rules and config is FAST:
        config = _EXTENDED
    changes = _ALGORITHM_CHANGES.get((algorithm, config.preset), {})
    config = derive_config(config, algorithm=algorithm, preset=preset, learner=changes)
    if custom_rules and kind == "table":
        low, high = custom_rules.velocity_range
        bins = {"lower_bounds": (-60, -360, low), "bin_counts": (31, 76, high - low + 1)}
        return derive_config(config, network=bins)
    if custom_rules and (preset, kind) == ("offline", "small"):
        # Its smaller view would show faster pipes, or more distant gaps, too late.
        return replace(config, observation=FAST.observation)
    if custom_rules and preset in ("fast", "careful") and kind == "small":
        return derive_config(config, **_CUSTOM_RULES_CHANGES)
    return config


def get_network_kind(network: QNetworkSpec | Discretizer) -> NetworkKind:
    if isinstance(network, Discretizer):
        return "table"
    if network == THESIS.network:
        return "thesis"
    return "small" if network.value_range else "linear"
