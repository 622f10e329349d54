"""Python sees Ctrl-C only in its main thread, and only outside of native code."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from ._native import Stop

Result = TypeVar("Result")


@cache
def _worker(process: int) -> ThreadPoolExecutor:
    """By process, since a fork has none of its parent's threads."""
    return ThreadPoolExecutor(1, "sayso")


def interruptibly(work: Callable[..., Result], *arguments: object) -> Result:
    """Calls `work(*arguments, stop)`. The main thread hands it on and waits, so it can be woken."""
    stop = Stop()
    main = threading.main_thread()
    if threading.current_thread() is not main or not main.is_alive():  # it is not, in `atexit`
        return work(*arguments, stop)
    try:
        return _worker(os.getpid()).submit(work, *arguments, stop).result()
    finally:
        stop.request()
