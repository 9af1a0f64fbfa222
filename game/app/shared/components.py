"""Pieces of a screen that several features draw."""

from functools import partial

from pygame import FRect

from assets import sprites
from assets.palette import GOLD, MUTED, TEXT
from assets.sprites import BirdSkin
from game.app.core.app import App
from game.app.ui.canvas import Canvas, Position
from game.app.ui.layout import HEADER, Column, FontSize, Row
from game.app.ui.widgets import Action, Widgets

DEFAULT_AGENT = "ddqn-general"
STATISTIC_HEIGHT = 46
TRAINING_BADGE = Row(HEADER).take_last(200)


def find_fitting_size(
    canvas: Canvas, text: str, width: float, max_size: int = FontSize.TITLE
) -> int:
    """Return the largest `FontSize` up to `max_size` at which `text` fits, in the display face."""
    sizes = (size for size in reversed(FontSize) if FontSize.SMALL <= size <= max_size)
    fitting = (size for size in sizes if canvas.measure_text_width(text, size, "display") < width)
    return next(fitting, FontSize.SMALL)


def draw_header(ui: Widgets, app: App, title: str, is_over_scenery: bool = False) -> Row:
    """Draw Back and `title`, and return the rest of the header's row."""
    row = Row(HEADER)
    ui.draw_button(row.take(84), "Back", app.navigator.close_screen, icon="left")
    size = find_fitting_size(ui.canvas, title, HEADER.w / 2)
    area = row.take(min(ui.canvas.measure_text_width(title, size, "display"), HEADER.w / 2) + 16)
    ui.reserved_areas.append(area)
    if is_over_scenery:
        ui.canvas.draw_headline(title, area, size)
    else:
        ui.canvas.draw_text(title, area, size, face="display", anchor="center")
    if app.training.is_running and not app.navigator.top.shows_training:
        row.take_last(TRAINING_BADGE.w)
    return row


def draw_details_switch(ui: Widgets, app: App, area: FRect) -> None:
    """The one switch between words for players and the terms, charts and settings of students."""
    is_on = app.profile.preferences.technical_details
    toggle = partial(app.profile.update_preferences, technical_details=not is_on)
    ui.draw_button(area, "Lab details", toggle, icon="sliders", selected=is_on)


def draw_list_row(
    ui: Widgets, area: FRect, action: Action, skin: BirdSkin | None = None, default: bool = False
) -> None:
    """A row taller than 48 has its detail below the caption, and any other has it on the right."""
    canvas, is_tall = ui.canvas, area.h > 48
    ui.draw_button(
        area,
        action.caption,
        action.callback,
        "row",
        show_caption=False,
        selected=action.selected,
        enabled=action.enabled,
        default=default,
    )
    row = Row(area.inflate(-24, -8), gap=12)
    color = TEXT if action.enabled else MUTED
    detail_color = TEXT if action.selected else MUTED
    if skin:
        draw_bird(canvas, skin, row.take(36), 1 if is_tall else 0.75)
    elif action.icon:
        icon_color = GOLD if action.selected else MUTED
        canvas.draw_icon(action.icon, row.take(28), 26 if is_tall else 18, icon_color)
    if is_tall:
        caption_area, detail_area = Column(row.rest, gap=0).split(6, 5)
        canvas.draw_text(action.caption, caption_area, FontSize.LARGE, color, "display")
        canvas.draw_text(action.detail, detail_area, FontSize.SMALL, detail_color)
    else:
        row.skip(canvas.draw_text(action.caption, row.rest, FontSize.BODY, color, "bold") + 12)
        canvas.draw_text(action.detail, row.rest, FontSize.SMALL, detail_color, anchor="midright")


def draw_label(canvas: Canvas, text: str, position: Position, anchor: str = "midleft") -> None:
    canvas.draw_text(text.upper(), position, FontSize.LABEL, MUTED, "bold", anchor)


def draw_statistic(canvas: Canvas, name: str, value: str, area: FRect, color: str = TEXT) -> None:
    """Draw `value` under the label `name`, in the largest size that fits. See STATISTIC_HEIGHT."""
    column = Column(area, gap=0)
    draw_label(canvas, name, column.take(14))
    size = find_fitting_size(canvas, value, area.w)
    canvas.draw_text(value, column.take(STATISTIC_HEIGHT - 14), size, color, "display")


def draw_bird(
    canvas: Canvas,
    skin: BirdSkin,
    position: Position,
    zoom: float = 1,
    color: str | None = None,
    opacity: float = 1,
) -> None:
    pose = skin, zoom * canvas.scale, 0, 8, False, color
    image = (
        sprites.render_tinted_bird(*pose, opacity) if opacity < 1 else sprites.render_bird(*pose)
    )
    canvas.draw_image(image, position)


def draw_medal(canvas: Canvas, name: str | None, position: Position, size: float) -> None:
    canvas.draw_image(sprites.render_medal(name, canvas.to_pixel_length(size)), position)
