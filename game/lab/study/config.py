"""What a study runs: a grid of trials."""

import hashlib
import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ai.config import EpsilonSchedule
from game.errors import FlappyLabError
from game.lab.training.config import Algorithm, TrainingConfig
from game.lab.training.config.parse import parse_settings
from game.lab.training.config.presets import get_preset
from game.lab.training.config.resolve import apply_overrides, resolve_config
from game.world.rules import DIFFICULTIES, DIFFICULTY_RULES, CustomRules, Difficulty

MAX_TRIAL_COUNT = 2000
PRETRAINING_FRACTION = 2.95 / 13.14  # the steps of the thesis's DQN on Easy, and on General
# The overrides that are fields of `TrialConfig`.
_TRIAL_FIELDS = {
    "algorithm": "algorithm",
    "exploration": "epsilon_schedule",
    "difficulty": "difficulty",
    "steps": "total_timesteps",
}
# Where the grid has DQN with linear exploration, the thesis's variants of it join on these.
_THESIS_DQN_CONDITIONS = (
    ({"has_target_network": False}, DIFFICULTIES),
    ({"has_target_network": False, "is_pretrained": True}, ("general",)),
)

type Settings = tuple[tuple[str, str], ...]  # each override's name, and its value as text


class TrialConfig(msgspec.Struct, frozen=True):
    """One agent to train and evaluate. `name=` is the key in files and the column in CSV."""

    algorithm: Algorithm
    epsilon_schedule: EpsilonSchedule = msgspec.field(name="exploration")
    difficulty: Difficulty
    seed: int
    total_timesteps: int = msgspec.field(name="steps")
    episode_count: int = msgspec.field(name="games")
    max_score: int
    # The thesis's DQN had no target network, and on General it was fine-tuned from Easy.
    has_target_network: bool = msgspec.field(default=True, name="target_network")
    is_pretrained: bool = msgspec.field(default=False, name="from_easy")
    settings: Settings = ()  # that the whole study shares
    varied: Settings = ()

    @property
    def name(self) -> str:
        condition = replace(self, varied=()).condition.replace(", ", "-").replace(" ", "-")
        if self.settings or self.varied:
            condition += f"-{compute_hash([self.settings, self.varied])}"
        return f"{condition}-{self.difficulty}-{self.seed}"

    @property
    def condition(self) -> str:
        parts: list[str] = [self.algorithm, self.epsilon_schedule]
        if not self.has_target_network:
            parts.append("no target")
        if self.is_pretrained:
            parts.append("from easy")
        shown = "algorithm", "exploration", "difficulty"
        parts += [f"{name}={value}" for name, value in self.varied if name not in shown]
        return ", ".join(parts)

    @property
    def factors(self) -> dict[str, str]:
        """What can differ between the trials of a sweep, besides the seed."""
        axes = {"algorithm": self.algorithm, "exploration": self.epsilon_schedule}
        return {**axes, "difficulty": self.difficulty, **dict(self.varied)}

    @property
    def is_thesis_agent(self) -> bool:
        """Whether the algorithm, schedule, target network and pretraining match the thesis's."""
        if self.settings or self.varied:
            return False
        if self.algorithm == "dqn":
            is_general = self.difficulty == "general"
            return not self.has_target_network and self.is_pretrained == is_general
        return self.condition == "ddqn, sinusoidal"

    @property
    def pretraining_steps(self) -> int:
        """They count towards `total_timesteps`, in the thesis's proportion."""
        return math.floor(self.total_timesteps * PRETRAINING_FRACTION) if self.is_pretrained else 0

    def resolve_config(self) -> TrainingConfig:
        """As in the thesis, every difficulty has one preset, and trains on standard spacing."""
        overrides = {
            "preset": "fast",
            "algorithm": self.algorithm,
            "exploration": self.epsilon_schedule,
            "difficulty": self.difficulty,
            "seed": self.seed,
            "steps": self.total_timesteps - self.pretraining_steps,
            "spacing": "standard",
        }
        settings = dict(self.settings + self.varied)
        if not self.has_target_network:
            settings["target_network"] = "false"
        overrides |= parse_settings(settings)
        config = resolve_config(overrides)
        is_rules_sweep = any(name.startswith("rules.") for name, _ in self.varied)
        if not (is_rules_sweep and config.rules in DIFFICULTY_RULES.values()):
            return config
        # The sweep's other values get the preset for custom rules. Unless this one does too, a
        # ratio confounds the rules with the hyperparameters.
        network_kind: Any = overrides.get("network")
        preset = get_preset(config.algorithm, config.preset, network_kind, config.rules)
        custom_rules = config.custom_rules or CustomRules("custom", config.rules)
        base = replace(preset, difficulty="custom", custom_rules=custom_rules)
        return apply_overrides(base, overrides)


@dataclass(frozen=True)
class StudyConfig:
    algorithms: tuple[Algorithm, ...] = ("dqn", "ddqn")
    epsilon_schedules: tuple[EpsilonSchedule, ...] = ("linear", "sinusoidal")
    difficulties: tuple[Difficulty, ...] = DIFFICULTIES
    seed_count: int = 5
    total_timesteps: int = 150_000
    episode_count: int = 100
    max_score: int = 100
    settings: Settings = ()
    sweeps: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each override's name and values

    def list_trials(self) -> list[TrialConfig]:
        """Ordered by seed, so that an interrupted study has covered the grid evenly."""
        axes = self.algorithms, self.epsilon_schedules, self.difficulties
        sizes = self.total_timesteps, self.episode_count, self.max_score
        trials = [TrialConfig(*cell, 1, *sizes) for cell in dict.fromkeys(product(*axes))]
        trials += [
            replace(trial, **overrides)
            for trial in trials
            for overrides, difficulties in _THESIS_DQN_CONDITIONS
            if trial.condition == "dqn, linear" and trial.difficulty in difficulties
            if not (self.settings or self.sweeps)
        ]
        sweep_size = math.prod(len(values) for _, values in self.sweeps)
        trial_count = len(trials) * sweep_size * self.seed_count
        if trial_count > MAX_TRIAL_COUNT:
            raise FlappyLabError(
                f"A study has at most {MAX_TRIAL_COUNT:,} runs, not {trial_count:,}."
            )
        levels = [[(name, value) for value in values] for name, values in self.sweeps]
        trials = [self._vary_trial(trial, each) for trial in trials for each in product(*levels)]
        seeds = range(1, self.seed_count + 1)
        return [replace(trial, seed=seed) for seed in seeds for trial in trials]

    def _vary_trial(self, trial: TrialConfig, varied: Settings) -> TrialConfig:
        overrides = parse_settings(dict(varied))
        fields = {_TRIAL_FIELDS[name]: overrides[name] for name in overrides.keys() & _TRIAL_FIELDS}
        return replace(trial, settings=self.settings, varied=varied, **fields)

    def get_default_directory(self, data_directory: Path) -> Path:
        """These keys and their order are fixed, so that a study always finds its directory."""
        grid: dict[str, object] = {
            "algorithms": self.algorithms,
            "explorations": self.epsilon_schedules,
            "difficulties": self.difficulties,
            "seeds": self.seed_count,
            "steps": self.total_timesteps,
            "games": self.episode_count,
            "max_score": self.max_score,
        }
        if self.settings or self.sweeps:
            grid |= {"settings": self.settings, "sweeps": self.sweeps}
        return data_directory / "studies" / compute_hash(grid)


def compute_hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:8]
