"""A progress bar for the terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

from ..wording import printable


@contextmanager
def progress(what: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the amount done. Shows a bar only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    # No refresh thread: the pool forks while the bar is up.
    with Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True
    ) as bar:
        task = bar.add_task(printable(what), total=total)
        yield lambda done: bar.update(task, advance=done, refresh=True)
