"""Installs the last commit as a user would.

`first-run` times a clone with an empty cache. `packages` checks a wheel and a git URL.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
_MENU_SCRIPT = """
import game.cli
from game.app.main import create_window
create_window().run_frame(1 / 60)
"""
_WINDOW_SCRIPT = """
from game.app.main import create_window
for screen in "menu", "watch", "versus":
    window = create_window(screen)
    for _ in range(30):
        window.run_frame(1 / 60)
    assert not window.app.notifications.items, window.app.notifications.items
"""


def create_environment(directory: Path) -> dict[str, str]:
    """Return a headless environment that has its data in `directory`, and nothing of this clone."""
    excluded = {"PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"}
    return {name: value for name, value in os.environ.items() if name not in excluded} | {
        "SDL_VIDEODRIVER": "dummy",
        "SDL_AUDIODRIVER": "dummy",
        "FLAPPY_HOME": str(directory / "données de jeu"),
    }


def time_first_run(clone: Path) -> None:
    environment = create_environment(clone.parent) | {"UV_CACHE_DIR": str(clone.parent / "cache")}

    def time_command(label: str, *arguments: str) -> float:
        start_time, start_cpu_time = time.perf_counter(), sum(os.times()[:4])
        command = ["uv", "run", *arguments]
        subprocess.run(command, cwd=clone, env=environment, check=True, capture_output=True)
        seconds, cpu_seconds = time.perf_counter() - start_time, sum(os.times()[:4])
        print(f"| {label} | {seconds:.1f} s | {cpu_seconds - start_cpu_time:.1f} s |", flush=True)
        return seconds

    def time_training(name: str) -> float:
        options = "--seed", "1001", "--steps", "25000"
        return time_command(f"Training, {name}", "flappy", "train", name, *options)

    print("| Command | Time | CPU time |\n| --- | --- | --- |")
    # The real window also compiles TensorFlow in the background, so this is the worst case.
    time_command("From an empty cache to the menu", "python", "-c", _MENU_SCRIPT)
    time_command("To the menu again", "python", "-c", _MENU_SCRIPT)
    after_menu = time_training("first after the menu")
    later = statistics.mean(map(time_training, ("second", "third")))
    for path in list(clone.rglob("__pycache__")):
        shutil.rmtree(path)
    alone = time_training("first with no bytecode")
    print(
        f"The first training takes {after_menu - later:.1f} s more after the menu, "
        f"and {alone - later:.1f} s more as the first command."
    )


def check_install(requirement: str, directory: Path) -> None:
    directory.mkdir()
    environment = create_environment(directory)

    def run_command(*arguments: object) -> str:
        command = list(map(str, arguments))
        return subprocess.check_output(command, cwd=directory, env=environment, text=True)

    scripts_directory = directory / "venv" / ("Scripts" if os.name == "nt" else "bin")
    run_command("uv", "venv", "--quiet", "--python", "3.14", "venv")
    run_command("uv", "pip", "install", "--quiet", "--python", "venv", requirement)
    run_command(scripts_directory / "python", "-c", _WINDOW_SCRIPT)
    run_command(scripts_directory / "flappy", "train", "mine", "--steps", 25_000)
    for agent in json.loads(run_command(scripts_directory / "flappy", "agents", "--json")):
        assert Path(agent["path"]).is_relative_to(directory)
        options = "--games", 5, "--max-score", 5, "--json"
        result = json.loads(
            run_command(scripts_directory / "flappy", "evaluate", agent["name"], *options)
        )
        assert result["max"] == 5 or not agent["shipped"]
    print(f"From {requirement}: the window opens, every shipped agent flies, and training works.")


def check_packages(clone: Path) -> None:
    subprocess.run(["uv", "build", "--quiet", "--wheel"], cwd=clone, check=True)
    check_install(str(next(clone.glob("dist/*.whl"))), clone.parent / "from wheel")
    check_install(f"git+{REPOSITORY.as_uri()}", clone.parent / "from git")


def main() -> None:
    parts = {"first-run": time_first_run, "packages": check_packages}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="by default, both")
    selected = parser.parse_args().part
    with tempfile.TemporaryDirectory() as name:
        clone = Path(name).resolve() / "source"
        subprocess.run(["git", "clone", "--quiet", REPOSITORY, clone], check=True)
        for part in [selected] if selected else parts:
            parts[part](clone)


if __name__ == "__main__":
    main()
