"""Builds the bundle for the current system: `python -m bundle.build`."""

import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import click
import pygame

from assets import sprites
from bundle.dependencies import PROJECT_DIRECTORY, PYPROJECT

APPLICATION_NAME = "Flappy Lab"
VERSION = PYPROJECT["project"]["version"]
ICON_SIZE = 512
_SYSTEM_NAME = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)


def write_icon(path: Path) -> None:
    """Write the player's bird as a PNG, which PyInstaller converts to each system's format."""
    bird = sprites.render_bird("player", ICON_SIZE / 44, -12, 8)  # a sprite is 44 units wide
    pygame.image.save(bird, path)


def write_archive(directory: Path) -> Path:
    """Return the path of the archive. Unlike zip, tar keeps symbolic links and permissions."""
    stem = f"flappy-lab-{VERSION}-{_SYSTEM_NAME}-{platform.machine().lower()}"
    base_path = directory.with_name(stem)
    if sys.platform == "win32":
        return Path(shutil.make_archive(str(base_path), "zip", directory.parent, directory.name))
    archive_path = Path(f"{base_path}.tar.xz")
    # gzip leaves over 400 MB, and a higher preset takes several times as long.
    with tarfile.open(archive_path, "w:xz", preset=2) as archive:
        archive.add(
            directory,
            directory.name,
            filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False),
        )
    return archive_path


@click.command()
@click.option(
    "--output",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=PROJECT_DIRECTORY / "dist",
    help="By default, dist in the clone.",
)
@click.option("--archive/--no-archive", "needs_archive", default=True, help="Also compress it.")
def main(output_directory: Path, needs_archive: bool) -> None:
    """Build a directory that runs without Python, and its archive."""
    work_directory = PROJECT_DIRECTORY / "build" / _SYSTEM_NAME
    command = [sys.executable, "-m", "PyInstaller", "--noconfirm", "--clean", "--log-level=WARN"]
    paths = [f"--distpath={output_directory.absolute()}", f"--workpath={work_directory}"]
    subprocess.run([*command, *paths, "bundle/flappy.spec"], cwd=PROJECT_DIRECTORY, check=True)

    suffix = ".app" if sys.platform == "darwin" else ""
    directory = output_directory / f"{APPLICATION_NAME}{suffix}"
    if sys.platform == "linux":
        # Symbol tables are a quarter of TensorFlow. Stripping every library would break NumPy's.
        libraries = (directory / "_internal" / "tensorflow").glob("libtensorflow*")
        subprocess.run(["strip", *libraries], check=True)
    files = [path for path in directory.rglob("*") if path.is_file(follow_symlinks=False)]
    click.echo(f"{directory}: {sum(path.stat().st_size for path in files) / 1e6:.0f} MB")
    if needs_archive:
        archive_path = write_archive(directory)
        click.echo(f"{archive_path}: {archive_path.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
