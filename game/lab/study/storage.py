"""A study's directory: one file for each finished trial, and the report's files."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from game.errors import FlappyLabError
from game.lab.study.config import StudyConfig, TrialConfig
from game.lab.training.config import TrainingConfig
from game.world.rules import SPACINGS, Spacing
from saves import migrations
from saves.checkpoint import CheckpointMetrics, FormatHeader
from saves.files import find_backup_path, move_path, write_atomically
from saves.json_store import WarningHandler
from saves.results import EvaluationSummary

TRIAL_FORMAT, MANIFEST_FORMAT = 2, 1
FIGURE_NAMES = "scores", "steps", "epsilon", "learning", "exploring", "values"
OUTPUT_NAMES = "report.md", "results.csv", "curves.csv", *(f"{name}.png" for name in FIGURE_NAMES)
SWEEP_OUTPUT_NAMES = "sweep.csv", "sweep.png"

CheckpointKind = Literal["best", "last"]
CHECKPOINT_KINDS: tuple[CheckpointKind, ...] = "best", "last"


class TrialResult(msgspec.Struct, frozen=True, kw_only=True):
    format: int = TRIAL_FORMAT
    trial: TrialConfig = msgspec.field(name="run")
    config: TrainingConfig | None = None  # None if an earlier release's is unknown
    config_hash: str = msgspec.field(default="", name="recipe_digest")
    curve: Annotated[tuple[CheckpointMetrics, ...], msgspec.Meta(min_length=1)]
    best_step_count: int = msgspec.field(name="best_steps")
    evaluations: dict[CheckpointKind, dict[Spacing, EvaluationSummary]] = msgspec.field(
        name="tests"
    )

    @property
    def spacings(self) -> tuple[Spacing, ...]:
        """Under rules with a `pipe_distance`, the wide evaluation repeats the standard one."""
        return self.config.rules.spacings if self.config else SPACINGS

    def __post_init__(self) -> None:
        for kind in CHECKPOINT_KINDS:
            for spacing in SPACINGS:
                summary = self.evaluations.get(kind, {}).get(spacing)
                if summary is None or summary.episode_count == 0:
                    raise ValueError(f"`tests.{kind}.{spacing}` is missing or empty")


class _Manifest(msgspec.Struct):
    """The SHA-256 of each output that a study has written, which it may therefore replace."""

    format: int = MANIFEST_FORMAT
    hashes: dict[str, list[str]] = msgspec.field(default_factory=dict)


class StudyDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.trials_path = path / "runs"
        self._manifest_path = self.trials_path / ".outputs"

    def get_trial_path(self, trial: TrialConfig) -> Path:
        sizes = f"{trial.total_timesteps}-{trial.episode_count}x{trial.max_score}"
        return self.trials_path / f"{trial.name}-{sizes}.json"

    def write_trial(self, result: TrialResult) -> None:
        write_atomically(self.get_trial_path(result.trial), msgspec.json.encode(result))

    def read_trial(self, trial: TrialConfig) -> TrialResult | None:
        if not self.get_trial_path(trial).exists():
            return None
        fields = self._read_fields(trial)
        with self._report_damage(trial):
            version = msgspec.convert(fields, FormatHeader).format
            if version > TRIAL_FORMAT:
                raise FlappyLabError(f"{self.get_trial_path(trial)} is from a newer Flappy Lab.")
            if version == 1:
                fields = migrations.migrate_study_run(fields)
            result = msgspec.convert(fields, TrialResult)
            if result.trial != trial:
                raise ValueError("its `run` does not match its name")
        return result

    def has_format_1_trials(self, trials: list[TrialConfig]) -> bool:
        return any(self._read_fields(trial).get("format") == 1 for trial in trials)

    def check_ownership(self, trials: list[TrialConfig]) -> None:
        """Raise FlappyLabError unless the directory is unused, or holds part of this study."""
        stored_paths = set(self.trials_path.glob("*-*x*.json"))
        names = OUTPUT_NAMES + (SWEEP_OUTPUT_NAMES if trials and trials[0].varied else ())
        if stored_paths - set(map(self.get_trial_path, trials)):
            reason = "holds another study"
        elif not stored_paths and (foreign_paths := self._find_foreign_outputs(names)):
            reason = f"has a {foreign_paths[0].name} that this study would replace"
        else:
            return
        raise FlappyLabError(f"{self.path} {reason}. Give --output another directory.")

    def write_outputs(self, outputs: dict[str, bytes], on_warning: WarningHandler) -> None:
        """An existing output that was edited, or not written by a study, is renamed first."""
        for path in self._find_foreign_outputs(outputs):
            if path.read_bytes() != outputs[path.name]:
                backup_path = find_backup_path(path, "old")
                move_path(path, backup_path)
                on_warning(f"The existing {path.name} is kept as {backup_path.name}.")
        manifest = self._read_manifest()
        for name, data in outputs.items():
            # The previous hash stays valid, in case this process dies before it writes the file.
            previous_hashes = manifest.hashes.get(name, [])[-1:]
            manifest.hashes[name] = [*previous_hashes, hashlib.sha256(data).hexdigest()]
        write_atomically(self._manifest_path, msgspec.json.encode(manifest))
        for name, data in outputs.items():
            write_atomically(self.path / name, data)

    def _read_fields(self, trial: TrialConfig) -> dict[str, Any]:
        path = self.get_trial_path(trial)
        with self._report_damage(trial):
            # Given bytes, `json` accepts UTF-8 and UTF-16, with or without a byte order mark.
            return msgspec.convert(json.loads(path.read_bytes()), dict) if path.exists() else {}

    @contextmanager
    def _report_damage(self, trial: TrialConfig) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            raise FlappyLabError(
                f"{self.get_trial_path(trial)} is damaged ({error}). Remove it to repeat that run."
            ) from error

    def _find_foreign_outputs(self, names: Iterable[str]) -> list[Path]:
        hashes = self._read_manifest().hashes
        existing_paths = filter(Path.exists, (self.path / name for name in names))
        return [
            path
            for path in existing_paths
            if hashlib.sha256(path.read_bytes()).hexdigest() not in hashes.get(path.name, [])
        ]

    def _read_manifest(self) -> _Manifest:
        """Without a readable manifest, every output counts as foreign, which loses nothing."""
        try:
            return msgspec.json.decode(self._manifest_path.read_bytes(), type=_Manifest)
        except FileNotFoundError, msgspec.DecodeError:
            return _Manifest()


def locate_study(
    options: dict[str, Any], output_directory: Path | None, data_directory: Path
) -> tuple[StudyConfig, StudyDirectory]:
    """`options` are the given fields of `StudyConfig`. A format 1 study keeps its own defaults."""

    def get_directory(config: StudyConfig) -> StudyDirectory:
        path = output_directory or config.get_default_directory(data_directory)
        return StudyDirectory(path.absolute())

    config = StudyConfig(**options)
    directory = get_directory(config)
    if config.settings or config.sweeps:  # format 1 had neither
        return config, directory
    earlier_config = StudyConfig(**migrations.FORMAT_1_STUDY_DEFAULTS | options)
    earlier_directory = get_directory(earlier_config)
    is_unfinished = not (earlier_directory.path / "report.md").exists()
    is_requested = is_unfinished or earlier_directory.path == directory.path
    if is_requested and earlier_directory.has_format_1_trials(earlier_config.list_trials()):
        return earlier_config, earlier_directory
    return config, directory
