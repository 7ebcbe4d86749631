"""The errors that users see. Each message stands alone: no front prints a traceback for them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

MAX_FAULTS = 20


class Mono3DError(Exception):
    """Something that the user can mend."""


class ConfigError(Mono3DError):
    """A setting, a gate or an argument is wrong."""


class InputError(Mono3DError):
    """Data is missing or cannot be read. Holds the first faults found, each with its place."""

    @property
    def faults(self) -> Sequence[str]:
        return self.args[:MAX_FAULTS]

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return self.faults[0]
        count = len(self.faults)
        heading = f"the first {count} faults" if count == MAX_FAULTS else f"{count} faults"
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
