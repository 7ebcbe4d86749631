"""Report snapshots: a syrupy extension that compares figures, and never deletes a file."""

import json
from pathlib import Path
from typing import Any

from syrupy.assertion import SnapshotAssertion
from syrupy.data import SnapshotCollection, SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension
from syrupy.location import PyTestLocation

from ..measures import all_metrics
from ..render.differences import ABSENT, Difference, difference_lines, differences
from ..store.atomic import write_whole
from ..views.evaluation_report import REPORT_VERSION, flattened
from ..wording import counted, file_name
from .options import Options

_LISTED = 30


class ReportExtension(SingleFileSnapshotExtension):
    file_extension = "json"
    tolerance = 0.0

    @classmethod
    def dirname(cls, *, test_location: PyTestLocation) -> str:
        item = test_location.item
        return str(Options.of(item.config).snapshot_folder(item.path))

    @classmethod
    def get_file_basename(cls, *, test_location: PyTestLocation, index: Any) -> str:
        suffix = f"[{index}]" if isinstance(index, str) else f".{index}" if index else ""
        return file_name(test_location.snapshot_name + suffix)

    @classmethod
    def matches_test_location(cls, **_: Any) -> bool:
        return True

    def discover_snapshots(self, **_: Any) -> SnapshotCollections:
        """None: syrupy deletes what it discovers and takes for unused, even after a failure."""
        return SnapshotCollections()

    def serialize(self, data: Any, **_: Any) -> bytes:
        figures = getattr(data, "report", data)
        if isinstance(figures, dict):
            figures = {key: value for key, value in figures.items() if key != "evaluation_config"}
        return (json.dumps(figures, indent=2, sort_keys=True, ensure_ascii=False) + "\n").encode()

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        return self.moved(snapshot_data, serialized_data) == []

    def moved(self, stored: Any, current: Any) -> list[Difference] | None:
        """None if the stored file is damaged. Raising would keep an update from repairing it."""
        try:
            old, new = json.loads(stored), json.loads(current)
            moved = differences(old, new, self.tolerance)
        except ValueError, RecursionError:
            return None
        version = old.get("format_version") if isinstance(old, dict) else None
        if not isinstance(version, int):
            # A part of a report, or a mapping of the user's own.
            names = {_name(key) for key, _ in flattened(old)}
            return [d for d in moved if d.old != ABSENT or not _is_later_figure(d.key, names)]
        # Notes are sentences, which a later release may word otherwise.
        moved = [d for d in moved if "notes" not in d.key.split(".")]
        if version >= REPORT_VERSION:
            return moved
        # Figures that came after its release do not fail it. A further class or range does.
        metrics = all_metrics()
        had = {_section_and_name(key) for key, _ in flattened(old) if _name(key) in metrics}
        return [d for d in moved if d.old != ABSENT or _section_and_name(d.key) in had]

    @classmethod
    def write_snapshot_collection(
        cls, *, snapshot_collection: SnapshotCollection, **_: Any
    ) -> None:
        data = next(iter(snapshot_collection)).data
        write_whole(Path(snapshot_collection.location), data or b"", durable=True)


def _name(key: str) -> str:
    return key.rpartition(".")[2]


def _section_and_name(key: str) -> str:
    """Rows lie in sections of figures. In `dataset`, each key stands for itself."""
    section = key.partition(".")[0]
    return f"{section}.{_name(key)}" if section.endswith("_evaluation") else key


def _is_later_figure(key: str, known: set[str]) -> bool:
    return (_name(key) in all_metrics() or "left_out" in key.split(".")) and _name(key) not in known


class Snapshots:
    """One test's snapshot assertion, and what came of it."""

    def __init__(self, base: SnapshotAssertion, tolerance: float) -> None:
        self.assertion = base.use_extension(ReportExtension)
        extension = self.assertion.extension
        assert isinstance(extension, ReportExtension)
        self._extension, extension.tolerance = extension, tolerance

    def paths(self) -> list[str]:
        return [result.snapshot_location for result in self.assertion.executions.values()]

    def mismatch(self) -> str | None:
        failed = next((r for r in self.assertion.executions.values() if not r.success), None)
        if failed is None:
            return None
        path = failed.snapshot_location
        if failed.exception:
            return f"snapshot {path}: {failed.exception}"
        if failed.recalled_data is None:
            return f"no snapshot at {path}. Write it with `pytest --snapshot-update`"
        moved = self._extension.moved(failed.recalled_data, failed.asserted_data)
        if moved is None:
            return f"the snapshot {path} is damaged. Restore it, or run `pytest --snapshot-update`"
        return "\n".join(
            [
                f"{counted(len(moved), 'figure')} moved from the snapshot {path}",
                *difference_lines(moved, ("snapshot", "now"), _LISTED),
                "If this is meant, accept it with `pytest --snapshot-update`",
            ]
        )
