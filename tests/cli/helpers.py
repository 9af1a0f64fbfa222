import shlex
import sys


def split_command(command):
    """Return the arguments of `command` as the current system's shell would pass them."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""  # a backslash is the path separator
    return list(lexer)


def parse_suggested_command(output):
    """Return the arguments of the last `flappy ...` command in `output`."""
    _, separator, command = output.rpartition("flappy ")
    assert separator, f"no command in {output!r}"
    return split_command(command.splitlines()[0])
