"""Synthesized sound effects."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 44_100

type SoundEffect = Literal[
    "flap", "point", "medal", "crash", "click", "win", "lose", "throw", "warning"
]
type Waveform = NDArray[np.float64]


def _make_envelope(sample_count: int) -> Waveform:
    """Return an attack-decay envelope that is zero at both ends, to avoid clicks."""
    attack = np.minimum(np.arange(sample_count) / (0.004 * SAMPLE_RATE), 1)
    return attack * np.linspace(1, 0, sample_count) ** 2.5


def _make_tone(seconds: float, start_hertz: float, end_hertz: float | None = None) -> Waveform:
    frequency = np.geomspace(start_hertz, end_hertz or start_hertz, round(seconds * SAMPLE_RATE))
    phase = 2 * np.pi * frequency.cumsum() / SAMPLE_RATE
    wave: Waveform = np.sin(phase) + 0.25 * np.sin(2 * phase)
    return wave * _make_envelope(len(wave))


def _make_noise(seconds: float, filter_width: int) -> Waveform:
    white_noise = np.random.default_rng(0).normal(size=round(seconds * SAMPLE_RATE))
    filtered = np.convolve(white_noise, np.ones(filter_width) / np.sqrt(filter_width), "same")
    return filtered * _make_envelope(len(white_noise))


def _make_arpeggio(onset_interval_seconds: float, *frequencies: float) -> Waveform:
    """Mix one overlapping tone per frequency (Hz), `onset_interval_seconds` apart."""
    onset_interval = round(onset_interval_seconds * SAMPLE_RATE)
    notes = [
        np.pad(
            _make_tone(0.32, frequency),
            (index * onset_interval, (len(frequencies) - 1 - index) * onset_interval),
        )
        for index, frequency in enumerate(frequencies)
    ]
    return np.asarray(sum(notes))


def synthesize_effects() -> dict[SoundEffect, NDArray[np.int16]]:
    """Return 16-bit mono samples at `SAMPLE_RATE` for each effect."""
    waves: dict[SoundEffect, Waveform] = {
        "flap": 0.2 * _make_tone(0.11, 280, 620) + 0.06 * _make_noise(0.11, 14),
        "point": 0.22 * _make_arpeggio(0.07, 1047, 1568),
        "medal": 0.22 * _make_arpeggio(0.07, 1047, 1319, 1568, 2093),
        "crash": 0.5 * _make_tone(0.35, 190, 45) + 0.16 * _make_noise(0.35, 30),
        "click": 0.14 * _make_tone(0.05, 660, 880),
        "win": 0.22 * _make_arpeggio(0.11, 523, 659, 784, 1047, 1319),
        "throw": 0.2 * _make_tone(0.3, 300, 1400) + 0.08 * _make_noise(0.3, 8),
        "warning": 0.2 * _make_arpeggio(0.09, 880, 622, 880, 622),
        "lose": 0.2 * _make_arpeggio(0.16, 392, 330, 262),
    }
    return {name: (wave.clip(-1, 1) * 32767).astype(np.int16) for name, wave in waves.items()}
