"""Arrays that are kept for another use, as long as they fit one budget."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, Protocol

#: What an entry costs besides its array, so that a million tiny ones do not pile up.
_ENTRY_BYTES = 1024


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


class Recent:
    """What has gone longest without use is dropped first. Threads may share one."""

    def __init__(self, budget_bytes: int) -> None:
        self._budget_bytes = self._spare_bytes = budget_bytes
        self._kept = OrderedDict[Hashable, Any]()
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts with an empty one."""
        return Recent, (self._budget_bytes,)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._kept

    def get[T: Sized](self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, or what it gave for this key before. Do not change it."""
        with self._lock:
            value: T | None = self._kept.get(key)
            if value is not None:
                self._kept.move_to_end(key)
                return value
        value = make()
        with self._lock:
            if key not in self._kept:
                self._kept[key] = value
                self._spare_bytes -= value.nbytes + _ENTRY_BYTES
                self._drop_while(lambda: self._spare_bytes < 0 and len(self._kept) > 1)
        return value

    def clear(self) -> None:
        with self._lock:
            self._drop_while(lambda: bool(self._kept))

    def _drop_while(self, condition: Callable[[], bool]) -> None:
        while condition():
            self._spare_bytes += self._kept.popitem(last=False)[1].nbytes + _ENTRY_BYTES
