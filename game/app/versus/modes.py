"""Creates the screen of a Versus mode."""

from game.app.core.app import App, Screen
from game.app.versus.battle import BattleScreen
from game.app.versus.opponent_choice import OpponentChoice
from game.app.versus.race import RaceScreen
from game.app.versus.stump import StumpScreen
from game.lab.agent import BasePolicy
from game.world.rules import CustomRules, GameVariant


def create_versus_screen(
    app: App,
    agent: str | BasePolicy | OpponentChoice | None = None,
    variant: GameVariant | None = None,
    mode: str | None = None,
) -> Screen:
    """`mode` is "battle", "race" or "stump". By default, a given `agent` is raced."""
    mode = mode or ("race" if agent else "battle")
    if mode == "stump":
        # The player's difficulty suits a person. The AI masters wide gaps in a lesson or two.
        variant = variant or app.profile.variant
        is_custom = isinstance(variant.rule_set, CustomRules)
        return StumpScreen(app, variant if is_custom else variant._replace(rule_set="hard"))
    if not isinstance(agent, OpponentChoice):
        agent = OpponentChoice(app, agent, variant or app.profile.variant)
    return (RaceScreen if mode == "race" else BattleScreen)(app, agent, variant)
