"""The Teach it screen: trains an agent on the player's own games, and compares the two."""

from functools import partial

from pygame import FRect

from assets.palette import BLUE, GOLD, GREEN, INSET, MUTED, PANEL, RED, TEXT
from game.app.core.app import App, Screen
from game.app.core.training_run import TrainingRun
from game.app.play.classic import PlayScreen
from game.app.render.playback import AgentPlayback
from game.app.render.scene import BirdState, RenderState, Scene
from game.app.render.timestep import FixedTimestep
from game.app.shared import components, formatting, legacy
from game.app.shared.dialogs import Picker
from game.app.shared.legacy import split_columns
from game.app.train import teaching
from game.app.train.screen import open_training
from game.app.train.teaching import MIN_MINUTES, RECOMMENDED_MINUTES, Demonstrations, Sufficiency
from game.app.ui.canvas import Canvas
from game.app.ui.widgets import Action, Widgets
from game.app.versus.lobby import VersusScreen
from game.jobs import BackgroundJob
from game.lab.agent import load_agent
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.evaluation.results import EvaluationResult
from game.lab.training.dataset import STEPS_PER_MINUTE, get_rules_key
from game.world.rules import GameVariant, RuleSet
from saves.checkpoint import DatasetSummary

_LEFT, _RIGHT = FRect(20, 68, 300, 512), FRect(640, 68, 300, 512)
_FIELD = FRect(336, 68, 288, 512)
_VERDICTS: dict[Sufficiency, tuple[str, str, str]] = {
    "too_little": (
        "Too little play",
        f"Under {MIN_MINUTES} minutes it may fly no better than you. You can still try.",
        RED,
    ),
    "some": (
        "Enough to try",
        f"More play will still help it. Aim for {RECOMMENDED_MINUTES} minutes.",
        GOLD,
    ),
    "enough": ("Plenty of play", "That is enough for it to learn well.", GREEN),
}
_INTRODUCTION = {  # by icon
    "eye": "It starts out knowing nothing, and studies only your games.",
    "target": "It learns from your crashes too, so it can end up better than you.",
    "flag": "In under a minute you can race it, or let it practise further.",
}
_SIMILAR_RATIO = 1.3  # closer than this, a few dozen crashes cannot tell two players apart


class TeachScreen(Screen):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.playback: AgentPlayback | None = None  # of the taught agent
        self.evaluation: BackgroundJob[EvaluationResult] | None = None
        self.training: TrainingRun | None = None  # on the player's history, until it ends
        self._error = ""
        self._timestep = FixedTimestep()
        self._empty_scene = Scene(app.profile.preferences)
        self._groups = teaching.list_demonstrations(app.recordings)
        self.rule_set = app.profile.variant.rule_set
        if self._groups and not self.demonstrations.entries:
            self.rule_set = self._groups[0].rule_set
        self._select_rule_set(self.rule_set)

    @property
    def demonstrations(self) -> Demonstrations:
        key = get_rules_key(self.rule_set)
        groups = (group for group in self._groups if get_rules_key(group.rule_set) == key)
        return next(groups, Demonstrations(self.rule_set, []))

    @property
    def is_animating(self) -> bool:
        return bool(self.playback or self.training)

    def update(self, seconds: float) -> None:
        if not self.training and teaching.is_teaching(self.app.training.run):
            self._follow_training()  # which began before this screen was opened
        if self.training and not self.training.job.is_running:
            self._error = self.training.job.error
            self.training, self.shows_training = None, False
            self._load_taught_agent()
        if self.evaluation:
            self.evaluation.poll()
        if self.playback and not self.app.profile.preferences.reduced_motion:
            self.playback.scene.update(seconds)
            for _ in range(self._timestep.advance(seconds)):
                self.playback.step()
                if self.playback.is_episode_over:
                    self.playback.start_episode(self.app.get_next_seed(), self._get_variant())

    def on_resume(self) -> None:
        self._groups = teaching.list_demonstrations(self.app.recordings)
        if self._groups and not self.demonstrations.entries:
            self._select_rule_set(self._groups[0].rule_set)

    def on_close(self) -> None:
        self._clear_taught_agent()

    def draw(self, ui: Widgets) -> None:
        canvas = ui.canvas
        components.draw_header(ui, self.app, "Teach it")
        canvas.draw_panel(_LEFT)
        canvas.draw_panel(_RIGHT)
        self._draw_demonstrations(ui, _LEFT.inflate(-40, -40))
        area = _RIGHT.inflate(-40, -40)
        if self.playback:
            self.playback.draw(canvas, _FIELD, self._timestep.interpolation_alpha)
            self._draw_comparison(ui, area, self.playback)
        else:
            self._empty_scene.draw(canvas, _FIELD, RenderState(0, 0, [], [BirdState("agent")]))
            canvas.mask_corners(_FIELD)
            self._draw_status(ui, area)

    def _draw_demonstrations(self, ui: Widgets, area: FRect) -> None:
        canvas, group = ui.canvas, self.demonstrations
        canvas.draw_text("Your play", (area.x, area.y + 12), 22, GOLD, "display")
        name = formatting.format_rule_set(self.rule_set)
        if len(self._groups) > 1:
            rect = area.x, area.y + 40, area.w, 36
            ui.draw_button(rect, name, self._open_picker, icon="list", enabled=not self.training)
        else:
            canvas.draw_text(f"On {name}", (area.x, area.y + 58), 15, MUTED, width=area.w)
        statistics = {"Time": _format_duration(group.minutes), "Games": f"{len(group.entries):,}"}
        cells = split_columns((area.x, area.y + 106, area.w, 0), 2)
        for cell, (label, value) in zip(cells, statistics.items(), strict=True):
            legacy.draw_statistic(canvas, label, value, cell.topleft, cell.w)

        heading, advice, color = _VERDICTS[group.sufficiency]
        if not group.entries:
            heading, color = "No games yet", MUTED
            advice = (
                "Every game of Classic, Daily and Versus is recorded. Play some, and come back."
            )
        _draw_meter(canvas, FRect(area.x, area.y + 170, area.w, 12), group.minutes, color)
        canvas.draw_text(heading, (area.x, area.y + 238), 20, color, "display")
        canvas.draw_paragraph(advice, (area.x, area.y + 258, area.w, 90), 14, MUTED)

        is_next = bool(group.entries) and not (self.playback or self.training)
        ui.draw_button(
            (area.x, area.bottom - 104, area.w, 52),
            "Teach it again" if self.playback else "Teach it",
            self._start_teaching,
            "primary" if is_next else "plain",
            enabled=bool(group.entries) and not self.training,
            default=is_next,
        )
        ui.draw_button(
            (area.x, area.bottom - 42, area.w, 42),
            "Play more" if group.entries else "Play",
            self._open_play,
            "plain" if group.entries else "primary",
            icon="play",
            default=not (group.entries and (self.playback or is_next)),
        )

    def _draw_status(self, ui: Widgets, area: FRect) -> None:
        canvas = ui.canvas
        canvas.draw_text("Your pupil", (area.x, area.y + 12), 22, BLUE, "display")
        for index, (icon, text) in enumerate(_INTRODUCTION.items()):
            y = area.y + 46 + 62 * index
            canvas.draw_icon(icon, (area.x + 12, y + 12), 22, BLUE)
            canvas.draw_paragraph(text, (area.x + 38, y, area.w - 38, 60), 14, MUTED)
        if self._error:
            canvas.draw_paragraph(self._error, (area.x, area.y + 270, area.w, 200), 14, RED)
        if training := self.training:
            status = "Studying your games" if training.job.last_value else "Getting ready"
            canvas.draw_text(status, (area.x, area.y + 290), 20, TEXT, "display")
            bar = area.x, area.y + 316, area.w, 12
            canvas.draw_progress_bar(bar, training.progress, BLUE, INSET)
            rect = area.x, area.bottom - 42, area.w, 42
            is_enabled = not training.job.is_stopping
            ui.draw_button(rect, "Stop", training.job.stop, icon="stop", enabled=is_enabled)

    def _draw_comparison(self, ui: Widgets, area: FRect, playback: AgentPlayback) -> None:
        canvas, name, dataset = ui.canvas, playback.agent.name, self._dataset
        canvas.draw_text(name, (area.x, area.y + 12), 22, BLUE, "display", width=area.w)
        duration = _format_duration(dataset.step_count / STEPS_PER_MINUTE)
        canvas.draw_text(f"Learned from {duration} of your play", (area.x, area.y + 42), 14, MUTED)
        assert self.evaluation
        result = self.evaluation.last_value
        text_area = area.x, area.y + 258, area.w, 100
        if error := self._error or self.evaluation.error:
            canvas.draw_paragraph(error, text_area, 14, RED)
        elif result and result.is_finished:
            _draw_scores(canvas, area.move(0, 84), dataset, result)
            heading, advice, color = _describe_comparison(dataset, result)
            canvas.draw_text(heading, (area.x, area.y + 238), 20, color, "display", width=area.w)
            canvas.draw_paragraph(advice, text_area, 14, MUTED)
        else:
            canvas.draw_text("Testing it on new pipes", (area.x, area.y + 130), 15, MUTED)
            progress = result.progress if result else 0
            canvas.draw_progress_bar((area.x, area.y + 150, area.w, 12), progress, BLUE, INSET)
        race_rect = area.x, area.bottom - 104, area.w, 52
        race = partial(self._open_race, name)
        ui.draw_button(race_rect, "Race it", race, "primary", icon="flag", default=True)
        practise = partial(self._continue_training, name)
        rect = area.x, area.bottom - 42, area.w, 42
        ui.draw_button(rect, "Let it practise alone", practise, icon="curve")

    def _open_picker(self) -> None:
        def select(rule_set: RuleSet) -> None:
            self._select_rule_set(rule_set)

        items = [
            Action(
                formatting.format_rule_set(group.rule_set),
                partial(select, group.rule_set),
                detail=_format_duration(group.minutes),
            )
            for group in self._groups
        ]
        self.app.navigator.open_screen(Picker(self.app, "Which games?", items))

    def _select_rule_set(self, rule_set: RuleSet) -> None:
        self.rule_set, self._error = rule_set, ""
        self._load_taught_agent()

    def _get_variant(self) -> GameVariant:
        """The spacing is that of the newest game, so that the agent is tested as it was taught."""
        entries = self.demonstrations.entries
        is_wide = entries and entries[0].variant_key.endswith("/wide")
        return GameVariant(self.rule_set, "wide" if is_wide else "standard")

    def _load_taught_agent(self) -> None:
        self._clear_taught_agent()
        store = self.app.store
        with self.app.notifications.report_errors():
            entry = teaching.find_taught_agent(store, self.rule_set)
            if not (entry and entry.metadata and entry.metadata.dataset):
                return
            self._dataset = entry.metadata.dataset
            self.playback = AgentPlayback(
                self.app.profile.preferences, load_agent(store, entry.name)
            )
            self.playback.start_episode(self.app.get_next_seed(), self._get_variant())
            arguments = store, entry.name, self._get_variant()
            self.evaluation = BackgroundJob()
            self.evaluation.start(teaching.evaluate_taught_agent, *arguments)

    def _clear_taught_agent(self) -> None:
        if self.evaluation:
            self.evaluation.stop()
        self.playback = self.evaluation = self.focus = None

    def _start_teaching(self) -> None:
        self.app.training.start_run(teaching.create_teaching_options(self.app.store, self.rule_set))
        self._follow_training()

    def _follow_training(self) -> None:
        self.training, self.shows_training, self._error = self.app.training.run, True, ""
        self._clear_taught_agent()

    def _open_play(self) -> None:
        self.app.profile.select_variant(self.rule_set)
        self.app.navigator.open_screen(PlayScreen(self.app))

    def _open_race(self, name: str) -> None:
        self.app.profile.select_variant(*self._get_variant())
        self.app.navigator.open_screen(VersusScreen(self.app, name))

    def _continue_training(self, name: str) -> None:
        options = teaching.create_continuation_options(self.app.store, name, self.rule_set)
        open_training(self.app, options, offers_race=True)


def _draw_meter(canvas: Canvas, bar: FRect, minutes: float, color: str) -> None:
    canvas.draw_progress_bar(bar, minutes / RECOMMENDED_MINUTES, color if minutes else INSET, INSET)
    x = bar.x + bar.w * MIN_MINUTES / RECOMMENDED_MINUTES
    canvas.draw_panel((x - 1, bar.y, 3, bar.h), PANEL, 1)
    y = bar.bottom + 14
    canvas.draw_text(f"{MIN_MINUTES} min", (x, y), 12, MUTED, anchor="center")
    canvas.draw_text(f"{RECOMMENDED_MINUTES} min", (bar.right, y), 12, MUTED, anchor="midright")


def _draw_scores(
    canvas: Canvas, area: FRect, dataset: DatasetSummary, result: EvaluationResult
) -> None:
    components.draw_label(canvas, "Pipes per crash", area.topleft)
    rows = (
        ("You", dataset.total_score, dataset.crash_count, GOLD),
        ("Your pupil", result.total_score, result.crash_count, BLUE),
    )
    highest = max(1, *(compute_pipes_per_crash(score, crashes) for _, score, crashes, _ in rows))
    for index, (label, score, crash_count, color) in enumerate(rows):
        y = area.y + 28 + 52 * index
        canvas.draw_text(label, (area.x, y), 15, face="bold")
        text = formatting.format_score(score, crash_count)
        canvas.draw_text(text, (area.right, y), 22, color, "display", "midright")
        fraction = compute_pipes_per_crash(score, crash_count) / highest
        canvas.draw_progress_bar((area.x, y + 16, area.w, 10), fraction, color, INSET)


def _describe_comparison(dataset: DatasetSummary, result: EvaluationResult) -> tuple[str, str, str]:
    """Return a heading, advice and a color."""
    player = compute_pipes_per_crash(dataset.total_score, dataset.crash_count)
    practice = "It can go on by trial and error (Q-learning)."
    if result.pipes_per_crash > max(player * _SIMILAR_RATIO, player + 1):
        return "It flies further than you", f"Can you beat it all the same? {practice}", GREEN
    if player > max(result.pipes_per_crash * _SIMILAR_RATIO, result.pipes_per_crash + 1):
        return "You fly further", f"Play more, and teach it again. {practice}", GOLD
    return "About as good as you", f"More of your games will help it. {practice}", TEXT


def _format_duration(minutes: float) -> str:
    return f"{int(minutes * 60)} s" if minutes < 1 else f"{int(minutes):,} min"
