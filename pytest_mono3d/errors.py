"""The errors that users see. Each message stands alone: no front prints a traceback for them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

MAX_FAULTS = 20
MAX_UNKNOWN_CLASSES = 100


class Mono3DError(Exception):
    """Something that the user can mend."""


class ConfigError(Mono3DError):
    """A setting, a gate or an argument is wrong."""


class UnknownClass(NamedTuple):
    times: int
    #: Its first place, and what to do about it.
    fault: str


class InputError(Mono3DError):
    """Data is missing or cannot be read. Holds the first faults found, each with its place."""

    def __init__(
        self, *faults: str, unknown_classes: Mapping[str, UnknownClass] | None = None
    ) -> None:
        super().__init__(*faults)
        #: By name in lower case. However often one occurs, it is one fault.
        self.unknown_classes = dict(unknown_classes or {})

    @classmethod
    def merged(cls, errors: Iterable[InputError]) -> InputError:
        faults: list[str] = []
        unknown: dict[str, UnknownClass] = {}
        for error in errors:
            faults += error.args
            for name, (times, fault) in error.unknown_classes.items():
                earlier = unknown.get(name, UnknownClass(0, fault))
                unknown[name] = UnknownClass(earlier.times + times, earlier.fault)
        return cls(*list(dict.fromkeys(faults))[:MAX_FAULTS], unknown_classes=unknown)

    @property
    def is_full(self) -> bool:
        """Whether reading on would add nothing to the message."""
        return len(self.args) >= MAX_FAULTS or len(self.unknown_classes) >= MAX_UNKNOWN_CLASSES

    @property
    def faults(self) -> Sequence[str]:
        unknown = [
            f"{fault}. It occurs {'once' if times == 1 else f'{times:,} times'}"
            for times, fault in self.unknown_classes.values()
        ]
        return [*unknown[:MAX_UNKNOWN_CLASSES], *self.args[:MAX_FAULTS]]

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return self.faults[0]
        count = len(self.faults)
        heading = f"the first {count} faults" if self.is_full else f"{count} faults"
        return "\n  ".join([f"{heading} in the input:", *self.faults])


class NotStoredError(Mono3DError):
    """A figure needs a column that a stored table or baseline does not hold."""

    def __str__(self) -> str:
        return (
            f"the stored file does not hold what this figure needs ({self.args[0]}). It was written "
            "by an earlier release or with other protocols. Evaluate that model again; for a "
            "baseline, run `pytest --mono3d-update-baseline` on the released model's results"
        )


class UndefinedMetricError(Mono3DError):
    """A figure was asked for on a slice where it has no value."""


class GateFailure(AssertionError):
    """A gate did not hold."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Mono3DError(
            f"this needs the {extra!r} extra ({error.name} is not installed). "
            f'Install it with: pip install "pytest-mono3d[{extra}]"'
        ) from error
