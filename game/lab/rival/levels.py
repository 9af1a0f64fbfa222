"""The Rival: an opponent that starts from random weights, and trains on after each defeat.

Its levels are checkpoints of one seeded Double DQN run, which `training` advances. Level 0 is the
random weights, and trains to level 1 without a defeat.
"""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from game.lab.agent import Agent, create_agent
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.training.config import TrainingConfig, get_stored_config
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.world.rules import CustomRules, GameVariant
from game.world.seeds import MAX_USER_SEED
from saves.agent_store import AgentStore
from saves.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from saves.files import StorageError
from saves.outputs import WarningHandler
from saves.rivals import MAX_LEVEL, RivalLevel, RivalState, RivalStore
from saves.scores import PlayerScores

TOTAL_TIMESTEPS = 896_000  # not the preset's value: stored Rivals have this one in their schedules
# A level this good crashes too seldom for a short test to show that another beats it.
FINAL_PIPES_PER_CRASH = 500
# With the preset's rates, one update can pass several levels.
_OVERRIDES = {
    "preset": "fast",
    "learner.total_timesteps": TOTAL_TIMESTEPS,
    "learning_rate": 1e-3,
    "learner.ema_rate": 0.005,
    # The command of a kept Rival ends at its level. It must keep the schedules' span, and validate
    # only at its end, so that the last weights are the best.
    "learner.schedule_steps": TOTAL_TIMESTEPS,
    "validation.min_interval": TOTAL_TIMESTEPS,
}
# The levels were measured with these on the four difficulties, so they do not follow the preset.
_DIFFICULTY_OVERRIDES = {
    "network.dueling": True,
    "advantage": 0.8,
    "epsilon": 0.3,
    "learner.max_action_gap": 1.0,
    "learner.weight_decay": 0.1,
    "learner.per_env_epsilon_ratio": 14,
    "learner.init_variance_scale": 0.83,
    "rewards.proximity_penalty": 0.015,
    "rewards.proximity_range": 24,
}


def get_pipes_per_crash(level: RivalLevel) -> float:
    return compute_pipes_per_crash(level.total_score, level.crash_count)


def get_record_key(level: int) -> str:
    """The opponent's key in `scores.json`. The record therefore outlasts a Rival."""
    return f"rival:{level}"


def find_highest_level_beaten(scores: PlayerScores, variant: GameVariant) -> int:
    levels = range(1, MAX_LEVEL + 1)
    beaten = (n for n in levels if scores.get_record(variant.key, get_record_key(n)).wins)
    return max(beaten, default=0)


class Rival:
    """Call `load_or_create` or `reload_state` first. Other processes can change the files."""

    def __init__(
        self,
        data_directory: Path,
        variant: GameVariant,
        on_warning: WarningHandler = lambda _: None,
    ) -> None:
        self.variant = variant
        self.store = RivalStore(data_directory, variant.key, on_warning)
        self.state = RivalState()

    @property
    def levels(self) -> list[RivalLevel]:
        """Those that it has reached, from the first."""
        return sorted(self.state.levels.values(), key=lambda each: each.level)

    @property
    def level(self) -> RivalLevel:
        return self.levels[-1]

    @property
    def can_improve(self) -> bool:
        level = self.level
        is_final = level.level == MAX_LEVEL or get_pipes_per_crash(level) >= FINAL_PIPES_PER_CRASH
        return not is_final and self.state.trained_step_count < TOTAL_TIMESTEPS

    def load_or_create(self, seed: int) -> None:
        self.state = self.store.state_file.read()
        if not self.state.levels:
            self.start_over(seed)

    def reload_state(self) -> None:
        state = self.store.state_file.read()
        if not state.levels:
            raise StorageError(f"{self.store.state_file.path} was deleted or damaged.")
        self.state = state

    def start_over(self, seed: int) -> None:
        """Replace the Rival by level 0, the random weights of `seed`, with its training due."""
        seed %= MAX_USER_SEED + 1
        checkpoint = create_initial_checkpoint("rival", self._create_config(seed))
        level = RivalLevel(level=0, step_count=0, total_score=0, crash_count=0)
        initial_state = RivalState(seed=seed, levels={"0": level}, is_training_due=True)
        with self.store.state_file.edit() as state:
            write_checkpoint(self.store.get_checkpoint_path(seed, level), checkpoint)
            for name, value in msgspec.structs.asdict(initial_state).items():
                setattr(state, name, value)
        self.state = state
        self.store.delete_other_checkpoints(seed)

    def load_agent(self) -> Agent:
        path = self.store.get_checkpoint_path(self.state.seed, self.level)
        return create_agent(read_checkpoint(path), path, "Rival")

    def load_config(self) -> TrainingConfig:
        """It is stored with the weights, so a Rival does not change when a preset does."""
        try:
            return get_stored_config(self.load_agent().metadata)
        except ValueError as error:
            raise StorageError(
                f"Cannot use the Rival in {self.store.directory}: {error}."
            ) from error

    def request_training(self) -> None:
        """Call when the player has beaten `level`."""
        if not self.can_improve:
            return
        with self.store.state_file.edit() as state:
            if self._is_current(state):
                state.is_training_due = True
        self.reload_state()

    def finish_training(
        self, trained_step_count: int, result: tuple[RivalLevel, Checkpoint] | None
    ) -> None:
        """`result` is the next level, or None if the training gained nothing."""
        with self.store.state_file.edit() as state:
            if self._is_current(state):  # another window may have trained it, or started over
                if result:
                    level, checkpoint = result
                    write_checkpoint(self.store.get_checkpoint_path(state.seed, level), checkpoint)
                    state.levels[str(level.level)] = level
                state.trained_step_count = trained_step_count
                state.is_training_due, state.has_stalled = False, result is None
        self.reload_state()

    def keep_as_agent(self, store: AgentStore, name: str) -> str:
        """Copy the current level to `store`, with a command that trains the same weights."""
        name = store.validate_new_name(name)
        level, config = self.level, self.load_config()
        # The first steps precede any update, so one step leaves the random weights as they are.
        learner = replace(config.learner, total_timesteps=max(level.step_count, 1))
        metadata = create_initial_checkpoint(name, replace(config, learner=learner)).metadata
        metadata = replace(
            metadata,
            step_count=level.step_count,
            description=f"The Rival at level {level.level}: {metadata.description}",
        )
        return store.add_agent(name, Checkpoint(metadata, self.load_agent().weights))

    def _is_current(self, state: RivalState) -> bool:
        return (state.seed, state.levels) == (self.state.seed, self.state.levels)

    def _create_config(self, seed: int) -> TrainingConfig:
        rule_set = self.variant.rule_set
        overrides = _OVERRIDES | {"seed": seed, "spacing": self.variant.spacing}
        if isinstance(rule_set, CustomRules):
            return resolve_config(overrides, custom_rules=rule_set)
        return resolve_config(overrides | _DIFFICULTY_OVERRIDES | {"difficulty": rule_set})
