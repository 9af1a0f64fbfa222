"""Builds the environment, actor, replay buffer and learner that a `TrainingConfig` describes."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ai.config import DQNConfig, TabularConfig
from ai.network import QNetworkSpec
from ai.plugins import NO_PLUGINS, Plugins
from ai.replay_buffer import FixedReplayBuffer, ReplayBuffer
from ai.tabular import Discretizer, TabularActor, TabularQLearner, TabularQLearning
from game.lab.agent import is_high_resolution
from game.lab.training.config import TrainingConfig
from game.lab.training.dataset import Dataset
from game.lab.training.experience_log import ExperienceLog, LoggingVectorEnv
from game.lab.training.mixture import get_training_rules
from game.lab.training.tensorflow_setup import load_tensorflow
from game.world.envs import FlappyVectorEnv
from game.world.gap_sampling import create_gap_pool
from game.world.mixed_simulation import MIXED_EPISODE_TICKS
from game.world.sight import View
from saves.checkpoint import Checkpoint

if TYPE_CHECKING:
    from ai.dqn import DQN
    from ai.offline import OfflineDQN

type TrainingAlgorithm = DQN | OfflineDQN | TabularQLearning


def create_training_env(
    config: TrainingConfig, log: ExperienceLog | None = None
) -> FlappyVectorEnv:
    learner, spec = config.learner, config.observation
    create_env = partial(LoggingVectorEnv, log) if log else FlappyVectorEnv
    max_episode_steps = MIXED_EPISODE_TICKS if config.mixture else None
    return create_env(
        learner.num_envs,
        rules=get_training_rules(config, config.gap_sampling),
        spacing=config.spacing,
        observation="pixels" if isinstance(spec, View) else spec.__struct_config__.tag,
        view=spec if isinstance(spec, View) else None,
        max_episode_steps=getattr(learner, "max_episode_steps", max_episode_steps),
        rewards=config.rewards,
        gap_pool=create_gap_pool(config.gap_sampling, config.rules),
    )


def create_algorithm(
    config: TrainingConfig,
    checkpoint: Checkpoint,
    is_single_threaded: bool,
    dataset: Dataset | None = None,
    log: ExperienceLog | None = None,
    plugins: Plugins = NO_PLUGINS,
) -> TrainingAlgorithm:
    """Continue from `checkpoint`. Raises ValueError if its training state does not fit.

    With a `dataset` there is no environment. Without one, `log` receives every step.
    """
    step_count = checkpoint.metadata.step_count
    rng = np.random.default_rng([config.seed, step_count + 1])
    algorithm: TrainingAlgorithm
    if isinstance(config.learner, TabularConfig):
        assert isinstance(config.network, Discretizer)
        env = create_training_env(config, log)
        actor = TabularActor(env, config.learner, config.network, rng)
        algorithm = TabularQLearning(actor, TabularQLearner(config.learner, checkpoint.weights))
    elif dataset:
        replay_buffer = dataset.create_replay_buffer(config)
        load_tensorflow(is_high_resolution(config.observation), is_single_threaded)
        algorithm = _create_offline_dqn(
            config, config.learner, checkpoint, replay_buffer, rng, plugins
        )
    else:
        env = create_training_env(config, log)
        load_tensorflow(is_high_resolution(config.observation), is_single_threaded)
        algorithm = _create_dqn(config, config.learner, checkpoint, env, rng, plugins)

    if state := dict(checkpoint.training_state):
        algorithm.actor.step_count = step_count
        algorithm.actor.episode_count = int(state.pop("episode_count", np.zeros(1)).item())
        algorithm.learner.set_state(state)
    return algorithm


def get_training_state(algorithm: TrainingAlgorithm) -> dict[str, np.ndarray]:
    episode_count = np.array([algorithm.actor.episode_count], np.float32)
    return algorithm.learner.get_state() | {"episode_count": episode_count}


def _create_dqn(
    config: TrainingConfig,
    dqn_config: DQNConfig,
    checkpoint: Checkpoint,
    env: FlappyVectorEnv,
    rng: np.random.Generator,
    plugins: Plugins,
) -> DQN:
    from ai.dqn import DQN, DQNActor, DQNLearner

    assert config.algorithm in ("dqn", "ddqn") and isinstance(config.network, QNetworkSpec)
    actor = DQNActor(env, dqn_config, rng)
    replay_buffer = (plugins.replay_buffer_class or ReplayBuffer)(
        actor.observations,
        capacity=dqn_config.replay_capacity,
        max_bytes=dqn_config.max_replay_bytes,
        # A start state's earlier frames precede its episode, so its stack must be stored whole.
        frame_stack_size=1 if config.crash_search else config.observation.frame_stack_size,
        n_step=dqn_config.n_step,
        discount=dqn_config.discount,
    )
    learner = DQNLearner(
        config.algorithm, dqn_config, config.network, checkpoint.weights, plugins.loss_function
    )
    return DQN(actor, replay_buffer, learner)


def _create_offline_dqn(
    config: TrainingConfig,
    dqn_config: DQNConfig,
    checkpoint: Checkpoint,
    replay_buffer: FixedReplayBuffer,
    rng: np.random.Generator,
    plugins: Plugins,
) -> OfflineDQN:
    from ai.offline import NullActor, OfflineDQN, create_offline_learner

    algorithm, network = config.algorithm, config.network
    assert algorithm != "q-table" and isinstance(network, QNetworkSpec)
    learner = create_offline_learner(
        algorithm, dqn_config, network, checkpoint.weights, plugins.loss_function
    )
    return OfflineDQN(NullActor(dqn_config, rng), replay_buffer, learner)
