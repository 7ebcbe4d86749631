"""Keep a command from replacing a file that is not its own kind of output."""

import re
from pathlib import Path

from ..errors import ConfigError
from ..wording import printable

_START_BYTES = 4096


def begins_like(path: Path, pattern: bytes) -> bool:
    """Whether `path` is a file whose start matches the regular expression."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.match(pattern, file.read(_START_BYTES), re.DOTALL) is not None


def require_replaceable(path: Path, own_start: bytes, force: bool | None = None) -> None:
    """Raise unless `path` is absent, empty, or begins as the output that will replace it does.

    `force` is the command's --force flag, or None if it has none.
    """
    if force or not path.exists() or begins_like(path, rb"\Z|" + own_start):
        return
    forcing = "" if force is None else ", or replace it with --force"
    raise ConfigError(
        f"{printable(path)} exists, and is not an earlier output of this kind. "
        f"Choose another place for the output{forcing}"
    )
