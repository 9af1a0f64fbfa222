# PyInstaller's description of the bundle. `python -m bundle.build` runs it.
import shutil
import sys
from ctypes.util import find_library
from fnmatch import fnmatch
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files

from bundle import dependencies
from bundle.build import APPLICATION_NAME, VERSION, write_icon
from bundle.licenses import write_licenses
from bundle.tensorflow_files import list_tensorflow_files, trace_imports

PACKAGES = ["ai", "assets", "game", "saves"]
UNUSED_FILE_PATTERNS = [
    "cv2/opencv_videoio_ffmpeg*",
    "matplotlib/mpl-data/sample_data/*",
    # Symbolic links to TensorFlow's libraries, which find each other without them.
    "libtensorflow*",
    # Every Linux has these, and its graphics drivers may need newer ones than the build machine's.
    "libgcc_s.so*",
    "libstdc++.so*",
]


def is_used(name):
    return not any(fnmatch(Path(name).as_posix(), pattern) for pattern in UNUSED_FILE_PATTERNS)


def create_executable(name, has_console):
    icon = None if sys.platform == "linux" else str(icon_path)  # an ELF file holds no icon
    return EXE(modules, scripts, exclude_binaries=True, name=name, console=has_console, icon=icon)


icon_path = Path(workpath, "icon.png")
write_icon(icon_path)
# For `flappy --version`. The installed metadata would hold the path of the clone.
metadata_path = Path(workpath, "METADATA")
metadata_path.write_text(f"Metadata-Version: 2.1\nName: flappy-lab\nVersion: {VERSION}\n")
loaded_modules = trace_imports()
excluded_modules = [*dependencies.list_excluded_modules(), "tensorflow"]
analysis = Analysis(
    ["entry_point.py"],
    pathex=[str(dependencies.PROJECT_DIRECTORY)],
    hiddenimports=[
        # Screens, commands and environments are imported by name.
        *(module for package in PACKAGES for module in dependencies.find_modules(package)),
        *(name for name in loaded_modules if name.partition(".")[0] not in excluded_modules),
        *dependencies.list_standard_modules(),
    ],
    # TensorFlow refuses to load without it, nothing links to it, and a new Windows lacks it.
    binaries=[(find_library("msvcp140_1"), ".")] if sys.platform == "win32" else [],
    datas=[
        *(entry for name in [*PACKAGES, "font_fredoka_one"] for entry in collect_data_files(name)),
        *list_tensorflow_files(set(map(Path, loaded_modules.values()))),
        (str(metadata_path), f"flappy_lab-{VERSION}.dist-info"),
    ],
    excludes=excluded_modules,
    module_collection_mode={"game.lab.policies.worker": "pyz+py"},  # it is started by its path
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
)
analysis.pure += [
    (name, str(path), "PYMODULE") for name, path in dependencies.find_modules("tensorflow").items()
]
modules = PYZ(analysis.pure)
# This start-up hook would make every plot rebuild Matplotlib's font cache, in a new directory.
scripts = [entry for entry in analysis.scripts if entry[0] != "pyi_rth_mplconfig"]
files = [entry for entry in analysis.binaries + analysis.datas if is_used(entry[0])]
licenses_directory = Path(workpath, "licenses")
write_licenses(licenses_directory)

# Windows and macOS decide by the executable whether a program has a console.
executables = [create_executable("flappy", has_console=True)]
if sys.platform != "linux":
    executables.append(create_executable(APPLICATION_NAME, has_console=False))
if sys.platform == "darwin":
    BUNDLE(
        *reversed(executables),  # the first is the one that Finder starts
        files,
        Tree(licenses_directory, prefix="licenses"),
        name=f"{APPLICATION_NAME}.app",
        icon=str(icon_path),
        bundle_identifier="flappy-lab",
        version=VERSION,
        # Because of the console executable, the defaults are those of a program without a window.
        info_plist={"LSBackgroundOnly": False, "NSHighResolutionCapable": True},
    )
else:
    COLLECT(*executables, files, name=APPLICATION_NAME)
    # Beside the executables, since COLLECT puts every file in `_internal`.
    output_directory = Path(DISTPATH, APPLICATION_NAME)
    shutil.copytree(licenses_directory, output_directory / "licenses")
    if sys.platform == "linux":
        shutil.copyfile(icon_path, output_directory / icon_path.name)
