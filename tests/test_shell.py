import shlex
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from game.shell import format_command


@pytest.mark.skipif(sys.platform == "win32", reason="it tests POSIX quoting")
@given(st.lists(st.text()))
def test_a_posix_shell_reads_back_the_arguments(arguments):
    assert shlex.split(format_command(*arguments)) == ["flappy", *arguments]


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("--steps", "--steps"),
        (5000, "5000"),
        ("Zoë:latest", "Zoë:latest"),
        (r"C:\agents\a.safetensors", r"C:\agents\a.safetensors"),
        ("my bird", '"my bird"'),
        ("Ben's", '"Ben\'s"'),
        ("R&D", '"R&D"'),
        ("100:130,170:100", '"100:130,170:100"'),  # unquoted, PowerShell makes it an array
        ("", '""'),
        ("$5 'bird'", "'$5 ''bird'''"),
    ],
)
def test_windows_gets_quoting_that_its_shells_read(monkeypatch, argument, expected):
    monkeypatch.setattr(sys, "platform", "win32")
    assert format_command(argument) == f"flappy {expected}"
