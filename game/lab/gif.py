"""Encodes frames as a GIF, one at a time. Pillow's `save_all` would hold them all in memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from game.errors import FlappyLabError
from saves.files import write_atomically

MAX_GIF_BYTES = 100_000_000  # the encoded file is held in memory, to be written atomically
_TRANSPARENT_INDEX = 255
# The palette is recomputed when more pixels than this become wrong by _MAX_COLOR_ERROR.
_MAX_NEW_ERROR_COUNT, _MAX_COLOR_ERROR = 200, 20


def export_gif(
    path: Path, frames: Iterable[NDArray[np.uint8]], frames_per_second: float
) -> Iterator[int]:
    """Write a looping GIF of (height, width, 3) `frames`, and yield the frame count.

    Closing it early writes nothing. Raises FlappyLabError or StorageError.
    """
    data = bytearray()
    for frame_count, chunk in enumerate(_encode_frames(frames, frames_per_second), 1):
        data += chunk
        if len(data) > MAX_GIF_BYTES:
            raise FlappyLabError(f"Cannot write {path}: it would exceed {MAX_GIF_BYTES:,} bytes.")
        yield frame_count
    if not data:
        raise FlappyLabError(f"Cannot write {path}: there are no frames.")
    write_atomically(path, bytes(data + b";"))


def encode_gif(frames: Iterable[NDArray[np.uint8]], frames_per_second: float) -> bytes:
    """As `export_gif`, for a short animation that stays in memory."""
    return b"".join([*_encode_frames(frames, frames_per_second), b";"])


def _encode_frames(
    frames: Iterable[NDArray[np.uint8]], frames_per_second: float
) -> Iterator[bytes]:
    """Frames share a palette while it fits, so that unchanged pixels can be transparent."""
    from PIL import GifImagePlugin, Image, ImageChops

    def quantize_image(image: Image.Image, palette: Image.Image) -> tuple[Image.Image, int]:
        quantized = image.quantize(palette=palette, dither=Image.Dither.NONE)
        errors = np.asarray(ImageChops.difference(image, quantized.convert("RGB")))
        return quantized, int(np.count_nonzero(errors > _MAX_COLOR_ERROR))

    palette, previous_indices, initial_error_count = None, None, 0
    for index, frame in enumerate(frames):
        image = Image.fromarray(frame)
        if palette:
            quantized, error_count = quantize_image(image, palette)
        if not palette or error_count > initial_error_count + _MAX_NEW_ERROR_COUNT:
            palette = image.quantize(_TRANSPARENT_INDEX, Image.Quantize.MAXCOVERAGE, kmeans=1)
            quantized, initial_error_count = quantize_image(image, palette)
            previous_indices = None
        indices = np.asarray(quantized)
        if previous_indices is not None:
            changes = np.where(indices == previous_indices, _TRANSPARENT_INDEX, indices)
            quantized = Image.fromarray(changes)
        colors = bytes(palette.getpalette() or [])
        quantized.putpalette(colors.ljust(3 * 256, b"\0"))
        previous_indices = indices
        header = [] if index else GifImagePlugin.getheader(quantized.copy(), info={"loop": 0})[0]
        # Durations are whole hundredths of a second, so rounding errors must not accumulate.
        start, end = (10 * round(100 * i / frames_per_second) for i in (index, index + 1))
        chunks = GifImagePlugin.getdata(
            quantized,
            duration=end - start,
            transparency=_TRANSPARENT_INDEX,
            disposal=1,
            include_color_table=True,
        )
        yield b"".join([*header, *chunks])
        chunks.clear()  # Pillow keeps this list in a class, which only the cycle collector frees
