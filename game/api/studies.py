"""`study`, which runs `flappy study` and shows its report."""

import io
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from game.api.display import encode_image_uri
from game.errors import FlappyLabError
from game.lab.training.config.parse import format_value

_ERROR_PREFIX = "flappy: "


@dataclass(frozen=True)
class StudyReport:
    path: Path  # of `report.md`, beside the study's CSV files and figures

    def __str__(self) -> str:
        return self.path.read_text(encoding="utf-8")

    def _repr_markdown_(self) -> str:
        def embed_image(match: re.Match[str]) -> str:
            return f"]({encode_image_uri(self.path.with_name(match[1]).read_bytes(), 'png')})"

        return re.sub(r"\]\(([\w-]+\.png)\)", embed_image, str(self))


def study(*, progress: bool = True, **options: Any) -> StudyReport:
    """`options` are those of `flappy study`, with underscores. A repeated call reuses its runs.

    A list repeats an option. `set` maps keys to values, and `vary` maps keys to lists of values.
    """
    # In a process of its own, because its workers would run a script without a main guard again.
    command = [sys.executable, "-P", "-X", "utf8", "-c", "from flappy_launcher import main; main()"]
    with subprocess.Popen(
        [*command, "study", *_generate_arguments(options)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stdout and process.stderr
        message = ""
        try:
            # With `newline=""`, the carriage returns that redraw the progress bar are kept.
            for line in io.TextIOWrapper(process.stderr, "utf-8", "replace", newline=""):
                message = line.strip() or message
                if progress and not line.startswith(_ERROR_PREFIX):
                    print(line, end="", file=sys.stderr, flush=True)
        except KeyboardInterrupt:
            process.terminate()  # its finished runs are saved
            raise
        output = process.stdout.read().decode()
    if process.returncode:
        raise FlappyLabError(message.removeprefix(_ERROR_PREFIX))
    return StudyReport(Path(output.splitlines()[-1]))


def _generate_arguments(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if name in ("set", "vary") and isinstance(value, Mapping):
            for key, each in value.items():
                is_list = name == "vary" and isinstance(each, list | tuple | range)
                yield f"{flag}={key}={','.join(map(_format_item, each if is_list else [each]))}"
        elif isinstance(value, Mapping):
            raise FlappyLabError(f"{name} cannot be a dictionary in a study. Use set=.")
        elif value is not None:
            for each in value if isinstance(value, list | tuple) else [value]:
                yield f"{flag}={each}"


def _format_item(value: Any) -> str:
    """A sequence has brackets, because a comma also separates the values of `--vary`."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_format_item, value))}]"
    return format_value(value)
