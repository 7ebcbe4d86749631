"""`matches.npz`, which is a whole match table, and a baseline, which is its detections alone."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from ..config.settings import Settings, as_builtins
from ..data.part import Part
from ..data.sides import detection_side
from ..data.table import MatchTable
from ..threads import on_two_cores
from .archive import FORMAT_VERSION, Archive, Header, write_archive
from .packing import packed
lazy from .format1 import format1_table

MATCHES_FILE = "matches.npz"

#: Those that come from the files, and that matching again could not find.
_FILE_FINDINGS = ("missing_frames", "unlabelled_frames")
_DETECTION_GROUPS = ("frames", "detections", "detections3d")


def baseline_path(baselines: Path, name: str, config_stem: str) -> Path:
    return baselines / "models" / name / f"{config_stem}.npz"


def write_table(table: MatchTable, file: IO[bytes]) -> None:
    write_archive(file, _header(table, "matches"), map(packed, table.parts))


def table_in_file(
    settings: Settings, parts: Iterable[Part], findings: Mapping[str, int], file: IO[bytes]
) -> MatchTable:
    """Write `parts` as they come, and give the table that reads them back. `file` has a name."""
    write_archive(file, _header(MatchTable(settings, [], findings), "matches"), map(packed, parts))
    file.flush()
    return MatchTable(settings, Archive(Path(file.name)).parts(), findings)


class PackedBaseline:
    """A model's detections and settings. No part of it depends on the labels' values."""

    def __init__(self, table: MatchTable, source: str) -> None:
        self._header = replace(_header(table, "baseline"), source=source, parts=len(table.parts))
        self._parts = on_two_cores(lambda p: packed(_without_labels(p), squeeze=True), table.parts)

    def content(self, label: str = "", release: dict[str, Any] | None = None) -> bytes:
        file = io.BytesIO()
        write_archive(file, replace(self._header, label=label, release=release), self._parts)
        return file.getvalue()


def read_table(path: Path) -> MatchTable:
    """A match table or a stored baseline, of any format version."""
    archive = Archive(path)
    header = archive.header
    if header.format_version == 1:
        return format1_table(archive)
    settings = archive.converted(header.settings, Settings)
    return MatchTable(settings, archive.parts(), header.findings)


def _header(table: MatchTable, kind: str) -> Header:
    """Without this machine's paths."""
    settings = table.settings
    dataset = replace(settings.dataset, det_path=None, gt_path=None, split=None, clips=None)
    portable = replace(settings, dataset=dataset, roi_gt=replace(settings.roi_gt, calib_root=None))
    return Header(FORMAT_VERSION, kind, as_builtins(portable), table.findings)


def _without_labels(part: Part) -> Part:
    cases = [
        replace(
            case,
            digest="",
            findings={
                name: case.findings[name] for name in _FILE_FINDINGS if name in case.findings
            },
            rows={group: case.rows[group] for group in _DETECTION_GROUPS},
        )
        for case in part.cases
    ]
    own = detection_side(part)
    return Part(cases, own.arrays, own.decimals, part.words)
