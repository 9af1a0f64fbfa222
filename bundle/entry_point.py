"""The script of the bundle's executables. They are also the interpreter of every child process."""

import io
import multiprocessing
import os
import runpy
import sys

import flappy_launcher


class NullStream(io.TextIOWrapper):
    def isatty(self) -> bool:
        return False  # Windows counts its null device as a terminal


def open_missing_streams() -> None:
    """A Windows program without a console has no standard streams, unless it inherits pipes."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            setattr(sys, name, NullStream(io.FileIO(descriptor, "r+"), "utf-8", "backslashreplace"))


if __name__ == "__main__":
    open_missing_streams()
    multiprocessing.freeze_support()  # in a child of `multiprocessing`, this does not return
    if sys.argv[1:3] == ["-P", "-B"]:  # the interpreter options that start a policy file's worker
        runpy.run_path(sys.argv[3], run_name="__main__")
    else:
        flappy_launcher.main()
