"""The `sayso` command, which is a program of its own inside this package."""

import os
import signal
import sys

from .engine import PROGRAMS


def main() -> None:
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, and exec would pass that on
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(PROGRAMS / "sayso", ["sayso", *sys.argv[1:]])


if __name__ == "__main__":
    main()
