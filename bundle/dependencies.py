"""Decides which of the installed code belongs in the bundle."""

import sys
import tomllib
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT_DIRECTORY = Path(__file__).parent.parent
PYPROJECT = tomllib.loads((PROJECT_DIRECTORY / "pyproject.toml").read_text(encoding="utf-8"))
# TensorFlow requires these, and trains without them.
_UNUSED_DISTRIBUTIONS = {"grpcio", "h5py", "keras", "keras-nightly", "libclang", "setuptools"}
# Of no use to a policy file. `readline` would also bring a library under the GPL.
_UNUSED_STANDARD_MODULES = {
    *("_curses", "_curses_panel", "_dbm", "_gdbm", "_tkinter", "antigravity", "curses"),
    *("dbm", "ensurepip", "idlelib", "pydoc_data", "readline", "this", "tkinter", "turtle"),
    *("turtledemo", "venv"),
}


@cache
def find_distributions() -> dict[str, metadata.Distribution]:
    """Return the project's direct and indirect run-time dependencies on this system, by name."""
    distributions: dict[str, metadata.Distribution] = {}
    pending = list(PYPROJECT["project"]["dependencies"])
    while pending:
        requirement = Requirement(pending.pop())
        name = canonicalize_name(requirement.name)
        applies = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
        if applies and name not in distributions and name not in _UNUSED_DISTRIBUTIONS:
            distributions[name] = metadata.distribution(name)
            pending += distributions[name].requires or []
    return distributions


def list_excluded_modules() -> list[str]:
    """Libraries import whatever else is installed, such as IPython, if they find it."""
    foreign_modules = {
        module
        for module, names in metadata.packages_distributions().items()
        if not {"flappy-lab", *find_distributions()} & set(map(canonicalize_name, names))
    }
    return sorted(foreign_modules - sys.stdlib_module_names | _UNUSED_STANDARD_MODULES)


def find_modules(name: str) -> dict[str, Path]:
    """Return the source files of the top-level package `name` by module, without importing it."""
    spec = find_spec(name)
    return {
        ".".join((name, *path.relative_to(directory).with_suffix("").parts)).removesuffix(
            ".__init__"
        ): path
        for directory in (spec and spec.submodule_search_locations) or ()
        for path in Path(directory).rglob("*.py")
        if path.stem != "__main__"
    }


def list_standard_modules() -> list[str]:
    """A policy file may import any of these."""
    names = sys.stdlib_module_names - _UNUSED_STANDARD_MODULES
    public_names = [name for name in sorted(names) if not name.startswith("_") and find_spec(name)]
    return [module for name in public_names for module in find_modules(name) or [name]]
