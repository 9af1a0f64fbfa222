"""Backward Q-learning (Vu and Tran 2020): a Q-table, updated after each episode in reverse."""

from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from ai.actor import Actor, AnyVectorEnv, Array
from ai.config import TabularConfig
from ai.network import FloatArray, Shape, Weights
from ai.policy import Actions, select_greedy_actions
from ai.schedules import compute_tabular_learning_rate

type States = NDArray[np.intp]  # row indices of the table


class Discretizer(
    msgspec.Struct, frozen=True, tag_field="kind", tag="table", forbid_unknown_fields=True
):
    """Divides each feature into equal bins. A value out of range goes to the outermost bin."""

    lower_bounds: Annotated[
        tuple[Annotated[float, Meta(ge=-1e9, le=1e9)], ...],
        Meta(description="Each feature's first bin starts at this value."),
    ]
    bin_widths: Annotated[
        tuple[Annotated[float, Meta(ge=1e-6)], ...],
        Meta(description="How wide each feature's bins are."),
    ]
    bin_counts: Annotated[
        tuple[Annotated[int, Meta(ge=1)], ...], Meta(description="How many bins each feature has.")
    ]

    def __post_init__(self) -> None:
        if not len(self.lower_bounds) == len(self.bin_widths) == len(self.bin_counts) > 0:
            raise ValueError("lower_bounds, bin_widths and bin_counts need one entry per feature")

    def compute_weight_shapes(
        self, observation_shape: Shape, action_count: int
    ) -> dict[str, Shape]:
        if observation_shape != (len(self.bin_counts),):
            raise ValueError(
                f"bin_counts={self.bin_counts} does not fit observations of {observation_shape}"
            )
        return {"table": (*self.bin_counts, action_count)}

    def get_states(self, observations: Array) -> States:
        bins = np.floor((observations - self.lower_bounds) / self.bin_widths).astype(np.intp)
        return np.asarray(np.ravel_multi_index(tuple(bins.T), self.bin_counts, mode="clip"))


class QTable:
    """A trained table, as a `QFunction`."""

    def __init__(self, discretizer: Discretizer, weights: Weights) -> None:
        self._discretizer = discretizer
        self._table = weights["table"].reshape(-1, weights["table"].shape[-1])

    def compute_q_values(self, observations: Array) -> FloatArray:
        return self._table.take(self._discretizer.get_states(observations), axis=0)

    compute_outputs = compute_q_values


class TabularEpisode(NamedTuple):
    states: States
    actions: Actions
    rewards: Array
    final_state: int | None  # to bootstrap from after truncation; None after termination


class TabularQLearning:
    """Connects an actor and a learner."""

    is_learning = True

    def __init__(self, actor: TabularActor, learner: TabularQLearner) -> None:
        self.actor = actor
        self.learner = learner

    def step(self) -> None:
        """Take one action in every environment, and learn from the episodes that end."""
        q_values = self.learner.table.take(self.actor.states, axis=0)
        for episode in self.actor.collect_episodes(q_values):
            self.learner.update(episode, self.actor.step_count)


class TabularActor(Actor[TabularConfig]):
    """Owns an environment that truncates its episodes at `config.max_episode_steps`."""

    def __init__(
        self,
        env: AnyVectorEnv,
        config: TabularConfig,
        discretizer: Discretizer,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(env, config, rng)
        self._discretizer = discretizer
        self.states = discretizer.get_states(self.observations)
        # The last axis is (state, action, reward).
        self._transitions = np.zeros((env.num_envs, config.max_episode_steps + 1, 3))
        self._lengths = np.zeros(env.num_envs, np.intp)

    def collect_episodes(self, q_values: Array) -> list[TabularEpisode]:
        """Take one step by the `q_values` of `self.states`. Returns the episodes that ended."""
        if self._lengths.max() >= (limit := self.config.max_episode_steps):
            raise ValueError(f"the environment must end each episode by max_episode_steps={limit}")
        actions = self.select_actions(q_values)
        rewards, terminated, truncated = self._step_env(actions)
        transitions = np.column_stack([self.states, actions, rewards])
        self._transitions[np.arange(len(actions)), self._lengths] = transitions
        self._lengths += 1
        self.states = self._discretizer.get_states(self.observations)
        ended_indices = np.flatnonzero(terminated | truncated).tolist()
        return [self._pop_episode(index, terminated[index]) for index in ended_indices]

    def select_actions(self, q_values: Array) -> Actions:
        num_envs, action_count = q_values.shape
        actions = select_greedy_actions(q_values)
        (tied_indices,) = (q_values == q_values[:, :1]).all(axis=1).nonzero()
        if len(tied_indices):
            probabilities = self.config.tie_break_probabilities
            actions[tied_indices] = self.rng.choice(
                action_count, len(tied_indices), p=probabilities
            )
        random_indices = np.flatnonzero(self.rng.random(num_envs) < self.epsilon)
        actions[random_indices] = self.rng.integers(action_count, size=len(random_indices))
        return actions

    def _pop_episode(self, env_index: int, terminated: bool) -> TabularEpisode:
        states, actions, rewards = self._transitions[env_index, : self._lengths[env_index]].T
        self._lengths[env_index] = -1  # the next step is the autoreset, which is discarded
        final_state = None if terminated else int(self.states[env_index])
        return TabularEpisode(
            states.astype(np.intp), actions.astype(np.intp), rewards.copy(), final_state
        )


class TabularQLearner:
    def __init__(self, config: TabularConfig, weights: Weights) -> None:
        self._config = config
        self._shape = weights["table"].shape
        self.table = weights["table"].reshape(-1, self._shape[-1]).astype(np.float64)
        self._squared_error_sum = 0.0
        self._update_count = 0

    def update(self, episode: TabularEpisode, step_count: int) -> None:
        """In reverse order, so that a terminal reward reaches the first step in a single pass."""
        discount = self._config.discount
        learning_rate = compute_tabular_learning_rate(self._config, step_count)
        final_state = episode.final_state
        next_value = 0.0 if final_state is None else float(self.table[final_state].max())
        # For scalar updates, Python's lists are many times faster than an array.
        visited_states, row_indices = np.unique(episode.states, return_inverse=True)
        rows = self.table[visited_states].tolist()
        columns = (
            array[::-1].tolist() for array in (row_indices, episode.actions, episode.rewards)
        )
        squared_error_sum = 0.0
        for row_index, action, reward in zip(*columns, strict=True):
            q_values = rows[row_index]
            td_error = reward + discount * next_value - q_values[action]
            q_values[action] += learning_rate * td_error
            next_value = max(q_values)
            squared_error_sum += td_error * td_error
        self.table[visited_states] = rows
        self._squared_error_sum += squared_error_sum
        self._update_count += len(row_indices)

    def pop_mean_loss(self) -> float:
        """Return the mean squared TD error since the last call."""
        mean_loss = self._squared_error_sum / max(self._update_count, 1)
        self._squared_error_sum = 0.0
        self._update_count = 0
        return mean_loss

    def get_weights(self) -> Weights:
        return {"table": self.table.reshape(self._shape).astype(np.float32)}

    def get_state(self) -> Weights:
        """The table has no optimizer state."""
        return {}

    def set_state(self, state: Weights) -> None:
        """The table has no optimizer state."""
