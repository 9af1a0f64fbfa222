"""An n-step replay buffer: a ring with one row for each step, and one column for each environment.

Of a frame stack it stores only the newest frame, and it rebuilds the stack when sampled.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ai.actor import Array
from ai.network import FloatArray

type Indices = NDArray[np.intp]

_TRANSITION_DTYPE = np.dtype(
    [
        ("action", np.int32),
        ("reward", np.float32),
        ("history_length", np.uint8),  # how many earlier frames of its episode its stack holds
        ("is_exploratory", np.bool_),
        ("ending", np.uint8),
        ("is_reset", np.bool_),  # the autoreset step after an episode, which is no transition
    ]
)
_NOT_ENDED, _TRUNCATED, _TERMINATED = range(3)


class TransitionBatch(NamedTuple):
    observations: Array
    actions: NDArray[np.int32]
    rewards: FloatArray  # the discounted sum up to `next_observations`
    discounts: FloatArray  # the weight of the bootstrap; 0 after termination
    next_observations: Array


class EpisodeTransitions(NamedTuple):
    """`frames` has one entry more than the others: the newest frame of every observation."""

    frames: Array
    actions: Array
    rewards: Array
    terminated: Array  # the recording may continue after a step at which the return ends


class ReplayBuffer:
    """For vector environments with `AutoresetMode.NEXT_STEP`."""

    def __init__(
        self,
        initial_observations: Array,
        *,
        capacity: int,
        max_bytes: int,
        frame_stack_size: int,
        n_step: int,
        discount: float,
    ) -> None:
        """With `frame_stack_size` above 1, an observation's first axis is frames, oldest first."""
        self._num_envs = len(initial_observations)
        self._observation_shape = initial_observations.shape[1:]
        if frame_stack_size > 1 and self._observation_shape[:1] != (frame_stack_size,):
            raise ValueError(
                f"frame_stack_size={frame_stack_size} must be 1 or the first axis of the "
                f"observation shape {self._observation_shape}"
            )
        self._frame_stack_size = frame_stack_size
        self._n_step = n_step
        self._discount = discount

        frames = self._get_newest_frames(initial_observations)
        capacity = min(capacity, max_bytes // (frames[0].nbytes + _TRANSITION_DTYPE.itemsize))
        row_count = max(capacity // self._num_envs, 2 * (frame_stack_size + n_step))
        self._capacity = row_count * self._num_envs
        self._frames = np.zeros((self._capacity, *frames.shape[1:]), frames.dtype)
        self._frames[: self._num_envs] = frames
        self._transitions = np.zeros(self._capacity, _TRANSITION_DTYPE)
        self._added_count = 0
        self._history_lengths = np.zeros(self._num_envs, np.uint8)
        self._is_resetting = np.zeros(self._num_envs, np.bool_)

    def __len__(self) -> int:
        """The number of entries whose earlier frames and next `n_step` steps are all stored."""
        history_count = self._frame_stack_size * self._num_envs
        stored_count = min(self._added_count, self._capacity - history_count)
        return max(stored_count - (self._n_step - 1) * self._num_envs, 0)

    def add(
        self,
        actions: Array,
        is_exploratory: Array,
        rewards: Array,
        terminated: Array,
        truncated: Array,
        next_observations: Array,
    ) -> None:
        """Store one step of all environments. `is_exploratory` marks the non-greedy actions."""
        row = self._transitions[self._get_current_row()]
        row["action"] = actions
        row["is_exploratory"] = is_exploratory
        row["reward"] = rewards
        row["ending"] = np.where(terminated, _TERMINATED, truncated * _TRUNCATED)
        row["is_reset"] = self._is_resetting

        self._history_lengths = np.minimum(self._history_lengths + 1, self._frame_stack_size - 1)
        self._history_lengths[self._is_resetting] = 0
        self._is_resetting = terminated | truncated
        self._added_count += self._num_envs

        next_row = self._get_current_row()
        self._frames[next_row] = self._get_newest_frames(next_observations)
        self._transitions[next_row]["history_length"] = self._history_lengths

    def sample(self, batch_size: int, rng: np.random.Generator) -> TransitionBatch:
        return self.get_transitions(self.sample_indices(batch_size, rng))

    def sample_indices(self, batch_size: int, rng: np.random.Generator) -> Indices:
        """Sample uniformly, with replacement, and reject the autoreset steps."""
        newest_index = self._added_count - (self._n_step - 1) * self._num_envs - 1
        indices = np.zeros(0, np.intp)
        while len(indices) < batch_size:
            offsets = rng.integers(len(self), size=2 * batch_size)
            candidates = (newest_index - offsets) % self._capacity
            is_transition = ~self._transitions["is_reset"][candidates]
            indices = np.concatenate([indices, candidates[is_transition]])
        return indices[:batch_size]

    def get_transitions(self, indices: Indices) -> TransitionBatch:
        """A return stops at its episode's end, and before an exploratory action (Watkins 1989)."""
        step_offsets = np.arange(self._n_step)
        steps = self._transitions.take(
            indices[:, None] + self._num_envs * step_offsets, mode="wrap"
        )
        continues = np.ones(steps.shape, np.bool_)
        continues[:, 1:] = (steps["ending"][:, :-1] == _NOT_ENDED) & ~steps["is_exploratory"][:, 1:]
        is_included = np.logical_and.accumulate(continues, axis=1)
        step_counts = is_included.sum(axis=1)
        rewards = (steps["reward"] * is_included) @ self._discount**step_offsets
        terminated = (is_included & (steps["ending"] == _TERMINATED)).any(axis=1)
        discounts = np.where(terminated, 0, self._discount**step_counts)
        return TransitionBatch(
            observations=self._get_observations(indices),
            actions=steps["action"][:, 0].copy(),
            rewards=rewards.astype(np.float32),
            discounts=discounts.astype(np.float32),
            next_observations=self._get_observations(indices + self._num_envs * step_counts),
        )

    def _get_observations(self, indices: Indices) -> Array:
        history_lengths = self._transitions.take(indices, mode="wrap")["history_length"]
        row_offsets = np.minimum(np.arange(self._frame_stack_size)[::-1], history_lengths[:, None])
        frame_indices = indices[:, None] - self._num_envs * row_offsets
        frames: Array = self._frames.take(frame_indices, axis=0, mode="wrap")
        return frames.reshape(len(indices), *self._observation_shape)

    def _get_newest_frames(self, observations: Array) -> Array:
        return observations[:, -1] if self._frame_stack_size > 1 else observations

    def _get_current_row(self) -> slice:
        start = self._added_count % self._capacity
        return slice(start, start + self._num_envs)


class FixedReplayBuffer(ReplayBuffer):
    """Holds complete episodes, one after another in a single column. Nothing is added later."""

    def __init__(
        self,
        episodes: Iterable[EpisodeTransitions],
        *,
        frame_stack_size: int,
        n_step: int,
        discount: float,
    ) -> None:
        frames, transitions = [], []
        for episode in episodes:
            rows = np.zeros(len(episode.frames), _TRANSITION_DTYPE)
            rows["history_length"] = np.arange(len(rows)).clip(max=frame_stack_size - 1)
            rows["action"][:-1] = episode.actions
            rows["reward"][:-1] = episode.rewards
            rows["ending"][-2] = _TRUNCATED
            rows["ending"][:-1][episode.terminated] = _TERMINATED
            rows["is_reset"][-1] = True
            frames.append(episode.frames)
            transitions.append(rows)
        self._frames = np.concatenate(frames)
        self._transitions = np.concatenate(transitions)
        self._indices = np.flatnonzero(~self._transitions["is_reset"])
        stack_shape = (frame_stack_size,) if frame_stack_size > 1 else ()
        self._observation_shape = (*stack_shape, *self._frames.shape[1:])
        self._num_envs = 1
        self._frame_stack_size = frame_stack_size
        self._n_step = n_step
        self._discount = discount

    def __len__(self) -> int:
        return len(self._indices)

    def sample_indices(self, batch_size: int, rng: np.random.Generator) -> Indices:
        return self._indices[rng.integers(len(self), size=batch_size)]
