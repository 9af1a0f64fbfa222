import inspect
from operator import itemgetter

import pygame
import pytest

from game.app.ui.canvas import Canvas
from game.jobs import BackgroundJob
from game.lab.agent import import_agent
from tests.app.driver import Driver

DRAW_TEXT = Canvas.draw_text


@pytest.fixture
def open_window(monkeypatch):
    """Return a factory of headless windows whose drivers record the text drawn."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    # Other tests' processes would starve a training run of low priority.
    monkeypatch.setattr(
        "game.app.core.training_run.BackgroundJob",
        lambda preload=None, is_low_priority=False: BackgroundJob(preload),
    )
    drawn_texts, drivers = [], []

    def record_calls(method):
        def spy(canvas, text, *args, **kwargs):
            drawn_texts.append(text)
            return method(canvas, text, *args, **kwargs)

        monkeypatch.setattr(Canvas, method.__name__, spy)

    for method in (Canvas.draw_text, Canvas.draw_paragraph, Canvas.draw_headline):
        record_calls(method)

    class TextRecordingDriver(Driver):
        def run_frames(self, count=1):
            for _ in range(count):
                drawn_texts.clear()
                super().run_frames()

        def has_text(self, expected):
            return any(expected in text for text in drawn_texts)

    def open_window(**options):
        """A second call closes the first window, like an application restart."""
        close_window()
        drivers.append(TextRecordingDriver(**{"seed": 1} | options))
        return drivers[0]

    def close_window():
        if drivers:
            drivers.pop().window.close()

    yield open_window
    close_window()
    pygame.mixer.quit()


@pytest.fixture
def add_user_agent(store):
    """Return a function that copies a pretrained agent to the user's agents."""
    return lambda name, source="dqn-general": import_agent(store, store.resolve_path(source), name)


@pytest.fixture
def truncated_lines(monkeypatch):
    """Collect every line of text that is truncated to fit its width."""
    lines = set()
    draw_text = Canvas.draw_text

    def record_truncation(canvas, *args, **kwargs):
        bound = inspect.signature(DRAW_TEXT).bind(canvas, *args, **kwargs)
        bound.apply_defaults()
        line, size, face, width = itemgetter("text", "size", "face", "width")(bound.arguments)
        if isinstance(position := bound.arguments["position"], pygame.FRect):
            width = min(width, position.w)
        pixel_width = canvas.measure_text_width(line, size, face) * canvas.scale
        if pixel_width > canvas.to_pixel_length(width):
            lines.add(line)
        return draw_text(canvas, *args, **kwargs)

    monkeypatch.setattr(Canvas, "draw_text", record_truncation)
    return lines
