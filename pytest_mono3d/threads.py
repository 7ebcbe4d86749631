"""Large array steps release Python's lock, so a second thread nearly halves their time."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

#: A third thread would only slow the two down.
_SECOND_CORE = Lock()


def on_two_cores[T, R](function: Callable[[T], R], items: Sequence[T], fewest: int = 4) -> list[R]:
    """`function` of each item, in order. Each should take a millisecond or more."""
    if len(items) < fewest or not _SECOND_CORE.acquire(blocking=False):
        return list(map(function, items))
    try:
        return _on_two_threads(function, items)
    finally:
        _SECOND_CORE.release()


def _on_two_threads[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    todo, results, errors = iter(range(len(items))), dict[int, R](), dict[int, Exception]()

    def work() -> None:
        try:
            for index in todo:
                results[index] = function(items[index])
        except Exception as error:
            errors[index] = error
        finally:
            deque(todo, maxlen=0)  # After a failure or Ctrl-C, the other thread begins no more.

    # This thread works too: a new one cannot use the memory that this one has freed.
    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(work)
        work()
        other.result()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]
