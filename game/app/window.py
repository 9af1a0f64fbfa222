"""The native window and the main loop: handle events, update, draw."""

import os
from collections import deque
from pathlib import Path

import pygame

from assets import sprites
from assets.palette import BACKGROUND
from game.app.core.app import App, Screen
from game.app.core.tasks import ThreadTask
from game.app.shared.dialogs import confirm_quit
from game.app.shared.recording_actions import receive_files
from game.app.training_badge import draw_training_badge
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command, InputMapper, normalize_key
from game.app.ui.widgets import Widgets
from game.errors import FlappyLabError
from game.lab.recordings import SUFFIX as RECORDING_SUFFIX
from saves.preferences import UserPreferences

type Size = tuple[int, int]

TITLE = "Flappy Lab"
MIN_WINDOW_SIZE = (800, 500)
_REFERENCE_DESKTOP_SIZE = (1728, 1080)
ACTIVE_FPS, IDLE_FPS = 60, 30  # frames per second
_IDLE_TIMEOUT_SECONDS = 5
_MAX_FRAME_SECONDS = 0.1  # clamps stalls, which would otherwise crash the bird
# The commands whose keys work while a text entry has the focus.
_TYPING_COMMANDS = {"up", "down", "next", "previous", "accept", "back", "full_screen"}


def initialize_display() -> None:
    os.environ.setdefault("SDL_WINDOWS_DPI_AWARENESS", "permonitorv2")
    # SDL would convert SIGTERM to a QUIT event, which asks for confirmation.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    message = "The window needs a display. `flappy train` and `flappy evaluate` work without one."
    try:
        pygame.display.init()
    except pygame.error as error:
        raise FlappyLabError(f"{message} ({error})") from error
    # Without a display, SDL silently falls back to an offscreen driver.
    if pygame.display.get_driver() in {"offscreen", "dummy"} - {os.environ.get("SDL_VIDEODRIVER")}:
        raise FlappyLabError(message)
    if pygame.display.get_driver() == "x11":
        # X11 accepts software surfaces directly; the OpenGL path uses up to 90 MB more.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    pygame.font.init()


def compute_window_size(saved_size: Size, desktop_size: Size) -> Size:
    """Return the initial window size in the units of `desktop_size`.

    On Windows and X11 those are physical pixels, whatever the display scale. So the default size
    grows with a desktop that is larger than `_REFERENCE_DESKTOP_SIZE`.
    """
    desktop_width, desktop_height = desktop_size
    scale = 1.0
    if saved_size == UserPreferences().window_size:
        reference_width, reference_height = _REFERENCE_DESKTOP_SIZE
        scale = max(min(desktop_width / reference_width, desktop_height / reference_height), 1)
    width = min(round(saved_size[0] * scale), desktop_width)
    height = min(round(saved_size[1] * scale), desktop_height)
    return max(width, MIN_WINDOW_SIZE[0]), max(height, MIN_WINDOW_SIZE[1])


class Window:
    def __init__(self, app: App) -> None:
        self.app = app
        size = compute_window_size(
            app.profile.preferences.window_size, pygame.display.get_desktop_sizes()[0]
        )
        self.native = pygame.Window(TITLE, size, resizable=True, allow_high_dpi=True)
        self.native.minimum_size = MIN_WINDOW_SIZE
        self.ui = Widgets(Canvas(self.native.get_surface()))
        self.native.set_icon(sprites.render_bird("player", 1.5, -12, 8))
        self._initial_size = self.native.size
        self._surface_size = self.ui.canvas.surface.size
        self._full_screen = False
        self._input_mapper = InputMapper(app.profile.preferences)
        self._events: deque[pygame.Event] = deque()
        self._idle_seconds = 0.0
        self.is_exit_requested = False

    def run(self) -> None:
        """Return when the last screen has closed, or `is_exit_requested` is set."""
        clock = pygame.Clock()
        while self.app.navigator.screens and not self.is_exit_requested:
            is_active = self.app.navigator.top.is_animating or self.app.tasks.needs_frames
            is_idle = self._idle_seconds > _IDLE_TIMEOUT_SECONDS and not is_active
            self.run_frame(clock.tick(IDLE_FPS if is_idle else ACTIVE_FPS) / 1000)

    def close(self) -> None:
        try:
            if not self._full_screen and self.native.size != self._initial_size:
                self.app.profile.update_preferences(window_size=self.native.size)
            self.app.close()
        finally:
            self.native.destroy()

    def run_frame(self, seconds: float) -> None:
        app, screens = self.app, self.app.navigator.screens
        seconds = min(seconds, _MAX_FRAME_SECONDS)
        self._idle_seconds += seconds
        self._events += pygame.event.get()
        if self.ui.focused_control and self.ui.focused_control.slider:
            self._events += self._input_mapper.repeat_held_direction(seconds)
        with app.notifications.report_errors():
            self._handle_events()
        if screens:
            with app.notifications.report_errors():
                app.tasks.poll()
        if screens:
            with app.notifications.report_errors():
                screens[-1].update(seconds)
        if screens:
            self._sync_display()
            self._draw(seconds)

    def _handle_events(self) -> None:
        """Controls date from the last draw, so events after a change of state wait a frame.

        A flap changes no control, and the other player's flap must reach the same tick.
        """
        screens = self.app.navigator.screens
        while self._events and self.ui.controls:
            screen, was_in_play = screens[-1], screens[-1].is_in_play
            if self._handle_event(self._events.popleft()):
                is_still_in_play = was_in_play and screen in screens[-1:] and screen.is_in_play
                if not is_still_in_play:
                    return

    def _handle_event(self, event: pygame.Event) -> bool:
        """Handle `event` and return whether the set of controls may have changed."""
        app, ui, screen = self.app, self.ui, self.app.navigator.top
        ui.current_event = event = self._convert_position(normalize_key(event))
        command = self._input_mapper.map_event(event)
        if command or event.type == pygame.MOUSEMOTION:
            self._idle_seconds = 0
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            screen.handle_command(ui, "interrupt")
            confirm_quit(app)
            return True
        if event.type == pygame.DROPFILE:
            self._handle_drop(screen, Path(event.file))
            return True
        if ui.handle_slider_event(event, command):
            screen.focus = ui.focus
            return command is not None  # a drag's many motion events all fit in one frame
        if ui.is_typing and event.type == pygame.KEYDOWN and command not in _TYPING_COMMANDS:
            command = None
        is_on_control = command == "click" and ui.find_control_at(event.pos)
        if command and not is_on_control and self._dispatch_command(screen, command):
            return True
        callback = ui.handle_event(event, command)
        focus_changed = screen.focus != ui.focus
        screen.focus = ui.focus
        if callback:
            app.play_sound("click")
            callback()
        return bool(callback) or focus_changed

    def _convert_position(self, event: pygame.Event) -> pygame.Event:
        """Return `event` with its position in the pixels of the surface.

        SDL gives it in window units, each of which is several pixels on a high-DPI screen.
        """
        if not hasattr(event, "pos"):
            return event
        axes = zip(event.pos, self._surface_size, self.native.size, strict=True)
        position = tuple(value * pixel_count // length for value, pixel_count, length in axes)
        return pygame.Event(event.type, event.dict | {"pos": position})

    def _handle_drop(self, screen: Screen, path: Path) -> None:
        """SDL reports each of the files that were dropped together in an event of its own."""
        paths = [path]
        paths += (Path(event.file) for event in self._events if event.type == pygame.DROPFILE)
        self._events = deque(event for event in self._events if event.type != pygame.DROPFILE)
        recording_paths = [path for path in paths if path.suffix.lower() == RECORDING_SUFFIX]
        other_paths = [path for path in paths if path not in recording_paths]
        screen.handle_command(self.ui, "interrupt")
        if other_paths and not screen.handle_dropped_files(other_paths):
            self.app.notifications.show_error(
                f"{other_paths[0].name} is not a recorded game ({RECORDING_SUFFIX}). "
                "To import an AI, drop it on Your AIs."
            )
        if recording_paths:
            receive_files(self.app, recording_paths)

    def _dispatch_command(self, screen: Screen, command: Command) -> bool:
        app, preferences = self.app, self.app.profile.preferences
        if screen.handle_command(self.ui, command):
            return True
        match command:
            case "mute":
                app.profile.update_preferences(muted=not preferences.muted)
                app.notifications.show_message("Sound off" if preferences.muted else "Sound on")
            case "full_screen":
                app.profile.update_preferences(full_screen=not preferences.full_screen)
            case "back" if len(app.navigator.screens) > 1:
                app.navigator.close_screen()
            case _:
                return False
        return True

    def _sync_display(self) -> None:
        if self._full_screen != self.app.profile.preferences.full_screen:
            self._full_screen = self.app.profile.preferences.full_screen
            if self._full_screen:
                self.native.set_fullscreen(desktop=True)
            else:
                self.native.set_windowed()
        surface = self.native.get_surface()
        if surface.size != self._surface_size or surface is not self.ui.canvas.surface:
            self._surface_size = surface.size
            self.ui.resize(Canvas(surface))

    def _draw(self, seconds: float) -> None:
        ui, screens = self.ui, self.app.navigator.screens
        base_index = max(index for index, screen in enumerate(screens) if not screen.is_dialog)
        ui.focus = screens[-1].focus
        ui.begin_frame(seconds)
        ui.canvas.surface.fill(BACKGROUND)
        screens[base_index].draw(ui)
        run = self.app.training.run
        if run and self.app.training.is_running and not screens[base_index].shows_training:
            draw_training_badge(ui, self.app, run, screens[base_index].is_in_play)
        if screens[-1].is_dialog:
            ui.clear_controls()
            ui.canvas.dim_area(ui.canvas.window_rect)
            screens[-1].draw(ui)
        ui.end_frame()
        screens[-1].focus = ui.focus
        self.app.notifications.draw(ui, seconds)
        self.native.flip()
        while ui.canvas.prefetch_requests:
            self.app.tasks.submit(ThreadTask(ui.canvas.prefetch_requests.pop()))
