"""A study's directory: one file for each finished trial, and the report's files."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from game.errors import FlappyLabError
from game.lab.study.config import TrialConfig
from game.lab.training.config import Algorithm, TrainingConfig
from game.world.rules import DIFFICULTIES, SPACINGS, Spacing
from saves.checkpoint import CheckpointMetrics, FormatHeader
from saves.files import write_atomically
from saves.outputs import MANIFEST_NAME, decode_text, find_foreign_outputs
from saves.results import EvaluationSummary

TRIAL_FORMAT = 2
FIGURE_TITLES = {
    "scores": "Mean score of the best checkpoints",
    "steps": "Training steps to the best checkpoint",
    "epsilon": "Exploration",
    "learning": "Pipes per crash in validation: median and range of seeds",
    "exploring": "Score while exploring: median and range of seeds",
    "values": "Predicted value against real return, at every checkpoint",
}
OUTPUT_NAMES = "report.md", "results.csv", "curves.csv", *(f"{name}.png" for name in FIGURE_TITLES)
_TRIAL_FILE_PATTERN = "[!.]*-*x*.json"
SWEEP_OUTPUT_NAMES = "sweep.csv", "sweep.png"

CheckpointKind = Literal["best", "last"]
CHECKPOINT_KINDS: tuple[CheckpointKind, ...] = "best", "last"


class TrialResult(msgspec.Struct, frozen=True, kw_only=True):
    format: int = TRIAL_FORMAT
    trial: TrialConfig = msgspec.field(name="run")
    config: TrainingConfig | None = None  # None in format 1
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
        self.manifest_path = self.trials_path / MANIFEST_NAME

    def get_trial_path(self, trial: TrialConfig) -> Path:
        sizes = f"{trial.total_timesteps}-{trial.episode_count}x{trial.max_score}"
        return self.trials_path / f"{trial.name}-{sizes}.json"

    def write_trial(self, result: TrialResult) -> None:
        write_atomically(self.get_trial_path(result.trial), msgspec.json.encode(result))

    def read_trials(self, trials: Iterable[TrialConfig]) -> list[TrialResult]:
        """Return the results of those of `trials` that have finished, in that order."""
        return list(map(self._read_trial, filter(Path.exists, map(self.get_trial_path, trials))))

    def read_all_trials(self) -> list[TrialResult]:
        """Return the finished trials of whichever study this is, with each factor ascending."""
        results = list(map(self._read_trial, self.trials_path.glob(_TRIAL_FILE_PATTERN)))
        if not results:
            raise FlappyLabError(f"{self.path} has no finished runs of a study.")
        return sorted(results, key=lambda result: _get_sort_key(result.trial))

    def check_ownership(self, trials: list[TrialConfig]) -> None:
        """Raise FlappyLabError unless the directory is unused, or holds part of this study."""
        stored_paths = set(self.trials_path.glob(_TRIAL_FILE_PATTERN))
        names = OUTPUT_NAMES + (SWEEP_OUTPUT_NAMES if trials and trials[0].varied else ())
        if stored_paths - set(map(self.get_trial_path, trials)):
            reason = "holds another study, for which --report writes the report"
        elif not stored_paths and (
            foreign_paths := find_foreign_outputs(self.path, names, self.manifest_path)
        ):
            reason = f"has a {foreign_paths[0].name} that this study would replace"
        else:
            return
        raise FlappyLabError(f"{self.path} {reason}. Give --output another directory.")

    def _read_trial(self, path: Path) -> TrialResult:
        """Format 1 differs only in having no `config`."""
        try:
            fields = json.loads(decode_text(path.read_bytes()))
            if msgspec.convert(fields, FormatHeader).format > TRIAL_FORMAT:
                raise FlappyLabError(f"{path} is from a newer Flappy Lab.")
            result = msgspec.convert(fields, TrialResult)
            if self.get_trial_path(result.trial) != path:
                raise ValueError("its `run` does not match its name")
        except (ValueError, RecursionError) as error:
            raise FlappyLabError(
                f"{path} is damaged ({error}). Remove it to repeat that run."
            ) from error
        return result


def _get_sort_key(trial: TrialConfig) -> tuple[Any, ...]:
    """Numbers within the varied values are compared as numbers."""
    values = [
        ([float(number) for number in re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", value)], value)
        for _, value in trial.varied
    ]
    return (
        *(trial.seed, not trial.has_target_network, trial.is_pretrained),
        *(get_args(Algorithm).index(trial.algorithm), trial.epsilon_schedule),
        *(DIFFICULTIES.index(trial.difficulty), values),
    )
