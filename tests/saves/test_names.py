from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from saves.names import derive_name, validate_name


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("mine.safetensors", "mine"),
        ("-mine.safetensors", "mine"),
        ("agent 12:30.safetensors", "agent 12-30"),
        ("ben/best.safetensors", "ben"),
        ("ben/Latest.safetensors", "ben"),
        ("a%2Fb/best.safetensors", "a/b"),
        ("v1.2.safetensors", "v1.2"),
        ("CON.safetensors", "agent-CON"),
        (".safetensors", "agent"),
        ("x" * 60 + ".safetensors", "x" * 40),
    ],
)
def test_a_name_is_derived_from_the_file_or_its_run_directory(path, expected):
    assert derive_name(Path(path)) == expected


@settings(max_examples=300)
@example("\u3000-")
@given(
    st.text(min_size=1, max_size=50)
    | st.lists(
        st.sampled_from([*". -:%a\u3000\u200c\xa0", "CON", ".safetensors", ".safe", "tensors"]),
        max_size=6,
    ).map("".join)
)
def test_every_derived_name_is_valid(stem):
    name = derive_name(Path(f"{stem}.safetensors".replace("\0", "")))
    assert validate_name(name) == name
