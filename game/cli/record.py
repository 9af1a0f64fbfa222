"""`flappy record`."""

import json
from pathlib import Path
from typing import Any

import click

from game.api import recording
from game.cli.evaluation import create_episode_options, measurement_options
from game.lab.evaluation.timing_errors import MAX_ERROR_TICKS
from game.world.rules import CustomRules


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
