"""Steps a second of the environments, evaluation and each learner, and two commands' times."""

import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from importlib.util import find_spec

import gymnasium
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import FLAPPY, RUN_NAME, create_temporary_store
from game.lab.training.options import TrainingOptions
from game.lab.training.session import train
from game.world.rules import NOOP, GameRules
from game.world.simulation import Simulation
from saves.checkpoint import read_checkpoint, write_checkpoint
from saves.names import BEST_FILE_NAME

ENV_SAMPLE_SECONDS, LEARNER_SAMPLE_SECONDS = 1, 8
SINGLE_ENV_SAMPLE_COUNT = 10
ACTIONS = (np.random.default_rng(0).random((1000, 4096)) < 0.06).astype(np.int64)


def measure_call_rate(step: Callable[[int], object], seconds: float = ENV_SAMPLE_SECONDS) -> float:
    start_time, call_count = time.perf_counter(), 0
    while time.perf_counter() - start_time < seconds:
        step(call_count % len(ACTIONS))
        call_count += 1
    return call_count / (time.perf_counter() - start_time)


def measure_single_env(env: gymnasium.Env) -> float:
    def step(tick: int) -> None:
        _, _, terminated, _, _ = env.step(ACTIONS[tick, 0])
        if terminated:
            env.reset()
        if env.render_mode:
            env.render()

    env.reset(seed=0)
    return measure_call_rate(step, ENV_SAMPLE_SECONDS / 5)


def measure_vector_env(num_envs: int, observation: str) -> float:
    env = gymnasium.make_vec("game:Flappy-v0", num_envs, observation=observation)
    env.reset(seed=0)
    return num_envs * measure_call_rate(lambda tick: env.step(ACTIONS[tick, :num_envs]))


def print_env_rates() -> None:
    os.environ["SDL_VIDEODRIVER"] = os.environ["SDL_AUDIODRIVER"] = "dummy"
    for observation, sizes in {"pixels": (16, 128, 1024), "features": (16, 128, 4096)}.items():
        envs = [gymnasium.make("game:Flappy-v0", observation=observation)]
        if find_spec("flappy_bird_gymnasium"):
            options = {"render_mode": "rgb_array" if observation == "pixels" else None}
            peer_id = "flappy_bird_gymnasium:FlappyBird-v0"
            envs.append(gymnasium.make(peer_id, use_lidar=False, **options))
        # Short alternating samples, so that a change of the machine's speed affects both alike.
        samples = [list(map(measure_single_env, envs)) for _ in range(SINGLE_ENV_SAMPLE_COUNT)]
        single_rate, peer_rate, *_ = *np.median(samples, axis=0), np.nan
        print(f"flappy-bird-gymnasium, {observation}: {peer_rate:,.0f} a second")
        rates = {"single": single_rate}
        rates |= {f"num_envs={size}": measure_vector_env(size, observation) for size in sizes}
        for name, rate in rates.items():
            print(f"{observation}, {name}: {rate:,.0f} a second, {rate / peer_rate:.2f}x the peer")


def time_command(*arguments: object) -> float:
    start_time = time.perf_counter()
    subprocess.run([FLAPPY, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start_time


def print_command_times() -> None:
    """The champion never crashes, so all episodes have the same length."""
    with create_temporary_store() as store:
        for episode_count, max_score in (1, 300), (100, 3000), (2000, 100):
            simulation, tick_count = Simulation(0, GameRules()), 0
            while simulation.score < max_score:
                simulation.step(NOOP)
                tick_count += 1
            seconds = time_command(
                "evaluate", "champion", "--games", episode_count, "--max-score", max_score
            )
            rate = episode_count * tick_count / seconds
            print(f"flappy evaluate, {episode_count} games: {rate:,.0f} ticks a second")
        for difficulty in "hard", "general":
            seconds = time_command("verify", "champion", "--difficulty", difficulty)
            print(f"flappy verify, {difficulty}: {seconds:.1f} s")

        checkpoint = read_checkpoint(store.resolve_path("ddqn-general"))
        for index in range(500):
            write_checkpoint(store.agents_directory / f"bird {index}" / BEST_FILE_NAME, checkpoint)
        print(f"flappy agents, with 500 agents: {time_command('agents'):.2f} s")


def print_training_speed(title: str, warmup_steps: int, **overrides: object) -> None:
    """Validation is part of the time."""
    options = TrainingOptions(RUN_NAME, seed=1, **overrides)
    with create_temporary_store() as store, closing(train(store, options)) as job:
        first = next(progress for progress in job if progress.step_count > warmup_steps)
        last = next(each for each in job if each.seconds > first.seconds + LEARNER_SAMPLE_SECONDS)
    rate = (last.step_count - first.step_count) / (last.seconds - first.seconds)
    print(f"{title}: {rate:,.0f} steps a second")


def print_learner_rates() -> None:
    """Each in a new process, since TensorFlow is configured for the first network that it meets."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        pool.submit(print_training_speed, "Table", 0, algorithm="q-table").result()
        pool.submit(print_training_speed, "Fast preset", 20_000).result()
        for name in "dqn", "ddqn":
            pool.submit(
                print_training_speed, f"Thesis, {name}", 10_010, preset="thesis", algorithm=name
            ).result()


def main() -> None:
    threadpool_limits(1)
    print_env_rates()
    print_command_times()
    print_learner_rates()


if __name__ == "__main__":
    main()
