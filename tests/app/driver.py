"""Drives the window through input events, one frame at a time."""

import time

import pygame

from game.app.main import create_window
from game.lab.agent import load_agent
from game.lab.evaluation.opponents import STRONGEST_AGENT
from game.world.observations import create_observer
from game.world.rules import TICKS_PER_SECOND
from tests.world.episodes import should_flap

FRAME_SECONDS = 1 / 60


class Driver:
    def __init__(self, **options):
        self.window = create_window(**options)
        self.app = self.window.app
        self.ui = self.window.ui
        pygame.event.clear()
        self.run_frames()

    @property
    def screen(self):
        return self.app.navigator.top

    @property
    def screen_name(self):
        return type(self.screen).__name__

    @property
    def captions(self):
        return [control.caption for control in self.ui.controls]

    def run_frames(self, count=1):
        for _ in range(count):
            self.window.run_frame(FRAME_SECONDS)

    def wait_until(self, condition, timeout_seconds=90):
        """Run frames until `condition()` is true, for work in another process or thread."""
        deadline = time.monotonic() + timeout_seconds
        while not condition():
            assert time.monotonic() < deadline, f"timed out on {self.screen_name}"
            time.sleep(0.03)
            self.run_frames()

    def post_event(self, event_type, **attributes):
        pygame.event.post(pygame.Event(event_type, **attributes))
        self.run_frames()

    def press_keys(self, *keys, mod=0):
        for name in keys:
            self.post_event(pygame.KEYDOWN, key=pygame.key.key_code(name), mod=mod, unicode="")
            pygame.event.post(pygame.Event(pygame.KEYUP, key=pygame.key.key_code(name), mod=mod))

    def press_physical_key(self, character, scancode, mod=0):
        """Press the key at `scancode` on a layout that maps it to `character`."""
        self.post_event(
            pygame.KEYDOWN, key=ord(character), scancode=scancode, mod=mod, unicode=character
        )

    def press_gamepad_buttons(self, *buttons, instance_id=0):
        for name in buttons:
            button = getattr(pygame, f"CONTROLLER_BUTTON_{name}")
            self.post_event(pygame.CONTROLLERBUTTONDOWN, button=button, instance_id=instance_id)
            pygame.event.post(pygame.Event(pygame.CONTROLLERBUTTONUP, button=button))

    def drop_files(self, *paths):
        for path in paths:
            pygame.event.post(pygame.Event(pygame.DROPFILE, file=str(path)))
        self.run_frames()

    def click_at(self, position):
        for event_type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            self.post_event(event_type, pos=position, button=pygame.BUTTON_LEFT)

    def click_controls(self, *captions):
        for caption in captions:
            assert caption in self.captions, (
                f"no {caption!r} on {self.screen_name}: {self.captions}"
            )
            self.click_at(self.ui.controls[self.captions.index(caption)].rect.center)

    def fill_entry(self, caption, text):
        """Replace the text of an entry."""
        self.click_controls(caption)
        self.press_keys("a", mod=pygame.KMOD_CTRL)
        self.press_keys("backspace")
        for character in text:
            self.post_event(pygame.TEXTINPUT, text=character)

    def select_row(self, caption):
        """Page through a list until the row `caption` is visible, and click it."""
        for key in ["page up"] * 60 + ["page down"] * 60:
            if caption not in self.captions:
                self.press_keys(key)
        self.click_controls(caption)

    def resize_window(self, size):
        self.window.native.size = size
        self.run_frames(2)

    def play_until_score(self, score, on_frame=lambda: None):
        """Play the champion's actions until `score`, calling `on_frame` after each frame."""
        game = self.screen
        expert = load_agent(self.app.store, STRONGEST_AGENT)
        observer = create_observer(expert.observation_spec, game.simulation)
        observed_tick = -1
        if game.state == "ready":
            self.press_keys("space")
        while game.score < score and game.state == "running":
            should_flap = False
            if game.tick_count != observed_tick:
                observed_tick = game.tick_count
                should_flap = expert.select_actions(observer.observe())[0]
            if should_flap:
                self.press_keys("space")
            else:
                self.run_frames()
            on_frame()

    def fast_forward(self, score=0, tick_count=0, then_crash=False):
        """Fly by a simple rule until `score` and for `tick_count` ticks, drawing only the end."""
        game = self.screen
        last_tick = game.tick_count + tick_count
        while game.state != "over" and (game.score < score or game.tick_count < last_tick):
            if game.state == "ready" or should_flap(game.simulation):
                game.request_flap()
            game.update(1 / TICKS_PER_SECOND)
        while then_crash and not game.is_configurable:
            game.update(1 / TICKS_PER_SECOND)
        self.run_frames()

    def play_until_crash(self):
        """Stop flapping and run frames until the result card appears."""
        if self.screen.state == "ready":
            self.press_keys("space")
        for _ in range(600):
            if "What went wrong?" in self.captions:
                return
            self.run_frames()
        raise AssertionError("the episode did not end in 600 frames")
