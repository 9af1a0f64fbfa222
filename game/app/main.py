"""Entry point of the desktop UI."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import pygame
from threadpoolctl import threadpool_limits

from game.app.core.app import App
from game.app.menu.screen import MenuScreen
from game.app.navigation import create_screen
from game.app.window import Window, initialize_display
from game.lab.agent import load_agent
from game.lab.policies.loading import is_policy_file, load_policy
from game.lab.rule_sets import resolve_variant
from game.world.rules import CustomRules, Difficulty, GameVariant, Spacing
from game.world.simulation import PipeSequence
from saves.agent_store import LATEST_SUFFIX, AgentStore
from saves.checkpoint import SUFFIX
from saves.files import get_data_directory


def run(**options: Any) -> None:
    """Run the UI until the window closes. `options` are those of `create_window`."""
    try:
        with closing(create_window(**options)) as window:
            window.run()
    finally:
        pygame.mixer.quit()
        pygame.display.quit()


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
    """Create the window with `screen` open: a name for `create_screen`, which gets `arguments`.

    A `difficulty` or `spacing` of None selects the saved setting. `agent` is for Versus and Watch,
    and `pipes` fixes the initial pipe sequence of Watch.
    """
    # The networks are too small to gain from BLAS threads, which would compete with training.
    threadpool_limits(1)
    store = AgentStore(get_data_directory())
    policy = load_policy(store, agent) if agent and is_policy_file(store, agent) else agent
    initialize_display()
    app = App(store)
    app.seed = seed
    if agent and (store.has_agent(agent) or agent.endswith((SUFFIX, LATEST_SUFFIX))):
        rule_set = load_agent(store, agent).rule_set
        if isinstance(rule_set, CustomRules):  # it would be lost under any other rules
            app.variant = GameVariant(rule_set)
    app.variant = resolve_variant(app.variant, difficulty, spacing, custom_rules)
    app.open_screen(MenuScreen(app))
    if screen == "versus":
        from game.app.versus.lobby import create_versus_screen  # kept off the launch path

        app.open_screen(create_versus_screen(app, policy))
    elif screen != "menu":
        arguments = (policy, pipes) if screen == "watch" else arguments
        app.open_screen(create_screen(screen, app, *arguments))
    return Window(app)
