"""Every screen that another feature can open, and the callable that creates it.

A screen's module is imported when it first opens, which keeps launch quick and the feature
packages independent of each other. Each callable takes the `App` first.
"""

from enum import StrEnum


class Route(StrEnum):
    MENU = "game.app.menu.screen:MenuScreen"
    SETTINGS = "game.app.menu.settings:SettingsScreen"
    CUSTOM = "game.app.menu.custom:CustomScreen"

    PLAY = "game.app.play.classic:PlayScreen"
    MARATHON = "game.app.play.marathon:MarathonScreen"
    DAILY = "game.app.play.daily:DailyScreen"
    DUEL = "game.app.play.duel:DuelScreen"
    PRACTICE = "game.app.play.practice:PracticeScreen"
    COACH = "game.app.play.coach:CoachScreen"
    BIRDS = "game.app.play.birds:BirdsScreen"

    VERSUS = "game.app.versus.modes:create_versus_screen"

    HISTORY = "game.app.replays.history:HistoryScreen"
    REPLAY = "game.app.replays.replay:create_replay_screen"
    GHOST_RACE = "game.app.replays.ghost_race:GhostRaceScreen"

    AGENTS = "game.app.agents.agent_list:AgentsScreen"
    AGENT = "game.app.agents.agent_page:AgentScreen"
    WATCH = "game.app.agents.watch:WatchScreen"
    TOURNAMENT = "game.app.agents.tournament:TournamentScreen"

    TRAIN = "game.app.train.screen:TrainScreen"
    TRAIN_MORE = "game.app.train.screen:create_continuation_screen"
    TRAIN_OFFLINE = "game.app.train.screen:create_offline_screen"
    LEARNING_REPLAY = "game.app.train.learning_replay:LearningReplayScreen"
