"""The stored game of one variant. Its levels are checkpoints of one Double DQN run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.lab.agent import Agent, create_agent
from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.lab.analysis.reachability import ReachabilitySearch
from game.lab.stump.traps import TrapEpisode
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.shell import format_command
from game.world.rules import DIFFICULTY_RULES, CustomRules, GameVariant
from game.world.seeds import MAX_USER_SEED
from saves.agent_store import AgentStore
from saves.checkpoint import SUFFIX, Checkpoint, read_checkpoint, write_checkpoint
from saves.files import StorageError
from saves.outputs import WarningHandler
from saves.stump import (
    MAX_STAR_COUNT,
    GapTops,
    StumpGameState,
    StumpLevel,
    StumpProgress,
    StumpRecord,
    get_checkpoint_path,
    open_stump_progress,
)

DEFAULT_VARIANT = GameVariant("hard")
MAX_GAP_COUNT = 8  # a search's time grows with the square of the count, or its cube
MAX_TRAPS_PER_LEVEL = 10
_NEAR_PAR_PIPE_COUNT = 2
# At the preset's initial rate, a few updates take the agent past all that a person can find.
_OVERRIDES = {
    "preset": "careful",
    "learning_rate": 2e-3,
    "learner.final_learning_rate_fraction": 0.3,  # the preset's final rate
    "learner.ema_rate": 0.01,
}


def restrict_variant(variant: GameVariant) -> GameVariant:
    """Keep the narrowest gaps, at up to MAX_GAP_COUNT heights. General becomes Hard."""
    rules = variant.rules
    tops = sorted(set(rules.gap_tops))
    indices = np.linspace(0, len(tops) - 1, min(len(tops), MAX_GAP_COUNT)).round().astype(int)
    kept_tops = tuple(tops[index] for index in indices)
    restricted = replace(rules, gap_sizes=(min(rules.gap_sizes),), gap_tops=kept_tops)
    if restricted == rules:
        return variant
    if restricted == DIFFICULTY_RULES["hard"]:
        return variant._replace(rule_set="hard")
    return variant._replace(rule_set=CustomRules(f"{variant.name} (narrow)", restricted))


def count_stars(level: StumpLevel, pipe_count: int) -> int:
    """Return the stars for a trap of `pipe_count` pipes, with the hints taken so far."""
    par = len(level.answer)
    if level.hint_count >= par:
        return 0
    penalty = (pipe_count > par) + (pipe_count > par + _NEAR_PAR_PIPE_COUNT)
    return max(MAX_STAR_COUNT - penalty - (level.hint_count > 0), 1)


def describe_result(game: StumpGame) -> str:
    """Return one line of text to share."""
    star_counts, name = game.star_counts, game.variant.name
    outcome = "until it was proven perfect" if game.is_perfect else "so far"
    return (
        f"Flappy Lab, Stump it on {name[:1].upper()}{name[1:]}: I crashed {len(star_counts)} "
        f"level{'s' * (len(star_counts) != 1)} of the AI {outcome}, "
        f"for {sum(star_counts)} of {MAX_STAR_COUNT * len(star_counts)} stars."
    )


class StumpGame:
    """Call `load_or_create` first. Every change is saved at once, and other processes share it."""

    state: StumpGameState
    checkpoint: Checkpoint  # of the current level
    agent: Agent

    def __init__(
        self,
        data_directory: Path,
        variant: GameVariant,
        on_warning: WarningHandler = lambda _: None,
    ) -> None:
        self.data_directory = data_directory
        self.variant = restrict_variant(variant)
        self._file = open_stump_progress(data_directory, on_warning)
        self._checkpoint_path: Path | None = None

    @property
    def level(self) -> StumpLevel:
        return self.state.level

    @property
    def level_number(self) -> int:
        return self.state.level_number

    @property
    def is_perfect(self) -> bool:
        return not self.level.answer

    @property
    def traps(self) -> list[GapTops]:
        """Of all levels, oldest first."""
        return [*self.state.earlier_traps, *self.level.traps]

    @property
    def star_counts(self) -> list[int]:
        """Of each level that the player has solved."""
        current = [self.level.star_count] if self.level.traps else []
        return [*self.state.earlier_star_counts, *current]

    def load_or_create(self, seed: int) -> None:
        if self.variant.key in self._file.read().games:
            self.reload_state()
        else:
            self.start_over(seed)

    def reload_state(self) -> None:
        self._set_state(self._get_state(self._file.read()))

    def start_over(self, seed: int) -> None:
        """Replace the game by level 1: the random weights of `seed`."""
        variant, seed = self.variant, seed % (MAX_USER_SEED + 1)
        # This makes every sequence that the player can place passable, and a proof attainable.
        if not is_perfect_play_possible(variant.rules, variant.spacing):
            raise FlappyLabError(
                f"Some pipes of {variant.name} are impossible for anyone, so a trap would not "
                "be fair. Choose another course."
            )
        overrides = _OVERRIDES | {"seed": seed, "spacing": variant.spacing}
        if isinstance(variant.rule_set, CustomRules):
            config = resolve_config(overrides, custom_rules=variant.rule_set)
        else:
            config = resolve_config(overrides | {"difficulty": variant.rule_set})
        checkpoint = create_initial_checkpoint("stump", config)
        statuses = ReachabilitySearch(Agent(checkpoint), variant).run()
        pipes = next((each.result.pipe_sequence for each in statuses if each.crash_tick), ())
        level = StumpLevel(answer=tuple(top for top, _ in pipes))
        state = StumpGameState(seed=seed, level=level, earlier_star_counts=[])
        with self._file.edit() as progress:
            self._write_checkpoint(state, checkpoint)
            progress.games[variant.key] = state
        self._set_state(state)
        self._delete_other_checkpoints()

    def create_episode(self) -> TrapEpisode:
        return TrapEpisode(self.agent, self.variant)

    def reveal_answer(self, pipe_count: int) -> GapTops:
        """Return the first `pipe_count` pipes of the answer, and count them as hints."""
        revealed = self.level.answer[:pipe_count]
        with self._edit_current_level() as (state, _):
            state.level.hint_count = max(state.level.hint_count, len(revealed))
        return revealed

    def add_trap(self, tops: GapTops) -> None:
        """`tops` are those of a crashed `create_episode`."""
        with self._edit_current_level() as (state, record):
            level = state.level
            star_count = count_stars(level, len(tops))
            if state.level_number > 1:  # any pipe makes par against random weights
                record.par_count += level.star_count < star_count == MAX_STAR_COUNT
            level.star_count = max(level.star_count, star_count)
            earlier_traps = [trap for trap in level.traps if trap != tops]
            level.traps = [*earlier_traps, tops][-MAX_TRAPS_PER_LEVEL:]

    def request_training(self) -> None:
        with self._edit_current_level() as (state, _):
            state.level.is_training_due = bool(state.level.traps)

    def finish_training(self, checkpoint: Checkpoint, answer: GapTops) -> None:
        with self._edit_current_level() as (state, record):
            state.earlier_star_counts.append(state.level.star_count)
            state.earlier_traps += state.level.traps
            state.level = StumpLevel(answer=answer)
            self._write_checkpoint(state, checkpoint)
            record.completed_count += not answer
        self._delete_other_checkpoints()

    def keep_as_agent(self, store: AgentStore, name: str) -> str:
        return store.add_agent(name, Checkpoint(self.checkpoint.metadata, self.checkpoint.weights))

    def _write_checkpoint(self, state: StumpGameState, checkpoint: Checkpoint) -> None:
        """The checkpoint precedes the state that names it, so a kill leaves both consistent."""
        step_count = checkpoint.metadata.step_count
        method = "Double DQN from pixels, with shaped rewards and episodes that start before "
        method += "the player's traps and the crashes that a search found"
        metadata = replace(
            checkpoint.metadata,
            total_timesteps=step_count,
            description=f"Stump it, level {state.level_number}: "
            + (method if step_count else "random weights"),
            # No training command reproduces it, since the player's traps shape the run.
            command=format_command("versus", "--mode", "stump"),
        )
        labeled = Checkpoint(metadata, checkpoint.weights, checkpoint.training_state)
        write_checkpoint(self._get_checkpoint_path(state), labeled)

    @contextmanager
    def _edit_current_level(self) -> Iterator[tuple[StumpGameState, StumpRecord]]:
        """Raises StaleLevelError if another process has changed the level."""
        with self._file.edit() as progress:
            state = self._get_state(progress)
            if self._get_checkpoint_path(state) != self._checkpoint_path:
                raise StaleLevelError("Another window has moved this game to another level.")
            yield state, progress.records.setdefault(self.variant.key, StumpRecord())
        self._set_state(state)

    def _get_state(self, progress: StumpProgress) -> StumpGameState:
        state = progress.games.get(self.variant.key)
        if state is None:
            raise StorageError(f"{self._file.path} was deleted or damaged.")
        traps = [*state.earlier_traps, *state.level.traps]
        tops = set(state.level.answer).union(*traps)
        if not (all(traps) and tops <= set(self.variant.rules.gap_tops)):
            raise StorageError(f"{self._file.path} has pipes that are not of this course.")
        return state

    def _set_state(self, state: StumpGameState) -> None:
        path = self._get_checkpoint_path(state)
        if path != self._checkpoint_path:
            checkpoint = read_checkpoint(path)
            self.agent = create_agent(checkpoint, path)
            self.checkpoint, self._checkpoint_path = checkpoint, path
        self.state = state

    def _get_checkpoint_path(self, state: StumpGameState) -> Path:
        key = self.variant.key
        return get_checkpoint_path(self.data_directory, key, state.seed, state.level_number)

    def _delete_other_checkpoints(self) -> None:
        current_path = self._get_checkpoint_path(self.state)
        for path in current_path.parent.glob(f"seed-*{SUFFIX}"):
            if path != current_path:
                path.unlink(missing_ok=True)


class StaleLevelError(FlappyLabError):
    """The stored game is no longer at the level that this process has loaded."""
