"""UI components and formatters shared by several screens."""

from pygame.typing import Point

from assets import sprites
from assets.palette import MUTED, TEXT
from assets.sprites import BirdSkin
from game.app.core.app import App
from game.app.ui.canvas import Canvas
from game.app.ui.chart import format_compact_number
from game.app.ui.widgets import Callback, Widgets
from game.lab.evaluation.metrics import format_pipes_per_crash
from game.world.rules import (
    DIFFICULTIES,
    SPACINGS,
    CustomRules,
    Difficulty,
    GameVariant,
    RuleSet,
    Spacing,
)
from saves.checkpoint import CheckpointMetadata

DEFAULT_AGENT = "ddqn-general"
DIFFICULTY_NAMES: dict[Difficulty, str] = {name: name.title() for name in DIFFICULTIES}
SPACING_NAMES: dict[Spacing, str] = {name: name.title() for name in SPACINGS}
ALGORITHM_NAMES: dict[str, str] = {
    "dqn": "DQN",
    "ddqn": "Double DQN",
    "q-table": "Q-table",
    "imitation": "Imitation",
    "cloning": "Cloning",
    "cql": "Conservative Q-learning",
}
DIFFICULTY_DESCRIPTIONS: dict[Difficulty, str] = {
    "easy": "Wide gaps. A steady beat passes them all.",
    "moderate": "Middling gaps. A steady beat still works.",
    "hard": "Narrow gaps, each of which takes aim.",
    "general": "General is a mix: any gap, narrow to wide.",
}


def draw_header(ui: Widgets, app: App, title: str) -> None:
    ui.draw_button((20, 14, 84, 36), "Back", app.close_screen, icon="left")
    ui.canvas.draw_text(title, (120, 31), 26, face="display")


def draw_label(canvas: Canvas, text: str, position: Point, anchor: str = "midleft") -> None:
    canvas.draw_text(text.upper(), position, 11, MUTED, "bold", anchor)


def draw_statistic(
    canvas: Canvas, name: str, value: str, position: Point, width: float, color: str = TEXT
) -> None:
    """Draw `value` under the label `name`, in the largest font size that fits `width`."""
    draw_label(canvas, name, position)
    for size in (26, 22, 18, 15):
        if canvas.measure_text_width(value, size, "display") < width:
            break
    canvas.draw_text(value, (position[0], position[1] + 24), size, color, "display", width=width)


def draw_bird(
    canvas: Canvas,
    skin: BirdSkin,
    position: Point,
    zoom: float = 1,
    color: str | None = None,
    opacity: float = 1,
) -> None:
    pose = skin, zoom * canvas.scale, 0, 8, False, color
    image = (
        sprites.render_tinted_bird(*pose, opacity) if opacity < 1 else sprites.render_bird(*pose)
    )
    canvas.draw_image(image, position)


def draw_medal(canvas: Canvas, name: str | None, position: Point, size: float) -> None:
    canvas.draw_image(sprites.render_medal(name, canvas.to_pixel_length(size)), position)


def draw_pause_button(ui: Widgets, paused: bool, on_toggle: Callback) -> None:
    caption, icon = ("Carry on", "play") if paused else ("Pause", "pause")
    ui.draw_button(
        (20, 548, 52, 38),
        caption,
        on_toggle,
        "primary",
        icon=icon,
        show_caption=False,
        default=True,
    )


def format_rule_set(rule_set: RuleSet) -> str:
    return rule_set.name if isinstance(rule_set, CustomRules) else DIFFICULTY_NAMES[rule_set]


def describe_rule_set(rule_set: RuleSet) -> str:
    if isinstance(rule_set, CustomRules):
        return "A custom course, with rules of its own."
    return DIFFICULTY_DESCRIPTIONS[rule_set]


def format_variant(variant: GameVariant) -> str:
    spacing = f", {variant.spacing} spacing" if len(variant.rules.spacings) > 1 else ""
    return format_rule_set(variant.rule_set) + spacing


def format_score(total_score: int, crash_count: int) -> str:
    """Format pipes per crash compactly enough for a table cell."""
    return format_pipes_per_crash(total_score, crash_count, lower_bound_prefix="> ")


def format_count(count: int, singular: str, plural: str) -> str:
    return f"{format_compact_number(count)} {singular if count == 1 else plural}"


def describe_agent(metadata: CheckpointMetadata) -> str:
    """`format_agent_summary` for players' screens."""
    return f"Trained on {_get_rules_name(metadata)}"


def _get_rules_name(metadata: CheckpointMetadata) -> str:
    return str((metadata.custom_rules or {}).get("name", metadata.difficulty.title()))


def format_agent_summary(metadata: CheckpointMetadata) -> str:
    steps = format_compact_number(metadata.cumulative_step_count)
    return f"{ALGORITHM_NAMES[metadata.algorithm]} · {_get_rules_name(metadata)} · {steps} steps"
