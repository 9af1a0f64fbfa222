"""Observations of a simulation: a stack of greyscale frames, or features."""

from functools import lru_cache
from typing import Any, Protocol

import msgspec
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from game.world.elementwise import where
from game.world.mixed_simulation import MixedSimulation
from game.world.pipe_schedule import PipeSchedule, get_pipe_schedule
from game.world.rendering import Frames, get_frame_renderer
from game.world.rules import (
    BIRD_X,
    FIELD_HEIGHT,
    FIELD_WIDTH,
    GROUND_Y,
    PIPE_WIDTH,
    BoolArray,
    GameRules,
    IntArray,
)
from game.world.sight import View
from game.world.simulation import EnvIndices, Simulation

_CHUNK_PIXEL_COUNT = 2**17  # larger batches are split, so that the renderer works in the cache
# What an agent with a `RulesView` is told, and the value that each shows as 255.
RULE_INPUT_SCALES = {
    "gravity": 5,
    "flap_velocity": -20,
    "max_velocity": 25,
    "pipe_speed": 12,
    "flap_height": 200,
    "gap_amplitude": 60,
    "gust_probability": 0.1,
    "sticky_probability": 0.2,
}


class RulesView(View, frozen=True, tag="pixels_and_rules"):
    """A view whose frames end in further rows, which tell the agent the rules: `encode_rules`."""

    @property
    def shape(self) -> tuple[int, int, int]:
        rule_row_count = -(-len(RULE_INPUT_SCALES) // self.columns)
        return self.frame_stack_size, self.rows + rule_row_count, self.columns


class FeatureSpec(
    msgspec.Struct, frozen=True, tag_field="kind", tag="features", forbid_unknown_fields=True
):
    """The specification of the observation that `compute_features` returns."""

    @property
    def frame_stack_size(self) -> int:
        return 1

    @property
    def shape(self) -> tuple[int]:
        return (3,)


class ScaledFeatureSpec(
    msgspec.Struct, frozen=True, tag_field="kind", tag="scaled_features", forbid_unknown_fields=True
):
    """The specification of the observation that `compute_scaled_features` returns."""

    @property
    def frame_stack_size(self) -> int:
        return 1

    @property
    def shape(self) -> tuple[int]:
        return (8,)


type ObservationSpec = View | FeatureSpec | ScaledFeatureSpec

# By the `observation` argument of the environments, which is also each one's `kind`.
OBSERVATION_SPECS: dict[str, ObservationSpec] = {
    "pixels": View(),
    "features": FeatureSpec(),
    "scaled_features": ScaledFeatureSpec(),
}


class Observer(Protocol):
    """Computes a simulation's observations. Each returned array is new, and the caller's."""

    def observe(self, reset_mask: BoolArray | None = None) -> NDArray[Any]:
        """Call once after each `Simulation.step`, and any `Simulation.reset` of `reset_mask`."""

    def reset(self, mask: BoolArray, observations: NDArray[Any] | None = None) -> NDArray[Any]:
        """Call after `Simulation.reset`, or with their `observations` after `set_states`."""

    def select_envs(self, indices: EnvIndices) -> None:
        """Call after `Simulation.select_envs`, with the same `indices`."""


class FrameStackObserver:
    """The last frames, oldest first. An episode starts with copies of its first frame."""

    def __init__(self, simulation: Simulation, view: View) -> None:
        self._simulation = simulation
        self._renderer = get_frame_renderer(view, simulation.schedule)
        self._frame_shape = view.rows, view.columns
        self._chunk_size = _CHUNK_PIXEL_COUNT // (view.rows * view.columns)
        frame = self._render(...)
        self._frames = [frame.copy() for _ in range(view.frame_stack_size)]

    def observe(self, reset_mask: BoolArray | None = None) -> Frames:
        *self._frames, newest = *self._frames[1:], self._render(...)
        if reset_mask is not None:
            first_frames = newest[reset_mask]
            for frame in self._frames:
                frame[reset_mask] = first_frames
        self._frames.append(newest)
        return np.concatenate(self._frames, axis=-3)

    def reset(self, mask: BoolArray, observations: Frames | None = None) -> Frames:
        stacks = self._render(mask) if observations is None else observations
        for index, frame in enumerate(self._frames):
            frame[mask] = stacks if observations is None else stacks[:, index : index + 1]
        return np.concatenate(self._frames, axis=-3)

    def select_envs(self, indices: EnvIndices) -> None:
        self._frames = [frame[indices] for frame in self._frames]

    def _render(self, index: Any) -> Frames:
        simulation = self._simulation
        state = np.asarray(simulation.y)[index], simulation.phase[index], simulation.gaps[index]
        if state[0].size <= self._chunk_size:
            return self._renderer.render_frames(*state)[..., None, :, :]
        frames = np.empty((state[0].size, 1, *self._frame_shape), np.uint8)
        for start in range(0, len(frames), self._chunk_size):
            chunk = slice(start, start + self._chunk_size)
            frames[chunk, 0] = self._renderer.render_frames(*(values[chunk] for values in state))
        return frames


class FeatureObserver:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    def observe(self, reset_mask: object = None) -> NDArray[np.float32]:
        state = self._simulation
        return compute_features(state.schedule, state.y, state.velocity, state.phase, state.gaps)

    def reset(self, mask: BoolArray, observations: object = None) -> NDArray[np.float32]:
        return self.observe()

    def select_envs(self, indices: EnvIndices) -> None:
        """Features have no history."""


class ScaledFeatureObserver(FeatureObserver):
    def observe(self, reset_mask: object = None) -> NDArray[np.float32]:
        state = self._simulation
        return compute_scaled_features(
            state.rules, state.y, state.velocity, state.phase, state.gaps
        )


class RulesViewObserver:
    """A frame stack, with the rules of each environment below every frame."""

    def __init__(self, simulation: Simulation, view: RulesView) -> None:
        self._simulation = simulation
        self._view = view
        self._pixels = FrameStackObserver(simulation, view)
        if isinstance(simulation, MixedSimulation):
            self._rows = np.array([encode_rules(each, view) for each in simulation.table.all_rules])

    def observe(self, reset_mask: BoolArray | None = None) -> Frames:
        return self._append_rules(self._pixels.observe(reset_mask))

    def reset(self, mask: BoolArray, observations: Frames | None = None) -> Frames:
        stacks = None if observations is None else observations[..., : self._view.rows, :]
        return self._append_rules(self._pixels.reset(mask, stacks))

    def select_envs(self, indices: EnvIndices) -> None:
        self._pixels.select_envs(indices)

    def _append_rules(self, stacks: Frames) -> Frames:
        simulation = self._simulation
        if isinstance(simulation, MixedSimulation):
            return _append_rows(stacks, self._rows[simulation.rule_indices, None])
        return append_rule_rows(stacks, self._view, simulation.rules)


@lru_cache(maxsize=8)
def encode_rules(rules: GameRules, view: RulesView) -> Frames:
    """Return the last rows of a frame: a byte for each of RULE_INPUT_SCALES, and then zeros."""
    fractions = [getattr(rules, name) / scale for name, scale in RULE_INPUT_SCALES.items()]
    rows = np.zeros((view.shape[1] - view.rows, view.columns), np.uint8)
    rows.flat[: len(fractions)] = np.round(255 * np.minimum(fractions, 1))
    return rows


def append_rule_rows(frames: Frames, view: View, rules: GameRules) -> Frames:
    """Complete a renderer's `frames`. Only a `RulesView` adds anything."""
    return (
        _append_rows(frames, encode_rules(rules, view)) if isinstance(view, RulesView) else frames
    )


def _append_rows(frames: Frames, rows: Frames) -> Frames:
    rows = np.broadcast_to(rows, frames.shape[:-2] + rows.shape[-2:])
    return np.concatenate([frames, rows], axis=-2)


def compute_features(
    schedule: PipeSchedule, y: IntArray, velocity: IntArray, phase: IntArray, gaps: IntArray
) -> NDArray[np.float32]:
    """Return the distance to the next pipe, the distance to its gap's bottom, and `velocity`.

    Distances are measured from the top left corner of the bird's bounding box.
    """
    _, gap_bottom = schedule.get_nearest_gap(phase, gaps)
    features = schedule.nearest_x[phase] - BIRD_X, gap_bottom - y, velocity
    return np.array(features, np.float32).T


def compute_scaled_features(
    rules: GameRules, y: IntArray, velocity: IntArray, phase: IntArray, gaps: IntArray
) -> NDArray[np.float32]:
    """Return `y` and `velocity`, then three distances for each of the next two pipes.

    They are to its left edge, its gap's top and its gap's bottom, and all lie within -1 and 1.
    A pipe that has not entered the field reads as far away, and open from ceiling to ground.
    """
    schedule = get_pipe_schedule(rules)
    features = [y / FIELD_HEIGHT, velocity / max(map(abs, rules.velocity_range))]
    nearest_slots = schedule.nearest_slot[phase]
    for slots in (nearest_slots, nearest_slots + 1):
        x = schedule.pipe_x[phase, slots]
        top, bottom = gaps[np.arange(len(slots)), slots].T if slots.ndim else gaps[slots]
        is_visible = x < FIELD_WIDTH
        features += [
            where(is_visible, (x - BIRD_X) / FIELD_WIDTH, 1.0),
            (where(is_visible, top, 0) - y) / FIELD_HEIGHT,
            (where(is_visible, bottom, GROUND_Y) - y) / FIELD_HEIGHT,
        ]
    return np.array(features, np.float32).T


def create_observer(spec: ObservationSpec, simulation: Simulation) -> Observer:
    if isinstance(spec, RulesView):
        return RulesViewObserver(simulation, spec)
    if isinstance(spec, View):
        return FrameStackObserver(simulation, spec)
    if isinstance(spec, ScaledFeatureSpec):
        return ScaledFeatureObserver(simulation)
    return FeatureObserver(simulation)


def create_observation_space(spec: ObservationSpec, rules: GameRules) -> spaces.Box:
    if isinstance(spec, View):
        return spaces.Box(0, 255, spec.shape, np.uint8)
    if isinstance(spec, ScaledFeatureSpec):
        return spaces.Box(-1, 1, spec.shape, np.float32)
    min_velocity, max_velocity = rules.velocity_range
    low = np.array([-PIPE_WIDTH, -FIELD_HEIGHT, np.min(min_velocity)], np.float32)
    high = np.array([FIELD_WIDTH, FIELD_HEIGHT, np.max(max_velocity)], np.float32)
    return spaces.Box(low, high)
