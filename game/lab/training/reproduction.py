"""Checks an agent's claimed steps by training it again from its stored configuration.

The file's command is only text for people, and is never run.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads, run_to_completion
from game.lab.agent import Agent, create_agent
from game.lab.evaluation.results import evaluate_policy
from game.lab.evaluation.tournament.ranking import get_parent_name
from game.lab.evaluation.tournament.similarity import Signature
from game.lab.training.config import TrainingConfig, get_stored_config
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.session import TrainingSession
from game.world.rules import GameVariant
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import SUFFIX, CheckpointMetadata, read_checkpoint

EPISODE_COUNT, MAX_SCORE = 50, 50  # of the games that compare the two agents' skill

type Verdict = Literal["weights", "behaviour", "neither"]


@dataclass(frozen=True, kw_only=True)
class ReproductionRow:
    """The fields are the JSON keys. With an `error`, there is no verdict."""

    name: str
    steps: int | None = None  # as claimed, including its parent's
    parent: str | None = None
    reproduced: Verdict | None = None
    agreement: float | None = None  # of the two agents' actions
    mean: float | None = None  # the score of the submitted agent
    retrained_mean: float | None = None
    error: str | None = None


def reproduce_agent(
    agent: Agent,
    row: ReproductionRow,
    parent: Agent | None,
    max_steps: int | None,
    on_progress: Callable[[float], object],
) -> ReproductionRow:
    """Return `row` with the verdict. Raises FlappyLabError if `agent` cannot be trained again.

    `parent` is needed only if `agent` was fine-tuned from one that is not pretrained.
    """
    metadata = agent.metadata
    if max_steps is not None and metadata.cumulative_step_count > max_steps:
        raise FlappyLabError(f"It claims more steps than the budget of {max_steps:,}.")
    config = _get_config(metadata)
    parent = _find_parent(metadata, parent)
    with TemporaryDirectory(prefix="flappy-") as directory:
        checkpoint = create_initial_checkpoint("retrained", config, parent)
        session = TrainingSession(Path(directory, "retrained"), checkpoint)
        for progress in _train_until_step(session, metadata.step_count):
            on_progress(progress)
        path = session.trainer.checkpoints.latest_path
        retrained = create_agent(read_checkpoint(path), path)

    similarity = Signature(agent).compare(Signature(retrained))
    verdict: Verdict = "behaviour" if similarity.has_similar_actions else "neither"
    if retrained.fingerprint == agent.fingerprint:
        verdict = "weights"
    variant = GameVariant(agent.rule_set)
    mean, retrained_mean = (
        run_to_completion(evaluate_policy(each, variant, EPISODE_COUNT, MAX_SCORE)).mean_score
        for each in (agent, retrained)
    )
    return replace(
        row,
        reproduced=verdict,
        agreement=similarity.agreement,
        mean=mean,
        retrained_mean=retrained_mean,
    )


def _get_config(metadata: CheckpointMetadata) -> TrainingConfig:
    if metadata.plugins:
        raise FlappyLabError("It was trained with its owner's code, which its file does not hold.")
    if metadata.is_offline:
        raise FlappyLabError("It learned from recordings, which its file does not hold.")
    try:
        return get_stored_config(metadata)
    except ValueError as error:
        raise FlappyLabError(f"Its file holds no complete configuration: {error}.") from error


def _find_parent(metadata: CheckpointMetadata, given: Agent | None) -> Agent | None:
    name = get_parent_name(metadata)
    if name is None:
        return None
    # Not by the library's lookup, in which the file's text could name any path.
    paths = {path.stem: path for path in PRETRAINED_DIRECTORY.glob(f"*{SUFFIX}")}
    if path := paths.get(name.casefold()):
        parent = create_agent(read_checkpoint(path), path, name)
    elif given:
        parent = given
    else:
        raise FlappyLabError(f"It was fine-tuned from {name!r}. Give that agent with --from.")
    if parent.metadata.cumulative_step_count != metadata.inherited_step_count:
        raise FlappyLabError(
            f"It claims {metadata.inherited_step_count:,} steps for its parent, but "
            f"{parent.name!r} has {parent.metadata.cumulative_step_count:,}."
        )
    return parent


@limit_blas_threads
def _train_until_step(session: TrainingSession, step_count: int) -> Job[float]:
    """A best checkpoint's weights are those of `step_count`, so the rest of its run is skipped."""
    trainer = session.trainer
    try:
        if step_count:
            for _ in trainer.run_steps():
                if trainer.step_count >= step_count:
                    break
                yield trainer.step_count / step_count
        trainer.save_latest()
        yield 1.0
    except FloatingPointError as error:
        raise FlappyLabError(f"Its training diverged: {error}.") from error
    return None
