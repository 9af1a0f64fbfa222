"""The hyperparameters of the two learners. A step is one action in one environment.

`Meta` holds each field's bounds and help text. `extra["option"]` names its command-line option.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

EpsilonSchedule = Literal["linear", "exponential", "sinusoidal", "constant", "greedy"]
Loss = Literal["cross_entropy", "squared_error", "huber"]

MAX_TIMESTEPS = 10**10
MAX_REPLAY_BYTES = 2**34
Fraction = Annotated[float, Meta(ge=0, le=1)]
Timesteps = Annotated[int, Meta(ge=1, le=MAX_TIMESTEPS)]
Probabilities = Annotated[tuple[Fraction, ...], Meta(max_length=1000)]


def declare_option(name: str, description: str) -> Meta:
    return Meta(description=description, extra={"option": name})


def describe(description: str) -> Meta:
    return Meta(description=description)


class LearnerConfig(
    msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", forbid_unknown_fields=True
):
    total_timesteps: Annotated[
        Timesteps,
        declare_option("steps", "The length of the run; for auto and careful, its budget."),
    ]
    schedule_steps: Annotated[
        Timesteps | None, describe("The steps that the schedules span; none means the whole run.")
    ] = None
    num_envs: Annotated[
        int, Meta(ge=1, le=4096), describe("How many environments step together.")
    ] = 1
    discount: Annotated[
        Fraction, declare_option("discount", "The weight of a reward that comes one tick later.")
    ]
    learning_rate: Annotated[
        float,
        Meta(ge=1e-8, le=1),
        declare_option("learning_rate", "The size of each update, at the start."),
    ]
    final_learning_rate_fraction: Annotated[
        Fraction, describe("The fraction of the learning rate that the schedule ends at.")
    ] = 1.0
    epsilon_schedule: Annotated[
        EpsilonSchedule,
        declare_option("exploration", "How the probability of a random action changes."),
    ]
    initial_epsilon: Annotated[
        Fraction, declare_option("epsilon", "The probability of a random action, at the start.")
    ]
    epsilon_cycle_count: Annotated[
        float, Meta(gt=0, le=1000), describe("How many cycles the sinusoidal schedule has.")
    ] = 1.0


class DQNConfig(LearnerConfig, frozen=True, kw_only=True, tag="dqn"):
    """The defaults add nothing to DQN. There is one update for each step of all environments."""

    # Exploration
    # Epsilon is spread geometrically over the environments, as in Ape-X (Horgan et al. 2018).
    per_env_epsilon_ratio: Annotated[
        float,
        Meta(ge=1, le=1e6),
        describe("The highest environment's epsilon is this many times the lowest's."),
    ] = 1.0
    exploration_action_probabilities: Annotated[
        Probabilities,
        describe("A random action is drawn with these probabilities; empty is uniform."),
    ] = ()
    learning_starts: Annotated[
        int,
        Meta(ge=0, le=MAX_TIMESTEPS),
        describe("The warm-up: the steps before the first update."),
    ]
    warmup_action_probabilities: Annotated[
        Probabilities,
        describe("If not empty, every warm-up action is drawn with these probabilities."),
    ] = ()

    # Replay
    replay_capacity: Annotated[Timesteps, describe("How many steps the replay buffer keeps.")]
    max_replay_bytes: Annotated[
        int,
        Meta(ge=1, le=MAX_REPLAY_BYTES),
        describe("The replay buffer is cut to this many bytes."),
    ] = 350 * 2**20
    batch_size: Annotated[
        int, Meta(ge=1, le=8192), describe("How many remembered steps one update learns from.")
    ]
    batch_shard_count: Annotated[
        int, Meta(ge=1, le=64), describe("A batch is convolved in this many parallel parts.")
    ] = 1

    # The TD target
    n_step: Annotated[
        int,
        Meta(ge=1, le=20),
        declare_option("n_step", "How many rewards a target sums before it bootstraps."),
    ] = 1
    action_gap_scale: Annotated[
        float,
        Meta(ge=0, le=0.99),
        declare_option("advantage", "How far a worse action's target is lowered, per unit of gap."),
    ] = 0.0
    # An unbounded gap can amplify itself.
    max_action_gap: Annotated[
        float, Meta(ge=0, le=1e12), describe("The greatest gap that advantage learning counts.")
    ] = 0.5
    conservative_weight: Annotated[
        float, Meta(ge=0, le=1000, description="How far CQL lowers the unrecorded action's value.")
    ] = 0.0

    # Optimization
    loss: Loss | None = None  # see `get_loss`
    risk_weight_offset: Annotated[
        Annotated[float, Meta(ge=1e-6, le=1)] | None,
        describe("If set, cross-entropy weights a step by 1 / (its predicted risk + this)."),
    ] = None
    init_variance_scale: Annotated[
        float, Meta(gt=0, le=100), describe("The initial weights' variance, times the fan-in.")
    ] = 1.0
    learning_rate_decay_steps: Annotated[
        Timesteps | None, describe("If set, the learning rate is divided by 1 + step / this.")
    ] = None
    weight_decay: Annotated[
        float,
        Meta(ge=0, le=1),
        describe("Each update shrinks the weights by this times the learning rate (AdamW)."),
    ] = 0.0
    target_update_period: Annotated[
        Timesteps, describe("The updates between two changes of the target network.")
    ] = 1
    tau: Annotated[
        Fraction, describe("How far each change moves the target network; 1 is a full copy.")
    ] = 1.0
    ema_rate: Annotated[
        float,
        Meta(gt=0, le=1),
        describe("Each update moves the saved agent this far towards the online network."),
    ] = 1.0

    def __post_init__(self) -> None:
        if self.batch_size % self.batch_shard_count:
            raise ValueError(
                f"batch_size={self.batch_size} must be a multiple of "
                f"batch_shard_count={self.batch_shard_count}"
            )

    def get_loss(self, value_range: tuple[float, float] | None) -> Loss:
        """Without a `loss`, the network's `value_range` determines it."""
        return self.loss or ("cross_entropy" if value_range else "squared_error")


class TabularConfig(LearnerConfig, frozen=True, kw_only=True, tag="tabular"):
    # The table is updated when an episode ends, so every episode must end.
    max_episode_steps: Annotated[
        int, Meta(ge=1, le=100_000), describe("An episode is truncated after this many steps.")
    ]
    tie_break_probabilities: Annotated[
        Probabilities,
        describe("Where all Q-values are equal, an action is drawn with these probabilities."),
    ]
