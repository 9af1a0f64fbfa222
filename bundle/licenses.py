"""Collects the licence texts of everything in the bundle."""

import platform
import re
import shutil
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from bundle.dependencies import PROJECT_DIRECTORY, find_distributions

_LICENSE_NAME = re.compile(r"licen[cs]e|copying|notice|^lgpl|^ofl", re.IGNORECASE)
_INDEX_HEADER = """Flappy Lab is under the MIT licence. It comes with the software below, and
each has its licence in this directory. Shared libraries are separate files, which you may replace.
The source of a Python package is at https://pypi.org/project/NAME/VERSION/. That of pygame-ce has,
in docs/licenses, the licences of SDL and of the other libraries that it includes. Those of the
libraries that come with Python, such as OpenSSL, are at https://docs.python.org/3/license.html.
"""


def write_licenses(output_directory: Path) -> None:
    """Write a directory for each library, and an index."""
    shutil.rmtree(output_directory, ignore_errors=True)
    files = {
        "Flappy Lab/LICENSE": PROJECT_DIRECTORY / "LICENSE",
        f"Python {platform.python_version()}/LICENSE.txt": _find_python_license(),
    }
    # PyInstaller's bootloader is part of the executables.
    distributions = find_distributions() | {"pyinstaller": metadata.distribution("pyinstaller")}
    for name, distribution in distributions.items():
        paths = [
            path
            for path in distribution.files or ()
            if _LICENSE_NAME.search(path.name) and path.suffix not in (".py", ".pyc", ".h", ".inc")
        ]
        if not paths:
            raise FileNotFoundError(f"The distribution {name!r} has no licence file.")
        for path in paths:
            # TensorFlow's include directory has paths that are too long for Windows, and
            # THIRD_PARTY_NOTICES.txt repeats its licences.
            if path.parts[:2] != ("tensorflow", "include") or len(path.parts) == 3:
                parts = [part for part in path.parts[1:] if part != "licenses"]
                files[f"{name} {distribution.version}/{'-'.join(parts)}"] = Path(path.locate())
    for name, source_path in files.items():
        (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source_path, output_directory / name)
    names = sorted((path.name for path in output_directory.iterdir()), key=str.lower)
    (output_directory / "README.txt").write_text("\n".join([_INDEX_HEADER, *names, ""]), "utf-8")


def _find_python_license() -> Path:
    """Its name and its directory depend on the system and on who built Python."""
    directories = sysconfig.get_path("stdlib"), sys.base_prefix
    return next(path for each in directories for path in Path(each).glob("LICENSE*.txt"))
