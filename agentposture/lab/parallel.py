"""Runs labs side by side, and stops them all on an interruption."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_LABS = 5  # the largest agent takes about 700 MB, so five stay within 4 GB
stopping = threading.Event()


class Stopped(BaseException):
    """Unwinds a worker after the main thread was interrupted."""


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Results in the order of `items`. Whatever happens, every worker has cleaned up when this ends."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    pool = ThreadPoolExecutor(min(cores, _MOST_LABS))
    try:
        futures = [pool.submit(work, item) for item in items]
        return [future.result() for future in futures]
    except BaseException:
        stopping.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        if threading.current_thread() is threading.main_thread():
            stopping.clear()
