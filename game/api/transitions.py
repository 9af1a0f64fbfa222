"""Recordings as the arrays that offline RL libraries take, under the names of D4RL."""

import io
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from game.api.arguments import PathArgument, RulesArgument, convert_path, convert_variant
from game.api.policies import convert_observation
from game.errors import FlappyLabError
from game.lab.training.dataset import compute_observations, load_dataset
from game.progress import print_error
from game.world.observations import ObservationSpec
from game.world.rewards import GAME_REWARDS, compute_rewards
from game.world.rules import Difficulty
from game.world.sight import View
from saves.files import write_atomically

MAX_OBSERVATION_BYTES = 2**29  # of `observations`; `next_observations` is as large

type Transitions = dict[str, NDArray[Any]]


def read_transitions(
    path: PathArgument,
    observation: str | ObservationSpec = "scaled_features",
    *,
    difficulty: Difficulty | None = None,
    rules: RulesArgument | None = None,
    output: PathArgument | None = None,
) -> Transitions:
    """Return one row for each tick of the games in a recording or a directory of them.

    `difficulty` or `rules` selects among games of mixed rules. `output` is a new `.npz` file.
    """
    spec = convert_observation(observation)
    output_path = None if output is None else convert_path("output", output)
    if output_path and output_path.suffix != ".npz":
        raise FlappyLabError(f"The output must end in .npz, which {output_path} does not.")
    if output_path and output_path.exists():
        raise FlappyLabError(f"{output_path} exists already.")
    is_selected = difficulty is not None or rules is not None
    rule_set = convert_variant("general", difficulty, None, rules).rule_set if is_selected else None
    max_step_count = MAX_OBSERVATION_BYTES // math.prod(spec.shape)
    dataset = load_dataset(convert_path("path", path), rule_set, print_error)
    step_count = sum(len(each.states) - 1 for each in dataset.trajectories)
    if isinstance(spec, View) and step_count > max_step_count:
        raise FlappyLabError(
            f"{dataset.name} has {step_count:,} steps, and the limit for observations of shape "
            f"{spec.shape} is {max_step_count:,}. Use features, a smaller view or fewer games."
        )
    episodes = []
    for trajectory in dataset.trajectories:
        states = trajectory.states[1:]
        observations = compute_observations(trajectory, spec)
        rewards, terminals = compute_rewards(GAME_REWARDS, states["scored"], states["clearance"])
        actions = np.frombuffer(trajectory.recording.actions, np.uint8)[: len(states)]
        episodes.append(
            {
                "observations": observations[:-1],
                "actions": actions.astype(np.int64),
                "rewards": rewards.astype(np.float32),
                "next_observations": observations[1:],
                "terminals": terminals,
                "timeouts": (np.arange(len(states)) == len(states) - 1) & ~terminals,
            }
        )
    arrays: dict[str, Any] = {
        key: np.concatenate([each[key] for each in episodes]) for key in episodes[0]
    }
    if output_path:
        file = io.BytesIO()
        np.savez_compressed(file, **arrays)
        write_atomically(output_path, file.getvalue())
    return arrays
