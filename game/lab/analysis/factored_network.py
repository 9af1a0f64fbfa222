"""Evaluates a dense network on many states without rendering each state's observation.

If no column of a frame overlaps two pipes, the frame is exactly its background plus one term for
each pipe, and that term depends only on the pipe's gap and the bird's y. The first layer is linear,
so its output is a sum of such terms too. Far fewer pairs of gap and y occur than states.
"""

from typing import NamedTuple

import numpy as np

from ai.network import FloatArray, QNetworkSpec
from ai.numpy_network import NumpyQNetwork
from game.lab.agent import Agent, is_high_resolution
from game.lab.analysis.state_space import StateCodec
from game.world.observations import append_rule_rows
from game.world.pipe_schedule import SLOT_COUNT, UNSPAWNED_X, PipeSchedule
from game.world.rendering import get_frame_renderer
from game.world.rules import GROUND_Y, MAX_BIRD_Y, PIPE_WIDTH, GameRules, IntArray
from game.world.sight import View

_MAX_UNIT_COUNT = 1024  # in the first layer; it bounds the size of a table
_BLOCK_SIZE = 1024  # states whose activations fit in the cache
_Y_COUNT = MAX_BIRD_Y + 1
_EMPTY_GAP = 0, GROUND_Y  # a pipe with this gap has no pixel


class _Term(NamedTuple):
    """What one pipe in one frame adds to the first layer's output."""

    table: FloatArray  # one row for each pair of gap and y that occurs
    rows: IntArray  # each state's row


class FactoredNetwork:
    """Requires `can_factor_network(agent, schedule)`."""

    def __init__(self, agent: Agent, schedule: PipeSchedule) -> None:
        view, network = agent.observation_spec, agent.model
        assert isinstance(view, View) and isinstance(network, NumpyQNetwork)
        self._view, self._schedule = view, schedule
        self._renderer = get_frame_renderer(view, schedule)
        (kernel, self._bias), *other_layers = network.layers
        self._frame_kernels = np.split(kernel, view.frame_stack_size)[::-1]  # newest first
        other_weights = {}
        for index, (kernel, bias) in enumerate(other_layers):
            other_weights[f"{index}/kernel"] = kernel
            other_weights[f"{index}/bias"] = bias
        other_spec = QNetworkSpec(hidden_sizes=network.spec.hidden_sizes[1:])
        self._other_layers = NumpyQNetwork(other_spec, other_weights, channel_count=1)

    def compute_outputs(self, codec: StateCodec, birds: IntArray, pipes: IntArray) -> FloatArray:
        """Equals the network's outputs for `codec.observe(birds, pipes)`, up to rounding."""
        first_term, *other_terms = (
            self._create_term(codec, frame_index, pipe_index, gap_indices, y)
            for frame_index, y in enumerate(codec.compute_y_history(birds))
            for pipe_index, gap_indices in zip(codec.pipe_indices, pipes, strict=True)
        )
        first_table = first_term.table + self._bias
        zeros = np.zeros((_BLOCK_SIZE, len(self._bias)), np.float32)  # faster than a scalar 0
        outputs = []
        for start in range(0, birds.shape[1], _BLOCK_SIZE):
            block = slice(start, start + _BLOCK_SIZE)
            x = first_table.take(first_term.rows[block], axis=0)
            for table, rows in other_terms:
                x += table.take(rows[block], axis=0)
            np.maximum(x, zeros[: len(x)], out=x)
            outputs.append(self._other_layers.compute_outputs(x))
        return np.concatenate(outputs)

    def _create_term(
        self,
        codec: StateCodec,
        frame_index: int,
        pipe_index: int,
        gap_indices: IntArray,
        y: IntArray,
    ) -> _Term:
        """The term of a frame's first pipe includes the background."""
        pairs, rows = _find_unique(gap_indices * _Y_COUNT + y)
        pair_gap_indices, pair_y = np.divmod(pairs, _Y_COUNT)
        slot = pipe_index - codec.despawn_counts[frame_index]
        gaps = np.tile(_EMPTY_GAP, (len(pairs), SLOT_COUNT, 1))
        phase = codec.phases[frame_index]
        if 0 <= slot < SLOT_COUNT:
            in_each_slot = codec.gaps[:, None].repeat(SLOT_COUNT, axis=1)
            slid_gaps = self._schedule.slide_gaps(phase, in_each_slot, codec.rules.gap_amplitude)
            gaps[:, slot] = slid_gaps[pair_gap_indices, slot]
        pixels = self._render_pixels(pair_y, phase, gaps, codec.rules)
        if pipe_index != codec.pipe_indices.start:
            empty_gaps = np.tile(_EMPTY_GAP, (_Y_COUNT, SLOT_COUNT, 1))
            backgrounds = self._render_pixels(np.arange(_Y_COUNT), phase, empty_gaps, codec.rules)
            pixels -= backgrounds.take(pair_y, axis=0)
        return _Term(pixels @ self._frame_kernels[frame_index], rows)

    def _render_pixels(
        self, y: IntArray, phase: int, gaps: IntArray, rules: GameRules
    ) -> FloatArray:
        blocks = (slice(start, start + _BLOCK_SIZE) for start in range(0, len(y), _BLOCK_SIZE))
        render_frames = self._renderer.render_frames
        frames = np.concatenate([render_frames(y[i], np.array(phase), gaps[i]) for i in blocks])
        frames = append_rule_rows(frames, self._view, rules)
        return frames.reshape(len(y), -1).astype(np.float32)


def can_factor_network(agent: Agent, schedule: PipeSchedule) -> bool:
    view, spec = agent.observation_spec, agent.network_spec
    if not (isinstance(view, View) and isinstance(spec, QNetworkSpec)):
        return False
    if spec.convolutions or not spec.hidden_sizes:
        return False
    if is_high_resolution(view) or spec.hidden_sizes[0] > _MAX_UNIT_COUNT:
        return False
    column_width = (view.right - view.left) / view.columns
    is_spawned = schedule.pipe_x[:, 1:] != UNSPAWNED_X
    min_pipe_distance = int(np.diff(schedule.pipe_x)[is_spawned].min()) - PIPE_WIDTH
    return column_width < min_pipe_distance


def _find_unique(values: IntArray) -> tuple[IntArray, IntArray]:
    """`np.unique(values, return_inverse=True)` in linear time, for small non-negative values."""
    is_present = np.bincount(values) > 0
    ranks = is_present.cumsum() - 1
    return np.flatnonzero(is_present), ranks[values]
