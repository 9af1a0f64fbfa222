"""Text entry and the rendering of non-Latin scripts."""

import pygame
import pytest

from assets import fonts
from assets.palette import TEXT
from game.app.shared.dialogs import NameDialog
from game.app.ui import text_layout
from game.app.ui.text_entry import MAX_LENGTH

HEBREW = "שלום"
ARABIC = "طائر"
PERSIAN_WITH_ZWNJ = "می\u200cپرم"


@pytest.fixture
def driver(open_window, monkeypatch):
    """A driver on a dialog, with its suggested name selected, and a private clipboard."""
    driver = open_window()
    driver.clipboard = ""
    monkeypatch.setattr("pygame.scrap.get_text", lambda: driver.clipboard)
    driver.app.open_screen(NameDialog, "Name it", "my-agent", "Save", print)
    driver.run_frames(2)
    return driver


def get_entry_text(driver):
    return driver.ui.focused_control.entry.state.text


def get_visual_order(text):
    return [run.text for run in text_layout.layout_line(text, "body", 30)]


@pytest.mark.parametrize("method", ["paste", "type"])
@pytest.mark.parametrize(
    "text", ["小鸟", "小\u3000鸟", "새", HEBREW, ARABIC, PERSIAN_WITH_ZWNJ, "\u200d", "Zoë 😀"]
)
def test_text_replaces_selection(driver, method, text):
    if method == "paste":
        driver.clipboard = text
        driver.press_keys("v", mod=pygame.KMOD_CTRL)
    else:
        for character in text:
            driver.post_event(pygame.TEXTINPUT, text=character)
    assert get_entry_text(driver) == text
    driver.press_keys("backspace")
    assert get_entry_text(driver) == text[:-1]


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [("name\r\n", "name"), ("\0\ud800", "my-agent"), ("x" * 1000, "x" * MAX_LENGTH)],
    ids=["line break", "nothing displayable", "too long"],
)
def test_paste_keeps_only_what_entry_can_hold(driver, pasted, expected):
    driver.clipboard = pasted
    driver.press_keys("v", mod=pygame.KMOD_CTRL)
    assert get_entry_text(driver) == expected


def test_clipboard_shortcuts_work_on_non_latin_layout(driver):
    driver.fill_entry("Name", "old")
    driver.clipboard = "птица"
    driver.press_physical_key("ф", pygame.KSCAN_A, pygame.KMOD_CTRL)
    driver.press_physical_key("м", pygame.KSCAN_V, pygame.KMOD_CTRL)
    assert get_entry_text(driver) == "птица"


@pytest.mark.parametrize(("text", "expected"), [("abc", "Xabc"), (HEBREW, HEBREW + "X")])
def test_click_at_left_edge_places_cursor_by_text_direction(driver, text, expected):
    driver.fill_entry("Name", text)
    driver.run_frames(30)  # longer than the double-click interval
    rect = driver.ui.focused_control.rect
    driver.click_at((rect.left + 8, rect.centery))
    driver.post_event(pygame.TEXTINPUT, text="X")
    assert get_entry_text(driver) == expected


def test_drag_selects_text(driver):
    driver.run_frames(30)
    rect = driver.ui.focused_control.rect
    driver.post_event(pygame.MOUSEBUTTONDOWN, pos=(rect.left + 8, rect.centery), button=1)
    driver.post_event(pygame.MOUSEMOTION, pos=rect.center, rel=(1, 0), buttons=(1, 0, 0))
    driver.post_event(pygame.MOUSEBUTTONUP, pos=rect.center, button=1)
    driver.post_event(pygame.TEXTINPUT, text="X")
    assert get_entry_text(driver) == "X"


def test_runs_are_in_visual_order(driver):
    assert get_visual_order(f"Rename {HEBREW} {ARABIC}-12 now") == [
        "Rename ", "12", "-", ARABIC, " ", HEBREW, " now",
    ]  # fmt: skip


def test_first_letter_of_rtl_word_is_drawn_rightmost(driver):
    # Lamed is the only Hebrew letter with an ascender.
    image = text_layout.render_line("\u05dc" + "\u05de" * 3, "body", 40, TEXT)
    top = image.get_bounding_rect().top
    ascender = image.subsurface((0, top, image.width, 2)).get_bounding_rect()
    assert ascender.left > image.width / 2


def test_arabic_letters_join_unless_separated_by_zwnj(driver):
    def count_shapes(text):
        image = text_layout.render_line(text, "body", 40, TEXT)
        return len(pygame.mask.from_surface(image).connected_components())

    assert count_shapes("سس") == 1
    assert count_shapes("س\u200cس") == 2


def test_latin_text_beside_arabic_keeps_its_font(driver):
    latin, arabic = text_layout.layout_line(f"Delete {ARABIC}", "body", 30)
    assert "Arabic" in arabic.font.name
    assert "Arabic" not in latin.font.name


def test_paragraph_with_rtl_name_wraps(driver):
    text = f"An agent called {ARABIC} exists already. Choose another name."
    line = text_layout.render_paragraph(text, 14, TEXT, 1000, centered=False)
    wrapped = text_layout.render_paragraph(text, 14, TEXT, 150, centered=False)
    assert wrapped.height == 3 * line.height


def count_missing_glyphs(text, face="body"):
    """Count the characters that the font of their run draws as its placeholder."""
    count = 0
    for run in text_layout.layout_line(text, face, 30):
        images = (run.font.render(each, False, TEXT) for each in "\uffff" + run.text)
        placeholder, *glyphs = (pygame.image.tobytes(image, "P") for image in images)
        count += glyphs.count(placeholder)
    return count


@pytest.mark.parametrize("face", ["body", "display"])
@pytest.mark.parametrize("text", ["새とり小鸟", "ქართული abc", "किताब", "’…·–“”×⅓¼−"])
def test_bundled_fonts_cover_mixed_scripts(driver, text, face):
    assert count_missing_glyphs(text, face) == 0


@pytest.mark.parametrize("text", ["นกน้อย", "பறவை", "পাখি", "ወፍ", "Թռչուն", "ދޫނި"])
def test_other_scripts_use_a_system_font(driver, text):
    if not pygame.font.match_font("notosansthai"):
        pytest.skip("needs the Noto fonts, such as Debian's fonts-noto-core")
    assert count_missing_glyphs(f"Delete {text} 2?") == 0


def test_character_that_no_font_has_is_drawn_as_a_placeholder(driver, monkeypatch):
    monkeypatch.setattr(fonts, "_list_system_fonts", lambda *_: [__file__])
    assert count_missing_glyphs("a\U00013000b") == 1


def test_conjunct_is_shaped_beside_latin_text(driver):
    def measure(text):
        return text_layout.measure_line(f"Name {text}", "body", 40)

    assert measure("क्ष") < measure("क्\u200cष") - 10
