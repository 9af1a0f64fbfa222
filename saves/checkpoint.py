"""An agent as one safetensors file: its tensors, and JSON metadata that describes them.

Users share these files, so everything in one is validated before use.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from saves import migrations
from saves.files import StorageError, write_atomically

FORMAT = 3
SUFFIX = ".safetensors"
MAX_FILE_BYTES = 64 * 2**20
MAX_HEADER_BYTES = 2**20
MAX_TEXT_LENGTH = 2000
_METADATA_KEY = "flappy-lab"
_TRAINING_PREFIX = "training/"

type Tensors = dict[str, NDArray[np.float32]]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Finite = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e30)]
Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT_LENGTH)]


class CheckpointMetrics(msgspec.Struct, frozen=True, kw_only=True):
    """One point of a learning curve. `name=` is the key in files and the column in CSV."""

    step_count: Count = msgspec.field(name="steps")
    seconds: NonNegative
    episode_count: Count = msgspec.field(name="games")  # of training
    epsilon: NonNegative
    loss: Finite  # a user's loss function can be negative
    # The rest comes from validation episodes, which are greedy.
    total_score: Count = msgspec.field(name="pipes")
    crash_count: Count = msgspec.field(name="crashes")
    predicted_value: Finite  # the mean of max_a Q(s, a)
    discounted_return: Finite = msgspec.field(name="real_return")  # from the same states
    # Only a checkpoint that passes validation takes the stress test.
    stress_crash_count: Count | None = msgspec.field(default=None, name="drill_crashes")
    stress_score: Count | None = msgspec.field(default=None, name="drill_pipes")
    # On both spacings. It is known only if a search was run, and ran to its end.
    crashing_state_count: Count | None = msgspec.field(default=None, name="crashing_states")
    # Pipes per training episode since the previous point, with exploration.
    training_score: NonNegative | None = None
    # A stop cut this validation short, so a resumed run repeats it.
    has_timed_out: bool = msgspec.field(default=False, name="timed_out")


class DatasetSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The recordings that an offline run learned from. The results are simulated, not claimed."""

    name: Text  # of the file or the directory, without its path
    digest: Text  # of the rules, the pipes and the actions
    episode_count: Count
    simulated_episode_count: Count  # those that no person played
    step_count: Count
    total_score: Count
    best_score: Count
    crash_count: Count


class Override(msgspec.Struct, frozen=True):
    """A training setting that the user changed. The values are text, as `--set` takes it."""

    key: Text
    value: str
    preset_value: str = ""  # empty in a file of format 1 or 2, which did not record it


class CheckpointMetadata(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    algorithm: Literal["dqn", "ddqn", "q-table", "imitation", "cql", "cloning"]
    observation: dict[str, Any]
    network: dict[str, Any]
    settings: dict[str, Any]  # the fields of the training configuration that are not listed here
    difficulty: Literal["easy", "moderate", "hard", "general", "custom"]
    custom_rules: dict[str, Any] | None = None  # `name` and `rules`, if `difficulty` is "custom"
    spacing: Literal["standard", "wide", "mixed"]
    preset: Text
    seed: Count
    step_count: Count = msgspec.field(name="steps")  # of this run, at these weights
    total_timesteps: Count = msgspec.field(name="planned_steps")
    inherited_step_count: Count = msgspec.field(default=0, name="inherited_steps")  # by `--from`
    dataset: DatasetSummary | None = None  # if this run learned from recordings alone
    # Besides the algorithm, the rules, the preset, the seed and the steps.
    overrides: Annotated[tuple[Override, ...], msgspec.Meta(max_length=200)] = ()
    # The user's own code that trained it: a name for each argument of `api.train` that gave some.
    plugins: Annotated[dict[Text, Text], msgspec.Meta(max_length=10)] = {}
    description: Text = msgspec.field(name="label")
    command: Annotated[str, msgspec.Meta(max_length=10_000)]  # with `plugins`, a shell comment
    curve: tuple[CheckpointMetrics, ...] = ()  # of the whole run, so it can pass `step_count`

    @property
    def cumulative_step_count(self) -> int:
        return self.inherited_step_count + self.step_count

    @property
    def has_q_values(self) -> bool:
        """If False, the outputs only rank the actions, and must not be presented as returns."""
        return self.algorithm not in ("imitation", "cloning")

    @property
    def is_offline(self) -> bool:
        return self.dataset is not None

    @property
    def metrics(self) -> CheckpointMetrics | None:
        """The point of the curve that belongs to these weights, if they were validated."""
        return next((point for point in self.curve if point.step_count == self.step_count), None)


@dataclass(frozen=True)
class Checkpoint:
    metadata: CheckpointMetadata
    weights: Tensors
    training_state: Tensors = field(default_factory=dict)  # needed only to resume

    def compute_fingerprint(self) -> str:
        """Return a hash of all that determines the agent's actions."""
        shapes = {name: array.shape for name, array in self.weights.items()}
        network = migrations.get_fingerprint_network(self.metadata.network)
        specs = [self.metadata.observation, network, shapes]
        digest = hashlib.sha256(msgspec.json.encode(specs, order="sorted"))
        for name in sorted(self.weights):
            digest.update(self.weights[name].tobytes())
        return digest.hexdigest()[:32]


def encode_checkpoint(checkpoint: Checkpoint) -> bytes:
    state = {_TRAINING_PREFIX + name: array for name, array in checkpoint.training_state.items()}
    tensors = checkpoint.weights | state
    contiguous = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    metadata = {_METADATA_KEY: msgspec.json.encode(checkpoint.metadata).decode()}
    return safetensors.numpy.save(contiguous, metadata)


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    write_atomically(path, encode_checkpoint(checkpoint))


def read_metadata(path: Path) -> CheckpointMetadata:
    """Faster than `read_checkpoint`, because it reads no tensor."""
    with _open_file(path) as file:
        return _decode_metadata(file)[0]


def read_checkpoint(path: Path) -> Checkpoint:
    with _open_file(path) as file:
        metadata, version = _decode_metadata(file)
        checkpoint = Checkpoint(metadata, {})
        for name in file.keys():  # noqa: SIM118 (it is not a dict)
            if file.get_slice(name).get_dtype() != "F32":
                raise ValueError(f"its tensor {name!r} is not float32")
            array = file.get_tensor(name)
            if not np.isfinite(array).all():
                raise ValueError(f"its tensor {name!r} has NaN or infinite values")
            if not name.startswith(_TRAINING_PREFIX):
                checkpoint.weights[name] = array
                continue
            name = name.removeprefix(_TRAINING_PREFIX)
            if version == 1:
                name = migrations.migrate_training_tensor_name(name)
            checkpoint.training_state[name] = array
        return checkpoint


class FormatHeader(msgspec.Struct):
    """Decoded before the other fields, which depend on it."""

    format: Annotated[int, msgspec.Meta(ge=1)]


def _decode_metadata(file: Any) -> tuple[CheckpointMetadata, int]:
    """Return the metadata in the current format, and the file's own format."""
    text = (file.metadata() or {}).get(_METADATA_KEY)
    if text is None:
        raise ValueError("it is another program's safetensors file")
    fields = msgspec.json.decode(text)
    version = msgspec.convert(fields, FormatHeader).format
    if version > FORMAT:
        raise ValueError(f"it has format {version}, so it needs a newer Flappy Lab")
    if version == 1:
        fields = migrations.migrate_agent_metadata(fields)
    if version <= 2:
        fields = migrations.add_agent_overrides(fields)
    return msgspec.convert(fields, CheckpointMetadata), version


@contextmanager
def _open_file(path: Path) -> Iterator[Any]:
    try:
        _check_size(path)
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except safetensors.SafetensorError as error:
        raise StorageError(f"Cannot use {path}: it is truncated or damaged ({error}).") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise StorageError(f"Cannot use {path}: its metadata is damaged ({error}).") from error
    except ValueError as error:
        raise StorageError(f"Cannot use {path}: {error}.") from error
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror or error}.") from error


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise ValueError("it is not a file")
    if size == 0:
        raise ValueError("it is empty")
    if size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    with path.open("rb") as file:
        if int.from_bytes(file.read(8), "little") > MAX_HEADER_BYTES:
            raise ValueError("it is not an agent file")
