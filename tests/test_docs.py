"""The manual agrees with the code: its reference, its links and its commands."""

import re
import shlex
from pathlib import Path

import click
import pytest

from docs.make_reference import REFERENCE_PATH, format_reference
from game.cli import flappy
from game.errors import FlappyLabError
from game.lab.training.config.parse import parse_settings

ROOT = Path(__file__).parents[1]
PAGE_PATHS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# The reference shows usage lines, and the changelog the commands of earlier releases.
MANUAL_PATHS = [path for path in PAGE_PATHS if path.name not in ("reference.md", "CHANGELOG.md")]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PLACEHOLDER = re.compile(r"[A-Z_]+(\.\.\.)?")  # such as AGENT or PATH...


def read_prose(path):
    return CODE_BLOCK.sub("", path.read_text(encoding="utf-8"))


def list_anchors(path):
    headings = re.findall(r"^#+ (.+)", read_prose(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_broken_links(path):
    broken_links = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", read_prose(path)):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(link)
    return broken_links


def list_commands(path):
    """Return the arguments of each `flappy` command in a shell block or in inline code."""
    blocks = CODE_BLOCK.findall(path.read_text(encoding="utf-8"))
    lines = [line for language, code in blocks if language == "sh" for line in code.splitlines()]
    lines += re.findall(r"`([^`]+)`", read_prose(path))
    matches = (re.search(r"(?:^|\s)flappy\s([^>]*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in matches if match]


def check_command(arguments):
    """Parse without running. Paths need not exist, and prose may omit required parameters."""
    if not arguments or PLACEHOLDER.fullmatch(arguments[0]):
        return
    if arguments[0] not in flappy.commands:
        raise click.UsageError(f"{arguments[0]!r} is not a command.")
    command = flappy.commands[arguments[0]]
    context = click.Context(command)
    values, extra_arguments, parameters = command.make_parser(context).parse_args(arguments[1:])
    if extra_arguments:
        raise click.UsageError(f"Unexpected arguments: {extra_arguments}")
    for option in (each for each in parameters if isinstance(each, click.Option)):
        for value in values[option.name] if option.multiple else [values[option.name]]:
            if option.is_flag or isinstance(option.type, click.Path):
                continue
            if option.name == "set":
                parse_settings(value)
            elif not PLACEHOLDER.fullmatch(value):
                option.type.convert(value, option, context)


def test_the_reference_is_current():
    is_current = REFERENCE_PATH.read_text(encoding="utf-8") == format_reference()
    assert is_current, "Run `python -m docs.make_reference`."


@pytest.mark.parametrize("path", PAGE_PATHS, ids=lambda path: path.name)
def test_links_resolve(path):
    assert list_broken_links(path) == []


@pytest.mark.parametrize("path", MANUAL_PATHS, ids=lambda path: path.name)
def test_commands_parse(path, subtests):
    for arguments in list_commands(path):
        with subtests.test(shlex.join(arguments)):
            check_command(arguments)


def test_a_missing_page_or_anchor_is_found(tmp_path):
    path = tmp_path / "page.md"
    path.write_text("## A `title`, too\n[a](#a-title-too) [b](page.md#other) [c](other.md)")
    assert list_broken_links(path) == ["page.md#other", "other.md"]


@pytest.mark.parametrize(
    "text",
    [
        "`flappy fly`",
        "`flappy train mine\n--stepz 5`",
        "`flappy train mine --set rewards.crush=1`",
        "```sh\nuv run flappy evaluate mine --difficulty extreme  # a comment\n```",
        "```sh\nflappy verify mine yours > verdict.txt\n```",
    ],
)
def test_an_invalid_command_is_found(tmp_path, text):
    path = tmp_path / "page.md"
    path.write_text(text)
    (arguments,) = list_commands(path)
    with pytest.raises((click.UsageError, FlappyLabError)):
        check_command(arguments)
