"""The configuration and the dataset of a run that learns from recordings alone."""

from pathlib import Path

from game.errors import FlappyLabError
from game.lab.agent import Agent
from game.lab.training.config.resolve import resolve_config
from game.lab.training.config.schema import OFFLINE_ALGORITHMS, TrainingConfig, get_stored_config
from game.lab.training.dataset import DATASET_FILE_NAME, Dataset, load_dataset
from game.lab.training.options import TrainingOptions
from game.world.rules import CustomRules
from game.world.sight import View
from saves.checkpoint import CheckpointMetadata
from saves.outputs import WarningHandler

DEFAULT_ALGORITHM = "cql"  # docs/results.md compares the four


def resolve_run(
    options: TrainingOptions, initial_agent: Agent | None, on_warning: WarningHandler
) -> tuple[TrainingConfig, Dataset | None]:
    """Return a new run's configuration, and its dataset if it is offline.

    The rules come from the dataset. Options that give rules select among its recordings.
    """
    if options.offline is None:
        config = resolve_config(options.overrides, initial_agent, options.custom_rules)
        if options.record and config.preset == "auto" and "preset" not in options.overrides:
            # A recording cannot hold an episode that starts in the middle of a game.
            overrides = options.overrides | {"preset": "fast"}
            config = resolve_config(overrides, initial_agent, options.custom_rules)
        if config.preset == "offline":
            name = "algorithm" if config.algorithm in OFFLINE_ALGORITHMS else "preset"
            raise FlappyLabError(
                f"--{name} {options.overrides[name]} learns from recordings: add --offline PATH."
            )
        return config, None

    overrides = {"algorithm": DEFAULT_ALGORITHM, "preset": "offline"} | options.overrides
    if overrides["preset"] != "offline":
        raise FlappyLabError("--offline has a preset of its own, so it cannot go with --preset.")
    if overrides["algorithm"] == "q-table":
        raise FlappyLabError("With --offline, --algorithm is one of cql, cloning, ddqn, dqn.")
    # This also reports an invalid option before any recording is read.
    requested = resolve_config(overrides, initial_agent, options.custom_rules)
    if not isinstance(requested.observation, View):
        raise FlappyLabError("--offline trains an agent that sees pixels, not features.")
    rule_keys = [key for key in overrides if key == "difficulty" or key.startswith("rules.")]
    rule_set = requested.rule_set if rule_keys or options.custom_rules else None
    dataset = load_dataset(options.offline, rule_set, on_warning)

    overrides = {key: value for key, value in overrides.items() if key not in rule_keys}
    overrides.setdefault("spacing", dataset.spacing)  # of the validation episodes
    rule_set = dataset.rule_set
    if isinstance(rule_set, CustomRules):
        return resolve_config(overrides, initial_agent, rule_set), dataset
    return resolve_config(overrides | {"difficulty": rule_set}, initial_agent), dataset


def load_resumed_dataset(
    options: TrainingOptions,
    metadata: CheckpointMetadata,
    directory: Path,
    on_warning: WarningHandler,
) -> Dataset | None:
    """Read the copy in the run's `directory`, or `options.offline` if that is given."""
    if metadata.dataset is None:
        if options.offline:
            raise FlappyLabError(
                f"{options.name!r} did not learn offline. To continue on recordings, use --from."
            )
        return None
    source = options.offline or directory / DATASET_FILE_NAME
    dataset = load_dataset(source, get_stored_config(metadata).rule_set, on_warning)
    if dataset.summarize().digest != metadata.dataset.digest:
        raise FlappyLabError(
            f"A resumed run keeps its recordings, and {dataset.name} has others. "
            "To change them, use --from."
        )
    return dataset
