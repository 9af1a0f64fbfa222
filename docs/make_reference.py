"""Regenerates docs/reference.md from the code: `python -m docs.make_reference`."""

import inspect
from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from game.cli import flappy
from game.lab.training.config.parse import FIELDS, Field, format_value
from game.world.rule_validation import RULE_LIMITS
from game.world.rules import GameRules

REFERENCE_PATH = Path(__file__).with_name("reference.md")

TEMPLATE = """\
# Reference

Generated from the code by `uv run python -m docs.make_reference`. Do not edit it.
`flappy COMMAND --help` shows the same options.

{contents}

## Commands

{introduction}

It can also be a run's directory. A name means the run's best checkpoint. `train --from` and
`plot` take no [policy file](python.md#your-own-policy).

Only the commands that open the window need a display. Results go to standard output, and progress
and errors to standard error. A failure exits non-zero with one line that gives the cause, and
Ctrl-C exits with 130. Suggested commands are quoted for a POSIX shell, or on Windows for
PowerShell.

{commands}

## Training settings

The keys of [`--set` and `--config`](training.md#change-any-setting). A default is that of the
`fast` preset, or for a key that it lacks, that of `careful` or the table.
`flappy train --print-config` shows the values under any other options.

{settings}

## Custom rules

The keys of a [rules file](training.md#custom-rules). In a training configuration they are under
`rules`, beside `rules.name`. Every value is a whole number, and y grows downward.

{rules}
"""


def format_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    header = list(header)
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        f"| {' | '.join(cell.replace('|', r'\|') for cell in line)} |" for line in lines
    )


def describe_option(option: click.Option) -> tuple[str, str, str, str]:
    flags = ", ".join(f"`{flag}`" for flag in (*option.opts, *option.secondary_opts))
    if option.is_flag:
        return flags, "", "", option.help or ""
    match option.type:
        case click.Choice(choices=choices):
            values = ", ".join(f"`{choice}`" for choice in choices)
        case click.IntRange(min=low, max=high) | click.FloatRange(min=low, max=high):
            values = f"from {low:,}" if high is None else f"{low:,} to {high:,}"
        case _:
            values = f"`{option.metavar or option.type.name.upper()}`"
    default = option.to_info_dict()["default"]
    default_text = "" if default is None else format_value(default).replace(",", ", ")
    return flags, values, "required" if option.required else default_text, option.help or ""


def format_command(name: str, command: click.Command) -> str:
    options = [each for each in command.params if isinstance(each, click.Option)]
    usage = " ".join(["flappy", name, *command.collect_usage_pieces(click.Context(command))])
    parts = [f"### {name}", f"`{usage}`", inspect.cleandoc(command.help or "")]
    if rows := [describe_option(option) for option in options if not option.hidden]:
        parts.append(format_table(["Option", "Values", "Default", "Meaning"], rows))
    return "\n\n".join(parts)


def describe_field(field: Field) -> tuple[str, str, str, str]:
    names = ", ".join(f"`{name}`" for name in (field.key, field.flag) if name)
    return names, field.limits, f"`{field.default}`", field.description


def describe_rule(key: str) -> tuple[str, str, str, str]:
    limit, field = RULE_LIMITS[key], FIELDS[f"rules.{key}"]
    count = f"1 to {limit.max_count} values, each " if limit.max_count else ""
    default = format_value(msgspec.structs.asdict(GameRules())[key]).replace(",", ", ")
    values = f"{count}{limit.minimum} to {limit.maximum} {limit.unit}"
    return f"`{key}`", values, default, field.description


def format_reference() -> str:
    names = list(flappy.commands)
    headings = [*names, "Training settings", "Custom rules"]
    fields = [field for field in FIELDS.values() if not field.key.startswith("rules.")]
    fields.sort(key=lambda field: field.key.rpartition(".")[0])
    header = "Key", "Values", "Default", "Meaning"
    return TEMPLATE.format(
        contents=" · ".join(f"[{each}](#{each.lower().replace(' ', '-')})" for each in headings),
        introduction=inspect.cleandoc(flappy.help or ""),
        commands="\n\n".join(format_command(name, flappy.commands[name]) for name in names),
        settings=format_table(header, map(describe_field, fields)),
        rules=format_table(header, map(describe_rule, RULE_LIMITS)),
    )


if __name__ == "__main__":
    REFERENCE_PATH.write_text(format_reference(), encoding="utf-8", newline="\n")
