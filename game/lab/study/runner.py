"""Runs a study's trials in a process pool. Only finished trials are stored."""

import multiprocessing
import shutil
import sys
from concurrent import futures
from contextlib import ExitStack

import filelock
import psutil
from msgspec.structs import replace

from ai.config import DQNConfig
from game.errors import FlappyLabError
from game.jobs import Job, block_interrupt, initialize_worker_process, run_to_completion
from game.lab.agent import Agent, load_agent
from game.lab.evaluation.results import evaluate_policy
from game.lab.study.config import StudyConfig, TrialConfig, compute_hash
from game.lab.study.storage import StudyDirectory, TrialResult
from game.lab.training.config import TrainingConfig
from game.lab.training.config.resolve import apply_overrides, disable_random_warmup
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.session import TrainingProgress, TrainingSession
from game.world.rules import SPACINGS, GameVariant, Spacing
from saves.agent_store import LATEST_SUFFIX, AgentStore
from saves.results import EvaluationSummary

WORKER_MEMORY_BYTES = 1200 * 2**20
# Windows waits on at most 63 handles, of which the pool itself needs two.
MAX_WORKER_COUNT = 61 if sys.platform == "win32" else 256
_POLL_INTERVAL_SECONDS = 0.1


def get_default_worker_count() -> int:
    core_count = psutil.cpu_count(logical=False) or 1
    return max(min(core_count, psutil.virtual_memory().available // WORKER_MEMORY_BYTES), 1)


def run_study(config: StudyConfig, directory: StudyDirectory, worker_count: int) -> Job[float]:
    """Yields the fraction of trials that have finished. Closing it discards the running ones."""
    trials = config.list_trials()
    try:
        lock = filelock.FileLock(directory.trials_path / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise FlappyLabError(f"Another study is running in {directory.path}.") from None
    with lock, ExitStack() as cleanup:
        pending = resolve_pending_trials(trials, directory)
        # A store of its own keeps the trials' agents out of the user's.
        store = AgentStore(directory.trials_path / ".in-training")
        shutil.rmtree(store.data_directory, ignore_errors=True)
        cleanup.callback(shutil.rmtree, store.data_directory, ignore_errors=True)
        pool = futures.ProcessPoolExecutor(
            min(worker_count, MAX_WORKER_COUNT),
            multiprocessing.get_context("spawn"),
            initialize_worker_process,
            (0,),
        )
        cleanup.callback(pool.kill_workers)
        with block_interrupt():
            running = {pool.submit(run_trial, store, *each) for each in pending.items()}
        while running:
            finished, running = futures.wait(
                running, _POLL_INTERVAL_SECONDS, futures.FIRST_COMPLETED
            )
            try:
                for future in finished:
                    directory.write_trial(future.result())
            except futures.BrokenExecutor as error:
                raise FlappyLabError(
                    "A worker process died, possibly for lack of memory. Finished runs are saved. "
                    "Give the same command again, with fewer --workers."
                ) from error
            yield 1 - len(running) / len(trials)
    return None


def run_trial(store: AgentStore, trial: TrialConfig, config: TrainingConfig) -> TrialResult:
    name = compute_hash(trial)
    initial_agent = None
    main_config = config
    if trial.pretraining_steps:
        overrides = {"difficulty": "easy", "steps": trial.pretraining_steps}
        _train(store, f"{name}-easy", apply_overrides(config, overrides))
        initial_agent = load_agent(store, f"{name}-easy")
        main_config = disable_random_warmup(config)
    progress = _train(store, name, main_config, initial_agent)
    assert progress.best is not None
    best = last = _evaluate(store, name, trial)
    if progress.best.step_count != progress.step_count:
        last = _evaluate(store, name + LATEST_SUFFIX, trial)
    store.delete_agent(name)
    return TrialResult(
        trial=trial,
        config=config,
        config_hash=compute_hash(config),
        curve=tuple(
            replace(point, step_count=point.step_count + trial.pretraining_steps)
            for point in progress.curve
        ),
        best_step_count=progress.best.step_count + trial.pretraining_steps,
        evaluations={"best": best, "last": last},
    )


def _train(
    store: AgentStore, name: str, config: TrainingConfig, initial_agent: Agent | None = None
) -> TrainingProgress:
    checkpoint = create_initial_checkpoint(name, config, initial_agent)
    session = TrainingSession(store.get_new_directory(name), checkpoint, is_single_threaded=True)
    return run_to_completion(session.run())


def _evaluate(
    store: AgentStore, reference: str, trial: TrialConfig
) -> dict[Spacing, EvaluationSummary]:
    agent = load_agent(store, reference)
    summaries = {}
    for spacing in GameVariant(agent.rule_set).rules.spacings:
        variant = GameVariant(agent.rule_set, spacing)
        job = evaluate_policy(agent, variant, trial.episode_count, trial.max_score)
        summaries[spacing] = run_to_completion(job).summarize()
    return dict.fromkeys(SPACINGS, summaries["standard"]) | summaries


def resolve_pending_trials(
    trials: list[TrialConfig], directory: StudyDirectory
) -> dict[TrialConfig, TrainingConfig]:
    """A further seed of a condition takes its stored configuration, even in a later release."""
    directory.check_ownership(trials)
    finished = {result.trial: result.config for result in directory.read_trials(trials)}
    stored = {replace(trial, seed=0): config for trial, config in finished.items()}
    pending = {trial: replace(trial, seed=0) for trial in trials if trial not in finished}
    new_conditions = [each for each in dict.fromkeys(pending.values()) if not stored.get(each)]
    if new_conditions and any(
        config is None or replace(config, seed=0) != trial.resolve_config()
        for trial, config in stored.items()
    ):
        raise FlappyLabError(
            f"The finished runs in {directory.path} were trained by another release's recipe, "
            "so new ones would not compare with them. Give --output a new directory, "
            "or report the finished runs with --report and this one."
        )
    configs = {trial: config for trial, config in stored.items() if config}
    for trial in new_conditions:
        learner = (configs.setdefault(trial, trial.resolve_config())).learner
        if isinstance(learner, DQNConfig) and learner.total_timesteps <= learner.learning_starts:
            raise FlappyLabError(
                f"A run of {learner.total_timesteps:,} steps would learn nothing, because "
                f"learner.learning_starts is {learner.learning_starts:,}. Give more --steps."
            )
    return {trial: replace(configs[each], seed=trial.seed) for trial, each in pending.items()}
