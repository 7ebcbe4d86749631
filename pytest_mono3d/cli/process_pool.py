"""A pool of processes that ends with the command."""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
lazy import multiprocessing
lazy from concurrent.futures import ProcessPoolExecutor

from ..engine.running import dead_worker_named


@contextmanager
def pool(size: int) -> Iterator[Executor]:
    gc.freeze()  # Or the collector would touch, and so copy, every page that the workers share.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    processes = ProcessPoolExecutor(size, context, initializer=_start_worker)
    try:
        yield processes
    finally:
        processes.shutdown(cancel_futures=True)
        gc.unfreeze()


def map_on_pool[T, R](size: int, function: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
    """As `map`. Only a few items and results are in memory at a time."""
    if size < 2:
        yield from map(function, items)
        return
    with pool(size) as processes, dead_worker_named():
        begun = deque[Future[R]]()
        for item in items:
            begun.append(processes.submit(function, item))
            if len(begun) > size:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=follow_parent, daemon=True).start()
