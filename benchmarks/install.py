"""Installs the last commit from a wheel and from a git URL, and uses each elsewhere."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
_WINDOW_SCRIPT = """
from game.app.main import create_window
for screen in "menu", "watch", "versus":
    window = create_window(screen)
    for _ in range(30):
        window.run_frame(1 / 60)
    assert not window.app.notifications.items, window.app.notifications.items
"""


def check_install(requirement: str, directory: Path) -> None:
    directory.mkdir()
    headless = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    environment = os.environ | headless | {"FLAPPY_HOME": str(directory / "données de jeu")}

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


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        subprocess.run(["git", "clone", "--quiet", REPOSITORY, root / "source"], check=True)
        subprocess.run(["uv", "build", "--quiet", "--wheel"], cwd=root / "source", check=True)
        check_install(str(next(root.glob("source/dist/*.whl"))), root / "from wheel")
        check_install(f"git+{REPOSITORY.as_uri()}", root / "from git")


if __name__ == "__main__":
    main()
