"""A pool of processes that ends with the command."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


@contextmanager
def pool(size: int) -> Iterator[Executor]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    gc.freeze()  # Or the collector would touch, and so copy, every page that the workers share.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    processes = ProcessPoolExecutor(size, context, initializer=_start_worker)
    try:
        yield processes
    finally:
        processes.shutdown(cancel_futures=True)
        gc.unfreeze()


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    import multiprocessing

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=follow_parent, daemon=True).start()
