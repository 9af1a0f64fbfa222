"""Checks that a policy is a function of its observation, as verification assumes."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ai.policy import Actions
from game.lab.agent import BasePolicy
from game.lab.policies.policy_file import PolicyError

MAX_CACHE_SIZE = 2_000_000  # observations, which take about 300 MB
_PROBE_COUNT = 64  # earlier observations that are asked again with each batch
_PROBE_POOL_SIZE = 1024
_DIGEST_BYTES = 32


class DeterministicPolicy(BasePolicy):
    """Caches the actions of `policy`, and raises PolicyError if it contradicts itself.

    Many states share one observation, so the cache spares most calls. Each new observation is
    asked twice, in two orders, along with a sample of earlier ones.
    """

    def __init__(self, policy: BasePolicy) -> None:
        self.name = policy.name
        self.observation_spec = policy.observation_spec
        self._policy = policy
        self._actions: dict[bytes, int] = {}  # by the key of the observation
        self._probe_pool: list[NDArray[Any]] = []
        self._rng = np.random.default_rng(0)

    def select_actions(self, observations: NDArray[Any]) -> Actions:
        if len(self._actions) > MAX_CACHE_SIZE:
            self._actions = {key: self._actions[key] for key in _get_keys(self._probe_pool)}
        keys = _get_keys(observations)
        new_indices = {key: index for index, key in enumerate(keys) if key not in self._actions}
        if new_indices:
            new_observations = observations[list(new_indices.values())]
            actions = self._policy.select_actions(new_observations).tolist()
            self._actions.update(zip(new_indices, actions, strict=True))
            self._add_probe(self._rng.choice(new_observations))
            probe_indices = self._rng.integers(len(self._probe_pool), size=_PROBE_COUNT)
            probes = [self._probe_pool[index] for index in probe_indices]
            self._check_actions(self._rng.permutation(np.concatenate([new_observations, probes])))
        return np.array([self._actions[key] for key in keys], np.intp)

    def _add_probe(self, observation: NDArray[Any]) -> None:
        """The first half of the pool is permanent, to detect a policy that changes over time."""
        if len(self._probe_pool) == _PROBE_POOL_SIZE:
            del self._probe_pool[_PROBE_POOL_SIZE // 2]
        self._probe_pool.append(observation.copy())

    def _check_actions(self, observations: NDArray[Any]) -> None:
        expected = [self._actions[key] for key in _get_keys(observations)]
        mismatches = observations[self._policy.select_actions(observations) != expected]
        if len(mismatches):
            values = f", {mismatches[0].tolist()}" if mismatches.ndim == 2 else ""
            raise PolicyError(
                f"Cannot verify {self._policy.reference or self.name}: it gave two answers for one "
                f"observation{values}. Verification needs a deterministic policy, with no "
                "randomness and no state between calls."
            )


def _get_keys(observations: NDArray[Any] | list[NDArray[Any]]) -> list[bytes]:
    """Return the bytes of each observation, or their digest if that is shorter."""
    rows = np.ascontiguousarray(observations).reshape(len(observations), -1)
    keys: list[bytes] = rows.view((np.void, rows[0].nbytes)).ravel().tolist()
    if rows[0].nbytes <= _DIGEST_BYTES:
        return keys
    return [hashlib.sha256(key).digest() for key in keys]
