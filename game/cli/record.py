"""`flappy record` and `flappy transitions`."""

import json
from pathlib import Path
from typing import Any

import click

from game.api import read_transitions, recording
from game.cli.evaluation import create_episode_options, measurement_options
from game.lab.evaluation.timing_errors import MAX_ERROR_TICKS
from game.world.observations import OBSERVATION_SPECS
from game.world.rules import DIFFICULTIES, CustomRules


@click.command()
@measurement_options
@create_episode_options()
@click.option(
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    help="A new file, such as games.flappy. Without a suffix, a directory that gets a new file.",
)
@click.option(
    "--epsilon",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="The probability of a random action on each tick. Try 0.008.",
)
@click.option(
    "--timing-error",
    type=click.FloatRange(0, MAX_ERROR_TICKS),
    default=0.0,
    help="The mean number of ticks by which a flap is early or late. Try 0.45.",
)
def record(reference: str, custom_rules: CustomRules | None, as_json: bool, **options: Any) -> None:
    """Record an agent's games, for `flappy replay` and `flappy train --offline`."""
    result = recording.record(reference, rules=custom_rules, **options)
    click.echo(json.dumps(result.to_json()) if as_json else str(result))


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--output", type=click.Path(path_type=Path), required=True, help="A new .npz file.")
@click.option(
    "--observation",
    type=click.Choice(list(OBSERVATION_SPECS)),
    default="scaled_features",
    show_default=True,
    help="As in the Gymnasium environment.",
)
@click.option(
    "--difficulty", type=click.Choice(DIFFICULTIES), help="Only the games on this difficulty."
)
@click.option("--rules", metavar="NAME|FILE", help="Only the games on these custom rules.")
def transitions(path: Path, output: Path, **options: Any) -> None:
    """Export a recording, or a directory of them, as arrays for offline RL libraries."""
    arrays = read_transitions(path, output=output, **options)
    click.echo(f"{len(arrays['actions']):,} transitions are in {output}")
