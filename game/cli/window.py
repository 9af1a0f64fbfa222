"""The commands that open the window."""

import signal
from pathlib import Path
from typing import Any

import click

from game.cli.terminal import (
    SEED_TYPE,
    combine_decorators,
    create_variant_options,
    handle_interrupt,
)
from game.world.simulation import convert_to_gaps
from saves.files import get_data_directory

_MODE_SCREENS = {
    "classic": "play",
    "marathon": "marathon",
    "daily": "daily",
    "two-players": "duel",
    "practice": "practice",
}
_window_options = combine_decorators(
    create_variant_options("By default, the last one chosen.", "By default, the last one chosen."),
    click.option("--seed", type=SEED_TYPE, help="Give every game the same pipes."),
)


def open_window(**options: Any) -> None:
    from game.app.main import run

    # KeyboardInterrupt lets the window save its scores and stop its training run.
    with handle_interrupt(signal.default_int_handler):
        run(**options)


def _parse_pipes(context: click.Context, option: click.Parameter, text: str) -> list[Any]:
    try:
        pipes: list[Any] = [tuple(map(int, pipe.split(":"))) for pipe in text.split(",") if pipe]
        convert_to_gaps(pipes)
    except ValueError as error:
        message = f"write TOP:SIZE for each, like 100:130,170:100 ({error})"
        raise click.BadParameter(message) from error
    return pipes


@click.command()
@click.option("--mode", type=click.Choice(_MODE_SCREENS), default="classic", show_default=True)
@_window_options
def play(mode: str, **options: Any) -> None:
    """Play by hand."""
    has_rules = any(options[name] for name in ("difficulty", "spacing", "custom_rules"))
    if has_rules and mode in ("marathon", "daily"):
        raise click.UsageError(
            f"--mode {mode} has its own rules, so it takes no --difficulty, --spacing or --rules."
        )
    if mode == "daily" and options["seed"] is not None:
        raise click.UsageError("--mode daily takes its pipes from the date, so it takes no --seed.")
    open_window(screen=_MODE_SCREENS[mode], **options)


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--race", is_flag=True, help="Race its ghost, on the same pipes.")
@click.option(
    "--gif",
    "gif_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a GIF of it, and open no window.",
)
@click.option(
    "--seconds",
    type=click.IntRange(1, 300),
    default=30,
    show_default=True,
    help="The GIF shows this much of a longer game: its end.",
)
def replay(path: Path, race: bool, gif_path: Path | None, seconds: int) -> None:
    """Open a recorded game. Of several in a file or a directory, it opens the longest."""
    from game.app.render.timeline import create_timeline
    from game.lab.recordings import RecordingStore, read_longest_recording
    from game.progress import create_progress_bar, update_progress_bar

    if race and gif_path:
        raise click.UsageError("--race opens the window, so it cannot go with --gif.")
    if gif_path and gif_path.suffix.lower() != ".gif":
        raise click.UsageError(f"--gif needs a file name that ends in .gif, not {gif_path.name!r}.")
    timeline = create_timeline(read_longest_recording(path))
    recording = timeline.recording
    if gif_path:
        skin = "agent" if recording.mode == "agent" else "player"
        with create_progress_bar("GIF") as bar:
            for progress in timeline.export_gif(gif_path, skin, seconds):
                update_progress_bar(bar, progress)
        click.echo(f"Score {recording.score:,}. Saved {gif_path}.")
        return
    is_received = not RecordingStore(get_data_directory()).is_played_here(recording)
    if race:
        open_window(screen="ghost_race", arguments=(recording, is_received))
    else:
        open_window(screen="replay", arguments=(timeline, is_received))


@click.command()
@click.argument("agent", required=False)
@_window_options
@click.option(
    "--pipes", default="", callback=_parse_pipes, help="The first pipes: TOP:SIZE,TOP:SIZE..."
)
def watch(**options: Any) -> None:
    """Watch an agent fly, and see what it sees."""
    open_window(screen="watch", **options)


@click.command()
@click.argument("agent", required=False)
@_window_options
def versus(**options: Any) -> None:
    """Race an agent, or an opponent such as Falcon, through the same pipes."""
    open_window(screen="versus", **options)
