"""Sound effect playback. A no-op without an audio device."""

from contextlib import suppress
from functools import cache

import pygame

from assets import sounds
from assets.sounds import SoundEffect

_synthesize_effects = cache(sounds.synthesize_effects)


class Audio:
    def __init__(self) -> None:
        self._sounds: dict[SoundEffect, pygame.Sound] = {}
        with suppress(pygame.error):
            pygame.mixer.init(sounds.SAMPLE_RATE, channels=1, buffer=512, allowedchanges=0)
            waves = _synthesize_effects()
            self._sounds = {
                name: pygame.Sound(buffer=wave.tobytes()) for name, wave in waves.items()
            }

    def play_effect(self, effect: SoundEffect, volume: float) -> None:
        if volume and effect in self._sounds:
            self._sounds[effect].set_volume(volume)
            self._sounds[effect].play()
