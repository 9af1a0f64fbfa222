"""What the commands share: Ctrl-C and common options."""

import os
import signal
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

from game.lab.rule_sets import load_rules
from game.world.rules import DIFFICULTIES, SPACINGS, CustomRules, GameVariant
from game.world.seeds import MAX_USER_SEED
from saves.files import get_data_directory

type Command = Callable[..., None]
type Decorator = Callable[[Command], Command]

EXIT_INTERRUPTED = 130
_STOP_SIGNALS = [
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
]
_RULES_REFERENCE = "flappy.rules_reference"
SEED_TYPE = click.IntRange(0, MAX_USER_SEED)


@contextmanager
def handle_interrupt(handler: Callable[..., object]) -> Iterator[None]:
    """Call `handler` on Ctrl-C, a request to terminate, or the closing of the terminal.

    A signal that the process was started ignoring, as under `nohup`, stays ignored.
    """

    def handle_signal(number: int, frame: object) -> None:
        if signal.Signals(number).name == "SIGHUP":
            _discard_terminal_output()
        handler(number, frame)

    with ExitStack() as cleanup:
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                cleanup.callback(signal.signal, number, signal.signal(number, handle_signal))
        yield


@contextmanager
def defer_interrupt() -> Iterator[threading.Event]:
    """An interrupt sets the event, so that the command can save. A second Ctrl-C exits at once."""
    interrupted = threading.Event()

    def record_interrupt(number: int, frame: object) -> None:
        # Not for the other signals: a closing terminal and its shell each send SIGHUP.
        if interrupted.is_set() and number == signal.SIGINT:
            os._exit(EXIT_INTERRUPTED)
        interrupted.set()

    with handle_interrupt(record_interrupt):
        yield interrupted


def _discard_terminal_output() -> None:
    """A write to a closed terminal or pipe raises OSError, which would abort the save."""
    with Path(os.devnull).open("wb") as null_device:
        for descriptor in (1, 2):
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                os.dup2(null_device.fileno(), descriptor)


def combine_decorators(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _load_rules(context: click.Context, option: click.Parameter, reference: str | None) -> Any:
    context.meta[_RULES_REFERENCE] = reference
    return None if reference is None else load_rules(get_data_directory(), reference)


rules_option = click.option(
    "--rules",
    "custom_rules",
    metavar="NAME_OR_FILE",
    callback=_load_rules,
    help="Custom rules in place of a difficulty: a name from `flappy rules`, or a TOML file.",
)


def get_variant_flags(variant: GameVariant) -> list[str]:
    """Return the options that select `variant` in another command for the same agent."""
    flags = ["--spacing", variant.spacing]
    if not isinstance(variant.rule_set, CustomRules):
        return ["--difficulty", variant.name, *flags]
    # Without --rules, these are the agent's own rules, which every command uses by default.
    reference = click.get_current_context().meta[_RULES_REFERENCE]
    return ["--rules", reference, *flags] if reference else flags


def create_variant_options(difficulty_help: str, spacing_help: str) -> Decorator:
    """The command receives the arguments of `resolve_variant`."""
    return combine_decorators(
        rules_option,
        click.option("--difficulty", type=click.Choice(DIFFICULTIES), help=difficulty_help),
        click.option("--spacing", type=click.Choice(SPACINGS), help=spacing_help),
    )
