"""Formats the commands that the product suggests, for the user's own shell."""

import re
import shlex
import sys


def format_command(*arguments: object) -> str:
    """Return a `flappy` command line that passes `arguments` unchanged."""
    quote = _quote_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(argument)) for argument in ("flappy", *arguments))


def _quote_for_windows(argument: str) -> str:
    """Double quotes work in both cmd and PowerShell, which no quoting library targets together."""
    if re.fullmatch(r"[\w./:\\-]+", argument):
        return argument
    if re.search('[$`"%“”„]', argument):  # special within double quotes: use PowerShell's literal
        escaped = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", argument)
        return f"'{escaped}'"
    return f'"{argument}"'
