"""Selects TensorFlow's files by loading it.

PyInstaller's own analysis of it takes minutes, and collects Keras and libraries that never load.
"""

from importlib.util import find_spec
from pathlib import Path

from PyInstaller import isolated

# TensorFlow opens these by their paths. Without the second, it warns that it has no source.
_OPERATIONS_LIBRARY_NAME = "_audio_microfrontend_op.so"
_SOURCE_PATH = "python/autograph/utils/ag_logging.py"


@isolated.decorate
def trace_imports() -> dict[str, str]:
    """Return the file of each module that is loaded with TensorFlow, by name."""
    import sys

    from game.lab.training.tensorflow_setup import load_tensorflow

    load_tensorflow()
    # Not `getattr`, which would make a lazy module load.
    specs = [getattr(module, "__dict__", {}).get("__spec__") for module in [*sys.modules.values()]]
    return {spec.name: spec.origin for spec in specs if spec and spec.has_location}


def list_tensorflow_files(loaded_paths: set[Path]) -> list[tuple[str, str]]:
    """Return (source path, directory in the bundle) of each file that is not Python bytecode."""
    spec = find_spec("tensorflow")
    assert spec and spec.origin
    directory = Path(spec.origin).parent
    paths = [directory / _SOURCE_PATH]
    for path in directory.rglob("*"):
        is_native = {".so", ".pyd", ".dll", ".dylib"} & set(path.suffixes)
        is_shared_library = path.name.startswith("lib") or path.suffix == ".dll"
        is_loaded = path in loaded_paths or path.name == _OPERATIONS_LIBRARY_NAME
        if is_native and (is_shared_library or is_loaded) and path.suffix != ".lib":
            paths.append(path)
    return [(str(path), str(path.parent.relative_to(directory.parent))) for path in paths]
