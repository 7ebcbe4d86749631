"""A stored baseline: the model's side of a match table, packed small and without loss.

The labels' side is left out. A case is compared only if its digest shows that the current run has
the same labels, and then the current table supplies them.
"""

from pathlib import Path
from typing import IO

import numpy as np
from msgspec.structs import replace

from ..boxes import Array
from ..config.settings import Evaluation
from ..core.case import spread
from ..core.indexing import dense_rank
from ..core.table import (
    BOX_IOU_COLUMNS,
    ERROR_DECIMALS,
    MODEL_COLUMNS,
    OFFSET_COLUMNS,
    LazyColumns,
    MatchTable,
)
from ..errors import InputError
from .archive import FORMAT_VERSION, Archive, Header, whole, write_archive

BASELINE = "baseline"

#: Columns with a value for each sample, stored as whole numbers of this many decimals. The 2D IoU
#: only describes the matches that one model has alone; no gate reads it.
_DECIMALS = {f"objects.{name}": ERROR_DECIMALS for name in (*OFFSET_COLUMNS, *BOX_IOU_COLUMNS)}
_DECIMALS["objects.iou"] = 4
_SCORE = "detections.score"


def baseline_path(baselines: Path, name: str, config_stem: str) -> Path:
    return baselines / "models" / name / f"{config_stem}.npz"


def portable(settings: Evaluation) -> Evaluation:
    """The settings without this machine's paths."""
    dataset = replace(settings.dataset, det_path=None, gt_path=None, split=None)
    return replace(settings, dataset=dataset, roi_gt=replace(settings.roi_gt, calib_root=None))


class PackedBaseline:
    def __init__(self, table: MatchTable, source: str) -> None:
        self._arrays: dict[str, Array] = {}
        for name in table.columns:
            group, _, column = name.partition(".")
            if name in _DECIMALS:
                values = table.columns[name][table.objects("sample")].astype(np.float64)
                self._add_integers(name, np.rint(values * 10.0 ** _DECIMALS[name]).astype(np.int64))
            elif name == _SCORE:
                # AP needs only the order of the scores; cases.counts holds the threshold's effect.
                self._add_integers(name, dense_rank(table.columns[name]))
            elif group != "objects" or column in MODEL_COLUMNS:
                self._arrays[name] = table.columns[name]
        cases = [replace(case, frames="") for case in table.cases]
        settings, names = portable(table.settings), list(self._arrays)
        self._header = Header(
            FORMAT_VERSION, BASELINE, settings, cases, table.findings, names, source
        )

    def equals_file(self, path: Path) -> bool:
        try:
            archive = Archive(path)
            return replace(archive.header, source=self._header.source) == self._header and all(
                np.array_equal(archive.read(name), array) for name, array in self._arrays.items()
            )
        except InputError:
            return False

    def write(self, file: IO[bytes]) -> None:
        write_archive(file, self._header, map(whole, self._arrays.values()), compress=True)

    def _add_integers(self, name: str, integers: Array) -> None:
        """As planes of bytes, lowest first: like bytes then lie together and compress well."""
        step = max(int(np.gcd.reduce(integers)), 1)
        integers = integers // step
        folded = ((integers << 1) ^ (integers >> 63)).astype("<u8")
        used = (int(folded.max(initial=0)).bit_length() + 7) // 8
        self._arrays[name] = folded.view(np.uint8).reshape(-1, 8).T[:used].copy()
        self._arrays[f"{name}.step"] = np.array([step], np.int64)


def baseline_in(archive: Archive) -> MatchTable:
    """Reads every array at once, so that damage shows whichever gates are run."""
    header = archive.header
    arrays = {name: archive.read(name) for name in header.arrays}

    def load(name: str) -> Array:
        if f"{name}.step" not in arrays:
            return arrays[name]
        integers = _integers(arrays[name]) * arrays[f"{name}.step"]
        if name == _SCORE:
            return integers
        sample = arrays["objects.sample"]
        return spread(integers / 10.0 ** _DECIMALS[name], sample, len(sample))

    columns = LazyColumns((name for name in arrays if not name.endswith(".step")), load)
    return MatchTable(header.settings, header.cases, columns, header.findings)


def _integers(planes: Array) -> Array:
    folded = np.zeros(planes.shape[1], np.int64)
    for plane in planes[::-1]:
        folded <<= 8
        folded |= plane
    return (folded >> 1) ^ -(folded & 1)
