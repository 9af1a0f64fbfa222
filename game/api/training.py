"""`train`, and the progress bar that it shares with `flappy train`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import Any

import numpy as np
from tqdm import tqdm

from ai.plugins import LossFunction, Plugins
from ai.replay_buffer import ReplayBuffer
from game.api.arguments import (
    PathArgument,
    RulesArgument,
    convert_reference,
    convert_training_rules,
    open_store,
)
from game.errors import FlappyLabError
from game.lab.agent import Agent, load_agent
from game.lab.evaluation.metrics import format_pipes_per_crash
from game.lab.training.options import TrainingOptions
from game.lab.training.session import TrainingProgress, TrainingSession, open_session
from game.progress import create_progress_bar, is_in_notebook, print_error, update_progress_bar
from saves.agent_store import AgentStore
from saves.checkpoint import CheckpointMetrics
from saves.names import MAX_NAME_LENGTH, get_name_key

_BACKUP_SUFFIX = "-old"


def train(
    name: str,
    *,
    rules: RulesArgument | Sequence[RulesArgument] | None = None,
    from_: PathArgument | Agent | None = None,
    loss_function: LossFunction | None = None,
    replay_buffer_class: Callable[..., ReplayBuffer] | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Agent:
    """Train an agent, keep it as `name`, and return its best checkpoint.

    `options` are those of `flappy train`, with underscores. KeyboardInterrupt saves the run first,
    so that `resume=True` continues it. `loss_function` and `replay_buffer_class` replace those
    parts of DQN. `rules` can be a list or a range, from which each episode draws its own.

    With `overwrite`, an existing agent called `name` is deleted once the new run has ended.
    Without it, a notebook renames that agent, so that a cell can run again.
    """
    options = {
        key: value.item() if isinstance(value, np.generic) else value
        for key, value in options.items()
    }
    for unknown in options.keys() & {"custom_rules", "initial_agent"}:
        raise FlappyLabError(f"{unknown!r} is not an option. Use rules= or from_=.")
    if (initial_agent := options.pop("from", from_)) is not None:
        options["initial_agent"] = convert_reference(initial_agent)
    store = open_store()
    training_options = TrainingOptions(name, custom_rules=convert_training_rules(rules), **options)
    plugins = Plugins(loss_function, replay_buffer_class)
    if not isinstance(overwrite, bool):
        raise FlappyLabError(f"overwrite must be True or False, not {overwrite!r:.80}.")
    if overwrite and training_options.resume:
        raise FlappyLabError("overwrite=True starts a new run, so it cannot go with resume=True.")
    needs_existing_agent = training_options.resume or (
        get_name_key(training_options.initial_agent or "") == get_name_key(name)
    )
    replaces = (
        (overwrite or is_in_notebook()) and store.has_agent(name) and not needs_existing_agent
    )
    with _back_up_agent(store, name, overwrite) if replaces else nullcontext():
        with open_session(store, training_options, plugins=plugins) as session:
            result = run_session(session, is_progress_visible=progress)
        if result.has_diverged:
            raise FlappyLabError(result.diagnosis)
    for warning in filter(None, (*result.warnings, result.diagnosis)):
        print_error(warning)
    return load_agent(store, result.name)


@contextmanager
def _back_up_agent(store: AgentStore, name: str, deletes_on_success: bool) -> Iterator[None]:
    """Rename the agent `name`. If the block saves no agent under that name, undo the rename."""
    stem = name.strip()[: MAX_NAME_LENGTH - len(_BACKUP_SUFFIX)] + _BACKUP_SUFFIX
    backup_name = store.rename_agent(name, store.find_unused_name(stem))
    try:
        yield
        if deletes_on_success:
            store.delete_agent(backup_name)
    finally:
        if not store.has_agent(name):
            store.rename_agent(backup_name, name)
        elif store.has_agent(backup_name):
            print_error(f"The earlier {name!r} is kept as {backup_name!r}.")


def run_session(
    session: TrainingSession,
    should_stop: Callable[[], bool] = lambda: False,
    is_progress_visible: bool = True,
) -> TrainingProgress:
    """Run `session` to its end, or until `should_stop()`. Returns its final progress."""
    with create_progress_bar(session.name, "{elapsed}", is_progress_visible) as bar:
        with closing(session.run()) as job:
            for progress in job:
                update_progress_bar(bar, progress.progress, _format_status(progress))
                if should_stop():
                    break
        progress = session.get_progress()
        update_progress_bar(bar, progress.progress, _format_status(progress))
    return progress


def format_metrics(metrics: CheckpointMetrics) -> str:
    if metrics.crashing_state_count == 0:
        return "no crashing state on either spacing"
    if metrics.crashing_state_count is not None:
        noun = "state" if metrics.crashing_state_count == 1 else "states"
        return f"{metrics.crashing_state_count:,} crashing {noun} over the two spacings"
    return f"{format_pipes_per_crash(metrics.total_score, metrics.crash_count)} pipes per crash"


def _format_status(progress: TrainingProgress) -> str:
    parts = [f"{progress.step_count:,} steps"]
    if progress.remaining_seconds:
        prefix = "at most " if progress.awaits_proof else ""
        parts.insert(0, f"{prefix}{tqdm.format_interval(progress.remaining_seconds)} left")
    if progress.best:
        parts.append(f"best {format_metrics(progress.best)}")
    return ", ".join(parts)
