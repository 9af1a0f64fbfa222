"""`TrainingConfig`: everything that determines a training run, validated and stored with it."""

import math
from typing import Annotated, Any, Literal, cast

import msgspec
from msgspec import Meta

from ai.config import DQNConfig, Fraction, Loss, TabularConfig, Timesteps, declare_option, describe
from ai.network import QNetworkSpec
from ai.tabular import Discretizer
from game.world.envs import TrainingSpacing
from game.world.gap_sampling import GapSamplingConfig
from game.world.observations import FeatureSpec, RulesView, ScaledFeatureSpec
from game.world.rewards import RewardConfig, compute_return_range
from game.world.rule_ranges import RuleRange
from game.world.rules import CustomRules, Difficulty, GameRules, GameVariant, RuleSet
from game.world.seeds import MAX_USER_SEED
from game.world.sight import View
from saves.checkpoint import CheckpointMetadata

Algorithm = Literal["dqn", "ddqn", "q-table", "cql", "cloning"]
Preset = Literal["auto", "fast", "careful", "textbook", "thesis", "offline"]
NetworkSize = Literal["small", "thesis"]
OFFLINE_ALGORITHMS = "cql", "cloning"  # DQN and Double DQN can learn either way
SelectionMetric = Literal["survival", "return"]
FLOAT_BYTES = 4
_TRANSITION_BYTES = 12  # of an entry of the replay buffer, besides its observation
_DENSEST_RULES = GameRules(pipe_speed=12, pipe_distance=120)  # no others pass pipes as often


class ValidationConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The interval between validations is a third of the steps so far, within these bounds."""

    min_interval: Annotated[Timesteps, describe("The fewest steps between two validations.")]
    max_interval: Annotated[Timesteps, describe("The most steps between two validations.")]
    tick_count: Annotated[
        int, Meta(ge=1, le=10_000), describe("The ticks of a validation; a pipe takes 38.")
    ] = 1600
    stress_gaps: GapSamplingConfig = GapSamplingConfig(narrow_gap_weight=4, extreme_gap_weight=3)
    # The stress test grows with the run, which has better checkpoints to distinguish.
    steps_per_stress_tick: Annotated[
        Timesteps, describe("The stress test gains one tick for this many steps of training.")
    ] = 300
    max_stress_ticks: Annotated[Timesteps, describe("The most ticks of a stress test.")] = 9600
    max_stress_crashes: Annotated[Timesteps, describe("The crashes that end a stress test.")] = 3
    metric: Annotated[
        SelectionMetric,
        describe("Checkpoints are ranked by pipes per crash (survival), or by the real return."),
    ] = "survival"


class CrashSearchConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The run ends once a search finds no crashing state.

    The first search is part of the first validation after the learner's `schedule_steps`.
    """

    interval: Annotated[Timesteps, describe("The steps between two searches.")]
    screens_hardest_gaps: Annotated[
        bool, describe("Whether a search tries the hardest gaps first, and ends if they crash.")
    ] = False
    skips_wide_on_crash: Annotated[
        bool, describe("Whether a crash on standard spacing ends a search before wide spacing.")
    ] = False
    max_crashing_states: Annotated[
        int, Meta(ge=1, le=100_000), describe("The crashing states that end a search.")
    ]
    max_lead_ticks: Annotated[
        int, Meta(ge=5, le=1000), describe("The most ticks from a start state to its crash.")
    ]
    pool_size: Annotated[int, Meta(ge=1, le=100_000), describe("How many start states are kept.")]
    pool_retention: Annotated[
        float, Meta(ge=0, lt=1), describe("The fraction of the pool that survives a search.")
    ]
    start_probability: Annotated[Fraction, describe("The fraction of episodes from the pool.")]
    max_episode_steps: Annotated[
        Timesteps, describe("The episode length of every other environment.")
    ]


class TrainingConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Command-line options and form fields derive from the `declare_option` annotations."""

    algorithm: Annotated[
        Algorithm,
        declare_option(
            "algorithm", "DQN and Double DQN learn from pixels; the table, from three numbers."
        ),
    ]
    difficulty: Annotated[
        Literal["easy", "moderate", "hard", "general", "custom"],
        declare_option("difficulty", "The pipes that it trains on. --rules implies custom."),
    ] = "general"
    custom_rules: CustomRules | None = None
    # If set, each episode draws its rules from these. The two fields above then only give the
    # course that the agent plays by default.
    mixture: tuple[RuleRange, ...] = ()
    preset: Annotated[
        Preset,
        declare_option(
            "preset",
            "Auto goes on until the agent provably never crashes. Fast has a fixed length. Careful "
            "made the champion. Textbook is DQN as taught. The thesis's takes many hours.",
        ),
    ]
    spacing: Annotated[
        TrainingSpacing,
        declare_option("spacing", "How far apart the pipes stand. Mixed trains on both."),
    ]
    seed: Annotated[
        int,
        Meta(ge=0, le=MAX_USER_SEED),
        declare_option("seed", "The same seed and steps give the same agent again."),
    ] = 0
    observation: View | RulesView | FeatureSpec | ScaledFeatureSpec
    network: QNetworkSpec | Discretizer
    learner: DQNConfig | TabularConfig
    rewards: RewardConfig = RewardConfig()
    gap_sampling: GapSamplingConfig = GapSamplingConfig()
    validation: ValidationConfig
    crash_search: CrashSearchConfig | None = None

    @property
    def rule_set(self) -> RuleSet:
        return self.custom_rules or cast(Difficulty, self.difficulty)

    @property
    def rules(self) -> GameRules:
        return GameVariant(self.rule_set).rules

    @property
    def return_range(self) -> tuple[float, float]:
        rules = _DENSEST_RULES if self.mixture else self.rules
        return compute_return_range(self.rewards, self.learner.discount, rules)

    @property
    def loss(self) -> Loss | None:
        """None for the table."""
        if not (isinstance(self.learner, DQNConfig) and isinstance(self.network, QNetworkSpec)):
            return None
        return self.learner.get_loss(self.network.value_range)

    @property
    def replay_bytes(self) -> int:
        """The memory that `learner.replay_capacity` entries take."""
        assert isinstance(self.learner, DQNConfig)
        observation_bytes = math.prod(self.observation.shape)
        if not isinstance(self.observation, View):
            observation_bytes *= FLOAT_BYTES
        elif not self.crash_search:  # only the newest frame of a stack is stored
            observation_bytes //= self.observation.frame_stack_size
        return self.learner.replay_capacity * (observation_bytes + _TRANSITION_BYTES)

    def __post_init__(self) -> None:
        if (self.difficulty == "custom") != bool(self.custom_rules):
            raise ValueError("--rules goes with the custom difficulty, and with no other")
        is_tabular = self.algorithm == "q-table"
        if is_tabular != isinstance(self.network, Discretizer):
            raise ValueError(f"algorithm={self.algorithm} does not fit this kind of network")
        if is_tabular != isinstance(self.learner, TabularConfig):
            raise ValueError(f"algorithm={self.algorithm} does not fit this kind of learner")
        if self.algorithm in OFFLINE_ALGORITHMS and self.preset != "offline":
            raise ValueError(f"algorithm={self.algorithm} needs preset=offline")
        value_range = getattr(self.network, "value_range", None)
        if (self.loss == "cross_entropy") != bool(value_range):
            raise ValueError(f"loss={self.loss} does not fit network.value_range={value_range}")


# An agent file stores these at the top level of its metadata, and the other fields in `settings`.
_TOP_LEVEL_FIELDS = {*TrainingConfig.__struct_fields__} & {*CheckpointMetadata.__struct_fields__}


def get_metadata_fields(config: TrainingConfig) -> dict[str, Any]:
    """Return the arguments of `CheckpointMetadata` that store `config`."""
    settings = msgspec.json.decode(msgspec.json.encode(config))
    top_level = {name: settings.pop(name) for name in _TOP_LEVEL_FIELDS}
    if top_level["network"].get("feature_scales") == []:  # it would change the fingerprint
        del top_level["network"]["feature_scales"]
    if not config.mixture:
        del settings["mixture"]
    return top_level | {"settings": settings, "total_timesteps": config.learner.total_timesteps}


def get_stored_config(metadata: CheckpointMetadata) -> TrainingConfig:
    """Raises ValueError if `metadata` does not hold a valid configuration."""
    top_level = {name: getattr(metadata, name) for name in _TOP_LEVEL_FIELDS}
    return msgspec.convert(metadata.settings | top_level, TrainingConfig)
