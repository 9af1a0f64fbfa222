"""A study's directory: one file for each finished trial, and the report's files."""

import json
from collections.abc import Iterator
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
from saves.files import write_atomically
from saves.outputs import MANIFEST_NAME, WarningHandler, find_foreign_outputs, write_outputs
from saves.results import EvaluationSummary

TRIAL_FORMAT = 2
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


class StudyDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.trials_path = path / "runs"
        self._manifest_path = self.trials_path / MANIFEST_NAME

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
        elif not stored_paths and (
            foreign_paths := find_foreign_outputs(self.path, names, self._manifest_path)
        ):
            reason = f"has a {foreign_paths[0].name} that this study would replace"
        else:
            return
        raise FlappyLabError(f"{self.path} {reason}. Give --output another directory.")

    def write_outputs(self, outputs: dict[str, bytes], on_warning: WarningHandler) -> None:
        write_outputs(self.path, outputs, on_warning, self._manifest_path)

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
