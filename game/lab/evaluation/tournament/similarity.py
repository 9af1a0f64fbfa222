"""Measures how alike two policies are: in their actions, and for networks in their weights."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ai.network import QNetworkSpec
from game.lab.agent import Agent, BasePolicy, create_agent
from game.world.observations import FeatureSpec, ObservationSpec, create_observer
from game.world.rules import GameRules
from game.world.seeds import VALIDATION_SEED_START
from game.world.simulation import Simulation
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import SUFFIX, read_checkpoint

# Each lies between the values of copies and of independent runs: see `benchmarks.marking`.
MIN_KAPPA, MIN_WEIGHT_SIMILARITY = 0.9, 0.975
_PROBE_ENV_COUNT, _PROBE_TICK_COUNT, _PROBE_INTERVAL_TICKS = 64, 300, 4
_BATCH_SIZE = 256
_MAX_WEIGHT_COUNT = 20_000  # a larger network is compared on a regular sample


class Similarity(NamedTuple):
    agreement: float  # the fraction of the probe states with equal actions
    kappa: float  # Cohen's: the agreement beyond chance. It is 0 for a constant policy
    weight_similarity: float | None  # the cosine, for networks of one shape

    @property
    def has_similar_actions(self) -> bool:
        return self.kappa >= MIN_KAPPA

    @property
    def is_match(self) -> bool:
        return self.has_similar_actions or (self.weight_similarity or 0) >= MIN_WEIGHT_SIMILARITY


@dataclass(frozen=True)
class Match:
    """The fields are the JSON keys."""

    name: str
    agreement: float
    weight_similarity: float | None

    def describe(self) -> str:
        text = f"acts as {self.name} does in {self.agreement:.1%} of test states"
        if (self.weight_similarity or 0) >= MIN_WEIGHT_SIMILARITY:
            text += f", with weights {self.weight_similarity:.2%} alike"
        return text


class Signature:
    """A policy's actions in fixed states of General, and the direction of its weights."""

    def __init__(self, policy: BasePolicy) -> None:
        observations = _get_probe_observations(policy.observation_spec)
        batches = np.array_split(observations, len(observations) // _BATCH_SIZE)
        with threadpool_limits(1):  # on small matrices, more threads only contend
            actions = np.concatenate([policy.select_actions(batch) for batch in batches])
        self._state_count, self._flap_rate = len(actions), float(actions.mean())
        self._action_bits = int.from_bytes(np.packbits(actions.astype(bool)).tobytes())
        self._shapes: Hashable = None
        # Not for tables: independent runs converge to the same values.
        if isinstance(policy, Agent) and isinstance(policy.network_spec, QNetworkSpec):
            arrays = [array for _, array in sorted(policy.weights.items())]
            self._shapes = tuple(array.shape for array in arrays)
            weights = np.concatenate([array.ravel() for array in arrays], dtype=np.float64)
            weights = weights[:: 1 + len(weights) // _MAX_WEIGHT_COUNT]
            self._direction = (weights / (np.sqrt(np.square(weights).sum()) or 1)).astype(
                np.float32
            )

    def compare(self, other: Signature) -> Similarity:
        disagreement = (self._action_bits ^ other._action_bits).bit_count() / self._state_count
        chance = self._flap_rate + other._flap_rate - 2 * self._flap_rate * other._flap_rate
        cosine = None
        if self._shapes and self._shapes == other._shapes:
            cosine = round(float((self._direction * other._direction).sum()), 4)
        kappa = 1 - disagreement / chance if chance else 0.0
        return Similarity(round(1 - disagreement, 4), kappa, cosine)

    def find_matches(self, others: dict[str, Signature]) -> list[Match]:
        """Return those of `others` that are alike, the closest first."""
        matches = [
            Match(name, similarity.agreement, similarity.weight_similarity)
            for name, other in others.items()
            if (similarity := self.compare(other)).is_match
        ]
        return sorted(matches, key=lambda match: -match.agreement)


def format_pretrained_name(stem: str) -> str:
    return f"the shipped {stem}"


@cache
def load_pretrained_signatures() -> dict[str, Signature]:
    return {
        format_pretrained_name(path.stem): Signature(create_agent(read_checkpoint(path), path))
        for path in sorted(PRETRAINED_DIRECTORY.glob(f"*{SUFFIX}"))
    }


@lru_cache(maxsize=4)
def _get_probe_observations(spec: ObservationSpec) -> NDArray[Any]:
    """Every `spec` gets the same states: those of a threshold policy whose threshold varies.

    Most of them allow either action, so that skill alone does not make two policies agree.
    """
    simulation = Simulation(VALIDATION_SEED_START + np.arange(_PROBE_ENV_COUNT), GameRules())
    observer, features = (create_observer(each, simulation) for each in (spec, FeatureSpec()))
    rng = np.random.default_rng(0)
    is_alive = np.ones(_PROBE_ENV_COUNT, np.bool_)
    batches = []
    for tick in range(_PROBE_TICK_COUNT):
        if tick % 10 == 0:
            thresholds = rng.uniform(30, 75, _PROBE_ENV_COUNT)
        _, height, velocity = features.observe().T
        simulation.step(height - velocity < thresholds)
        is_alive &= ~simulation.crashed
        observations = observer.observe()
        if (tick + 1) % _PROBE_INTERVAL_TICKS == 0:
            batches.append(observations[is_alive])
    return np.concatenate(batches)
