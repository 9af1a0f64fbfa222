"""The window of Gymnasium's `render_mode="human"`."""

import pygame

from game.app.render.offscreen import RgbImage
from game.world.rules import FIELD_HEIGHT, FIELD_WIDTH, TICKS_PER_SECOND


class FrameWindow:
    """Shows frames at the game's speed. After the user closes it, `is_open` is False."""

    def __init__(self) -> None:
        pygame.display.init()
        self._window = pygame.Window("Flappy Lab", (FIELD_WIDTH, FIELD_HEIGHT))
        self._clock = pygame.Clock()
        self.is_open = True

    def show_frame(self, frame: RgbImage) -> None:
        """Blocks until a tick after the previous frame."""
        self._window.get_surface().blit(pygame.surfarray.make_surface(frame.swapaxes(0, 1)))
        self._clock.tick(TICKS_PER_SECOND)
        self._window.flip()
        # Other events stay queued, for a script that reads the keyboard.
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if event.window is self._window:
                self.close()
            else:
                pygame.event.post(event)

    def close(self) -> None:
        if self.is_open and pygame.display.get_init():
            self._window.destroy()
        self.is_open = False
