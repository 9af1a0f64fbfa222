"""The `flappy` command: argument parsing and output. Each command imports only what it needs."""

import pkgutil
import sys
from collections import UserDict
from typing import Any

import click

from game.cli import window
from game.cli.terminal import EXIT_INTERRUPTED
from game.errors import USER_ERRORS, format_error
from game.progress import print_error

# The module in `game.cli` that defines each command.
_COMMAND_MODULES = {
    "play": "window",
    "watch": "window",
    "versus": "window",
    "replay": "window",
    "train": "training",
    "champion": "training",
    "agents": "evaluation",
    "evaluate": "evaluation",
    "verify": "evaluation",
    "record": "record",
    "transitions": "record",
    "tournament": "evaluation",
    "reproduce": "evaluation",
    "exercises": "exercises",
    "grade": "exercises",
    "rules": "rules",
    "study": "study",
    "plot": "plot",
}


class LazyCommands(UserDict[str, Any]):
    """Imports a command's module when the command is needed, so that the window opens sooner."""

    def __getitem__(self, name: str) -> Any:
        return pkgutil.resolve_name(f"game.cli.{self.data[name]}:{name}")


@click.group(
    commands=LazyCommands(_COMMAND_MODULES),
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="flappy-lab")
@click.pass_context
def flappy(context: click.Context) -> None:
    """Play Flappy Bird, race an AI, and watch one learn. With no command, opens the menu.

    An AGENT is a name from `flappy agents`, NAME:latest for a run's last checkpoint, an agent
    file, or a .py file with your own policy.
    """
    if context.invoked_subcommand is None:
        window.open_window()


def main() -> None:
    """Every error that the user can act on ends as one line on standard error."""
    # A name that the terminal's encoding cannot represent must not end the program.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(flappy(prog_name="flappy", standalone_mode=False))
    except click.ClickException as error:
        print_error(f"flappy: {' '.join(error.format_message().split())}")
        sys.exit(error.exit_code)
    except USER_ERRORS as error:
        print_error(f"flappy: {format_error(error)}")
        sys.exit(1)
    except click.Abort:
        sys.exit(EXIT_INTERRUPTED)
