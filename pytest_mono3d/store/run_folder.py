"""One pytest run's shared folder, in which each case is computed once whichever worker asks.

A case's files are `<id>.lock` (held while it is computed), `<id>.part` (an attempt has begun), and
then `<id>.table` or `<id>.faults`. A `.part` under a free lock is an attempt whose process died.
"""

import fcntl
import json
import os
from collections.abc import Callable
from pathlib import Path

import xxhash

from ..config.settings import Evaluation
from ..core.table import MatchTable
from ..errors import InputError, Mono3DError
from ..wording import printable
from .atomic import writing
from .spool import spool, spooled


def is_first_to_tell(run_folder: str, fault: str, teller: str) -> bool:
    """Whether `teller` is the one, of all that meet this fault in any process, to report it."""
    fault_id, teller_id = (xxhash.xxh3_128_hexdigest(ascii(t).encode()) for t in (fault, teller))
    claim = os.path.join(run_folder, f"{fault_id}.told")
    try:
        os.symlink(teller_id, claim)  # Made whole in one step, unlike a file with content.
    except FileExistsError:
        return os.readlink(claim) == teller_id
    except OSError:
        return True  # On a full disk, twice is better than never.
    return True


class CaseSlots:
    """The cases of one evaluation."""

    def __init__(self, run_folder: str, evaluation_key: str, settings: Evaluation) -> None:
        self._folder, self._settings = os.path.join(run_folder, evaluation_key), settings
        with writing(run_folder):
            os.makedirs(run_folder, mode=0o700, exist_ok=True)
            os.makedirs(self._folder, exist_ok=True)

    def ensure(self, name: str, compute: Callable[[], MatchTable], wait: bool) -> None:
        """Compute the case unless it is done. Without `wait`, leave it to whoever holds it."""
        stem = self._stem(name)
        if os.path.exists(f"{stem}.table"):
            return
        with (
            writing(f"{stem} (TMPDIR moves temporary files)"),
            open(f"{stem}.lock", "ab", 0) as lock,
        ):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            if os.path.exists(f"{stem}.table") or os.path.exists(f"{stem}.faults"):
                return
            try:
                os.close(os.open(f"{stem}.part", os.O_CREAT | os.O_EXCL, 0o600))
            except FileExistsError:
                died = f"case {printable(name)}: its worker crashed or was killed; see that failure"
                self._record(stem, InputError(died))
                return
            try:
                spool(compute(), f"{stem}.part")
                os.rename(f"{stem}.part", f"{stem}.table")
            except Mono3DError as error:
                self._record(stem, error)
            except BaseException:
                # A timeout, for example. This process lives, so the next item may try again.
                Path(f"{stem}.part").unlink(missing_ok=True)
                raise

    def raise_faults(self, name: str) -> None:
        """After `ensure` with `wait`."""
        if not os.path.exists(f"{self._stem(name)}.table"):
            with open(f"{self._stem(name)}.faults", encoding="ascii") as file:
                raise InputError(*json.load(file))

    def table(self, name: str) -> MatchTable:
        self.raise_faults(name)
        return spooled(f"{self._stem(name)}.table", self._settings)

    def _stem(self, name: str) -> str:
        return f"{self._folder}/{xxhash.xxh3_128_hexdigest(name.encode())}"

    def _record(self, stem: str, error: Mono3DError) -> None:
        with open(f"{stem}.part", "w", encoding="ascii") as file:
            json.dump(error.args, file)
        os.rename(f"{stem}.part", f"{stem}.faults")
