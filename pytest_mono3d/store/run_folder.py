"""One pytest run's shared folder, in which each task is computed once whichever worker asks.

A task's files are `<n>.lock` (held while it is computed), `<n>.part` (an attempt has begun), and
then `<n>.table` or `<n>.faults`. A `.part` under a free lock is an attempt whose process died.
"""

import fcntl
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import xxhash

from ..data.part import Part
from ..errors import InputError, Mono3DError, UnknownClass
from ..wording import listing
from .atomic import writing
from .spool import spool, spooled

#: A task's parts; or else, by case, what is wrong.
Computed = Sequence[Part] | Mapping[str, InputError]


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


class TaskSlots:
    """The tasks of one evaluation. `cases` has the names of each task's cases."""

    def __init__(
        self,
        run_folder: str,
        key: str,
        cases: Sequence[Sequence[str]],
        compute: Callable[[int], Computed],
    ) -> None:
        self._folder, self._cases, self._compute = os.path.join(run_folder, key), cases, compute
        self._done: set[int] = set()
        with writing(run_folder):
            os.makedirs(run_folder, mode=0o700, exist_ok=True)
            os.makedirs(self._folder, exist_ok=True)

    def finish(self, index: int) -> None:
        """While another worker holds the task, take others from the far end, where no item has reached."""
        others = reversed(range(len(self._cases)))
        while not self._ensure(index, wait=False):
            if not any(
                other not in self._done and self._ensure(other, wait=False) for other in others
            ):
                self._ensure(index, wait=True)

    def faults(self, index: int) -> dict[str, InputError]:
        self.finish(index)
        if not os.path.exists(path := f"{self._folder}/{index}.faults"):
            return {}
        return {
            case: InputError(
                *faults, unknown_classes={k: UnknownClass(*v) for k, v in unknown.items()}
            )
            for case, (faults, unknown) in json.loads(Path(path).read_bytes()).items()
        }

    def outcome(self, index: int) -> list[Part] | InputError:
        faults = self.faults(index)
        return (
            InputError.merged(faults.values())
            if faults
            else spooled(f"{self._folder}/{index}.table")
        )

    def _ensure(self, index: int, wait: bool) -> bool:
        """Compute the task unless it is done. False if another holds it and we do not wait."""
        stem = f"{self._folder}/{index}"
        if index in self._done:
            return True
        with (
            writing(f"{stem} (TMPDIR moves temporary files)"),
            open(f"{stem}.lock", "ab", 0) as lock,
        ):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            if not os.path.exists(f"{stem}.table") and not os.path.exists(f"{stem}.faults"):
                self._attempt(index, stem)
        self._done.add(index)
        return True

    def _attempt(self, index: int, stem: str) -> None:
        cases = self._cases[index]
        try:
            os.close(os.open(f"{stem}.part", os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            died = f"case {listing(cases, 3)}: its worker crashed or was killed; see that failure"
            return _record(stem, dict.fromkeys(cases, InputError(died)))
        try:
            computed = self._compute(index)
            if isinstance(computed, Mapping):
                return _record(stem, computed)
            spool(computed, f"{stem}.part")
            return os.rename(f"{stem}.part", f"{stem}.table")
        except Mono3DError as error:
            return _record(stem, dict.fromkeys(cases, InputError(*error.args)))
        except BaseException:
            # A timeout, for example. This process lives, so the next item may try again.
            Path(f"{stem}.part").unlink(missing_ok=True)
            raise


def _record(stem: str, faults: Mapping[str, InputError]) -> None:
    stated = {case: (error.args, error.unknown_classes) for case, error in faults.items()}
    Path(f"{stem}.part").write_text(json.dumps(stated), encoding="ascii")
    os.rename(f"{stem}.part", f"{stem}.faults")
