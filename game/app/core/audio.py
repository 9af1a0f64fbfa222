"""Opens the audio device, and loads the sound effects."""

from functools import cache

import pygame

from assets import sounds
from assets.sounds import SoundEffect

_synthesize_effects = cache(sounds.synthesize_effects)


def load_sounds() -> dict[SoundEffect, pygame.Sound]:
    """Without an audio device there are none."""
    try:
        pygame.mixer.init(sounds.SAMPLE_RATE, channels=1, buffer=512, allowedchanges=0)
        waves = _synthesize_effects()
        return {name: pygame.Sound(buffer=wave.tobytes()) for name, wave in waves.items()}
    except pygame.error:
        return {}
