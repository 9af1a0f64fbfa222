import itertools

import numpy as np
import pygame
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from assets import sprites
from assets.skins import SKINS
from game.app.render.name_tags import MAX_ADJACENT_TAG_COUNT, NameTag, NameTagRenderer
from game.app.render.offscreen import FieldRenderer, create_canvas, to_rgb_array
from game.app.render.scene import BirdState, RenderState
from game.errors import FlappyLabError
from game.lab import gif
from game.world.rules import GameRules
from game.world.simulation import Simulation


def test_skins_differ_even_in_one_color():
    images = {
        pygame.image.tobytes(sprites.render_bird(skin, 1, 0, 8, color="#808080"), "RGBA")
        for skin in SKINS
        if skin != "second_agent"
    }
    assert len(images) == len(SKINS) - 1


def test_tinted_bird_matches_rasterized_bird():
    expected = sprites.render_bird("agent", 2, 0, 8, color="#d04020")
    tinted = sprites.render_tinted_bird("agent", 2, 0, 8, False, "#d04020", 0.5)
    is_opaque = pygame.surfarray.array_alpha(expected).T == 255
    errors = np.abs(to_rgb_array(expected).astype(int) - to_rgb_array(tinted))
    assert errors[is_opaque].mean() < 2
    assert pygame.surfarray.array_alpha(tinted).max() == 128


def test_rasterization_count_is_independent_of_colors_and_tilts():
    birds = [
        BirdState("agent", 7 * index, index % 20 - 9, color=f"#{5 * index:02x}8040", opacity=0.5)
        for index in range(50)
    ]
    miss_count = sprites.render_bird.cache_info().misses
    FieldRenderer().render(RenderState(0, 4, [], birds))
    assert sprites.render_bird.cache_info().misses - miss_count <= 4


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(12, 391), min_size=1, max_size=50))
def test_name_tags_are_inside_the_field_and_never_overlap(heights):
    surface = create_canvas((288, 460)).surface
    tags = [NameTag(f"R&D\0{i}", "#62c4ff", pygame.Vector2(74, y)) for i, y in enumerate(heights)]
    rects = NameTagRenderer().draw(surface, tags, 1)
    assert len(rects) == min(len(tags), 41)
    assert all(surface.get_rect().contains(rect) for rect in rects)
    assert not any(a.colliderect(b) for a, b in itertools.combinations(rects, 2))
    if len(tags) <= MAX_ADJACENT_TAG_COUNT:
        assert not any(rect.collidepoint(74, y) for rect in rects for y in heights)


def test_field_renders_the_chosen_environment_without_a_display():
    simulation = Simulation([1, 2], GameRules())
    for _ in range(5):
        simulation.step([0, 1])
    first, second = (FieldRenderer().render_simulation(simulation, 5, index) for index in (0, 1))
    assert first.shape == (512, 288, 3)
    assert first.any(axis=2).all()
    gold = pygame.Color(SKINS["player"].colors[0])[:3]
    for image, y in zip((first, second), simulation.y, strict=True):
        rows = np.flatnonzero((image == gold).all(axis=2).any(axis=1))
        assert y <= rows.mean() <= y + 24
    cropped = FieldRenderer(cropped=True).render_simulation(simulation, 5)
    assert np.array_equal(cropped, first[:460])


def test_gif_keeps_frames_and_duration_across_a_palette_change(tmp_path):
    renderer = FieldRenderer(cropped=True, zoom=0.5, static_scenery=True)
    frames = [renderer.render(RenderState(i, 4, [(200 - 4 * i, 100, 260)], [])) for i in range(6)]
    frames += [255 - frame for frame in frames]
    list(gif.export_gif(tmp_path / "a.gif", iter(frames), 30))
    with Image.open(tmp_path / "a.gif") as image:
        decoded = [
            (np.asarray(frame.convert("RGB"), int), frame.info["duration"])
            for frame in ImageSequence.Iterator(image)
        ]
    assert sum(duration for _, duration in decoded) == 400
    for (pixels, _), expected in zip(decoded, frames, strict=True):
        assert np.abs(pixels - expected).mean() < 4


def test_oversized_or_empty_gif_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "a.gif"
    path.write_bytes(b"old")
    monkeypatch.setattr(gif, "MAX_GIF_BYTES", 5000)
    with pytest.raises(FlappyLabError, match="would exceed 5,000 bytes"):
        list(gif.export_gif(path, itertools.repeat(np.zeros((8, 8, 3), np.uint8)), 30))
    with pytest.raises(FlappyLabError, match="no frames"):
        list(gif.export_gif(path, [], 30))
    assert path.read_bytes() == b"old"
