"""`flappy rules`."""

import click

from game.errors import USER_ERRORS, format_error
from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.lab.rule_sets import (
    format_rules,
    list_rules,
    load_rules,
    load_training_rules,
    resolve_rules_path,
)
from game.progress import print_error
from game.world.rules import GameRules
from saves.files import get_data_directory
from saves.outputs import decode_text


@click.command()
@click.argument("reference", metavar="[NAME_OR_FILE]", required=False)
def rules(reference: str | None) -> None:
    """List the custom rules, or check one set or range and print it in full as TOML."""
    data_directory = get_data_directory()
    if reference is not None:
        path = resolve_rules_path(data_directory, reference)
        if isinstance(load_training_rules(data_directory, [path]), tuple):  # a valid range
            click.echo(decode_text(path.read_bytes(), errors="replace"), nl=False)
            return
        game_rules = load_rules(data_directory, reference).rules
        click.echo(f"# Perfect play is {_format_verdict(game_rules)}.")
        click.echo(format_rules(game_rules), nl=False)
        return
    paths = list_rules(data_directory)
    width = max(map(len, paths))
    for name, path in paths.items():
        try:
            verdict = _format_verdict(load_rules(data_directory, path).rules)
        except USER_ERRORS as error:
            print_error(format_error(error))
        else:
            click.echo(f"{name:{width}}  perfect play is {verdict}")


def _format_verdict(game_rules: GameRules) -> str:
    spacings = [each for each in game_rules.spacings if is_perfect_play_possible(game_rules, each)]
    if len(spacings) == len(game_rules.spacings):
        return "possible"
    return f"possible with {spacings[0]} spacing only" if spacings else "impossible"
