import shlex


def parse_suggested_command(output):
    """Return the arguments of the last `flappy ...` command in `output`."""
    _, separator, command = output.rpartition("flappy ")
    assert separator, f"no command in {output!r}"
    return shlex.split(command.splitlines()[0])
