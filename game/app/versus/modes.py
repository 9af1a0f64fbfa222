"""Creates the screen of a Versus mode."""

from game.app.core.app import App, Screen
from game.app.versus.battle import BattleScreen
from game.app.versus.opponent_choice import OpponentChoice
from game.app.versus.race import RaceScreen
from game.lab.agent import BasePolicy
from game.world.rules import GameVariant


def create_versus_screen(
    app: App,
    agent: str | BasePolicy | OpponentChoice | None = None,
    variant: GameVariant | None = None,
    mode: str | None = None,
) -> Screen:
    """`mode` is "battle", "race" or "stump". By default, a given `agent` is raced."""
    mode = mode or ("race" if agent else "battle")
    if not isinstance(agent, OpponentChoice):
        agent = OpponentChoice(app, agent, variant or app.profile.variant)
    return (RaceScreen if mode == "race" else BattleScreen)(app, agent, variant)
