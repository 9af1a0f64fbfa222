"""Entry point of the desktop UI."""

import signal
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pygame
from threadpoolctl import threadpool_limits

from game.app.core.app import App
from game.app.routes import Route
from game.app.window import Window, initialize_display
from game.jobs import BackgroundJob
from game.lab.agent import Agent
from game.lab.policies.loading import load_policy
from game.lab.rule_sets import resolve_variant
from game.lab.training.tensorflow_setup import find_uncompiled_tensorflow, load_tensorflow
from game.world.rules import CustomRules, Difficulty, GameVariant, Spacing
from game.world.simulation import PipeSequence
from saves.agent_store import AgentStore
from saves.files import get_data_directory

# Each system has three. On Windows, `Signals` also has members that `getsignal` rejects.
EXIT_SIGNALS = [
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
]


def run(**options: Any) -> None:
    """Run the UI until the window closes. `options` are those of `create_window`.

    A signal ends it between two frames, so that the game in progress is saved whole.
    """
    received_signals: list[int] = []

    def request_exit(number: int, frame: object) -> None:
        received_signals.append(number)
        window.is_exit_requested = True

    try:
        with closing(create_window(**options)) as window:
            for number in EXIT_SIGNALS:
                if signal.getsignal(number) is not signal.SIG_IGN:  # ignored under nohup
                    signal.signal(number, request_exit)
            if find_uncompiled_tensorflow():  # after an installation: its first import is slow
                BackgroundJob(load_tensorflow, is_low_priority=True).stop()
            window.run()
    except Exception:
        # The report of the error blocks in native code, where no Python handler runs.
        for number in EXIT_SIGNALS:
            if signal.getsignal(number) is request_exit:
                signal.signal(number, signal.SIG_DFL)
        raise
    finally:
        pygame.mixer.quit()
        pygame.display.quit()
    if received_signals:
        raise SystemExit(128 + received_signals[0])


def create_window(
    screen: str = "menu",
    agent: str | None = None,
    difficulty: Difficulty | None = None,
    spacing: Spacing | None = None,
    custom_rules: CustomRules | None = None,
    seed: int | None = None,
    pipes: PipeSequence = (),
    arguments: Sequence[object] = (),
) -> Window:
    """Create the window with `screen` open: the name of a `Route`, which gets `arguments`.

    `agent` is for Versus and Watch, and `pipes` fixes Watch's first pipes. The rules default to
    those on which `agent` trained, and otherwise to the saved setting.
    """
    # The networks are too small to gain from BLAS threads, which would compete with training.
    threadpool_limits(1)
    route, store = Route[screen.upper()], AgentStore(get_data_directory())
    is_opponent_name = route is Route.VERSUS and agent and _may_name_opponent(store, agent)
    policy = load_policy(store, agent) if agent and not is_opponent_name else agent
    initialize_display()
    app = App(store)
    app.seed = seed
    variant = GameVariant("general") if route is Route.WATCH else app.profile.variant
    if isinstance(policy, Agent):
        variant = GameVariant(policy.rule_set)
    variant = resolve_variant(variant, difficulty, spacing, custom_rules)
    if route is Route.WATCH:
        arguments = policy, pipes, variant
    else:
        app.profile.variant = variant
        arguments = (policy, None, *arguments) if route is Route.VERSUS else arguments
    app.open_screen(Route.MENU)
    if route is not Route.MENU:
        app.open_screen(route, *arguments)
    return Window(app)


def _may_name_opponent(store: AgentStore, reference: str) -> bool:
    """An agent or a file takes precedence over a built-in opponent of the same name."""
    return reference.isalpha() and not (store.has_agent(reference) or Path(reference).exists())
