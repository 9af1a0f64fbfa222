# PyInstaller's description of the bundle. `python -m bundle.build` runs it.
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from bundle import dependencies
from bundle.build import APPLICATION_NAME, VERSION, write_icon
from bundle.licenses import write_licenses

PACKAGES = ["ai", "assets", "game", "saves"]
UNUSED_FILE_PATTERNS = [
    "cv2/opencv_videoio_ffmpeg*",
    "matplotlib/mpl-data/sample_data/*",
    # Every Linux has these, and its graphics drivers may need newer ones than the build machine's.
    "libgcc_s.so*",
    "libstdc++.so*",
]


def is_used(name, _source_path, kind):
    path = Path(name)
    if kind == "EXTENSION" and path.parts[0] == "tensorflow":
        module = ".".join([*path.parent.parts, path.name.partition(".")[0]])
        return module in dependencies.list_tensorflow_modules()
    return not any(fnmatch(path.as_posix(), pattern) for pattern in UNUSED_FILE_PATTERNS)


def create_executable(name, has_console):
    icon = None if sys.platform == "linux" else str(icon_path)  # an ELF file holds no icon
    return EXE(modules, scripts, exclude_binaries=True, name=name, console=has_console, icon=icon)


icon_path = Path(workpath, "icon.png")
write_icon(icon_path)
# For `flappy --version`. The installed metadata would hold the path of the clone.
metadata_path = Path(workpath, "METADATA")
metadata_path.write_text(f"Metadata-Version: 2.1\nName: flappy-lab\nVersion: {VERSION}\n")
analysis = Analysis(
    ["entry_point.py"],
    pathex=[str(dependencies.PROJECT_DIRECTORY)],
    hookspath=[str(Path(SPECPATH, "hooks"))],
    # Screens, commands and environments are imported by name.
    hiddenimports=[
        *(module for package in PACKAGES for module in collect_submodules(package)),
        *dependencies.list_standard_modules(),
    ],
    datas=[
        *(entry for name in [*PACKAGES, "font_fredoka_one"] for entry in collect_data_files(name)),
        (str(metadata_path), f"flappy_lab-{VERSION}.dist-info"),
    ],
    excludes=dependencies.list_excluded_modules(),
    module_collection_mode={"game.lab.policies.worker": "pyz+py"},  # it is started by its path
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
)
modules = PYZ(analysis.pure)
# This start-up hook would make every plot rebuild Matplotlib's font cache, in a new directory.
scripts = [entry for entry in analysis.scripts if entry[0] != "pyi_rth_mplconfig"]
files = [entry for entry in analysis.binaries + analysis.datas if is_used(*entry)]
licenses_directory = Path(workpath, "licenses")
write_licenses(licenses_directory, files)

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
