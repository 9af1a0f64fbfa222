"""The commands that open the window."""

from pathlib import Path
from typing import Any

import click

from game.app.error_report import report_fatal_errors
from game.cli.terminal import combine_decorators, create_variant_options
from game.world.seeds import MAX_USER_SEED, is_episode_seed
from game.world.simulation import convert_to_gaps
from saves.files import get_data_directory

_MODE_SCREENS = {
    "classic": "play",
    "marathon": "marathon",
    "daily": "daily",
    "two-players": "duel",
    "practice": "practice",
}
_SAVED_DEFAULT = "By default, the last one chosen."
_AGENT_DEFAULT = "By default, the one that AGENT trained on, or else the last one chosen."


def open_window(**options: Any) -> None:
    with report_fatal_errors(has_arguments=bool(options)):
        from game.app.main import run

        run(**options)


def _check_seed(context: click.Context, option: click.Parameter, seed: int | None) -> int | None:
    if seed is not None and not is_episode_seed(seed):
        raise click.BadParameter(
            f"{seed} is neither from 0 to {MAX_USER_SEED} nor a seed that `flappy evaluate` prints."
        )
    return seed


_seed_option = click.option(
    "--seed",
    type=int,
    callback=_check_seed,
    help="Give every game the same pipes. A seed from `flappy evaluate` gives that game's.",
)
_agent_options = combine_decorators(
    click.argument("agent", required=False),
    create_variant_options(
        _AGENT_DEFAULT, "By default, standard for an AGENT, or else the last one chosen."
    ),
    _seed_option,
)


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
@create_variant_options(_SAVED_DEFAULT, _SAVED_DEFAULT)
@_seed_option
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
    from game.app.render.timeline import simulate_timeline
    from game.jobs import run_to_completion
    from game.lab.race_text import describe_outcome, format_scores
    from game.lab.recordings import RecordingStore, read_longest_recording
    from game.progress import create_progress_bar, update_progress_bar

    if race and gif_path:
        raise click.UsageError("--race opens the window, so it cannot go with --gif.")
    if gif_path and gif_path.suffix.lower() != ".gif":
        raise click.UsageError(f"--gif needs a file name that ends in .gif, not {gif_path.name!r}.")
    timeline = run_to_completion(simulate_timeline(read_longest_recording(path)))
    recording = timeline.recording
    if race and recording.is_battle:
        raise click.UsageError(f"{path} is a battle, which has no ghost. Leave out --race.")
    if gif_path:
        with create_progress_bar("GIF") as bar:
            for progress in timeline.export_gif(gif_path, seconds):
                update_progress_bar(bar, progress)
        outcome = f" {describe_outcome(recording)}." if recording.opponent else ""
        click.echo(f"Score {format_scores(recording)}.{outcome} Saved {gif_path}.")
        return
    is_received = not RecordingStore(get_data_directory()).is_played_here(recording)
    if race:
        open_window(screen="ghost_race", arguments=(recording, is_received))
    else:
        open_window(screen="replay", arguments=(timeline, is_received))


@click.command()
@_agent_options
@click.option(
    "--pipes", default="", callback=_parse_pipes, help="The first pipes: TOP:SIZE,TOP:SIZE..."
)
def watch(**options: Any) -> None:
    """Watch an agent fly, and see what it sees. It opens on the rules that AGENT trained on."""
    open_window(screen="watch", **options)


@click.command()
@_agent_options
@click.option(
    "--mode",
    type=click.Choice(("battle", "race", "stump")),
    help="By default, race with an AGENT, and battle without one.",
)
def versus(mode: str | None, **options: Any) -> None:
    """Battle or race an agent, or an opponent such as Falcon, or try to stump an AI.

    A trained AGENT is met on the rules that it trained on, unless an option names others.
    """
    if mode == "stump" and options["agent"]:
        raise click.UsageError("--mode stump trains its own AI, so it takes no AGENT.")
    if mode == "stump" and options["difficulty"] in ("easy", "moderate"):
        raise click.UsageError(
            "--mode stump opens on Hard. Choose another difficulty on its screen."
        )
    open_window(screen="versus", arguments=(mode,), **options)
