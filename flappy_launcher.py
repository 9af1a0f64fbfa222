"""The entry point of the `flappy` command.

It is outside the `game` package, whose import loads Gymnasium, so that it can handle Ctrl-C first.
"""

import os
import signal


def main() -> None:
    # A KeyboardInterrupt during an import prints a traceback, and can abort a native library.
    # A command that has something to save installs its own handler.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))

    from game import cli

    cli.main()
