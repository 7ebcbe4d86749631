"""Format 1 baselines and match tables, as today's table.

They hold what became of each 3D label (an *object*), in an order fixed by the labels' values, but
only count the other labels, and have no detection's box. Columns that they cannot give are absent,
so figures that need those raise NotStoredError.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from ..config.classes import Classes, classes_of
from ..config.settings import Settings
from ..data.boxes import BOX3D_NAMES, Array
from ..data.identity import label_keys
from ..data.indexing import place_in_run, run_starts, spans
from ..data.part import CaseInfo, LazyArrays, Part, refers_to
from ..data.sides import labels_in
from ..data.table import ERROR_COLUMNS, ERROR_DECIMALS, MatchTable
from .archive import Archive
from .format1_kitti import upgraded

_ERRORS = dict(zip(ERROR_COLUMNS, ("dx", "dy", "dz", "dl", "dh", "dw", "heading"), strict=True))
_AS_THEY_WERE = (
    "fallback",
    "iou",
    "iou_bev",
    "iou_3d",
    "reference",
    "score",
    "det_box",
    "det_yaw",
    "face",
)
_KITTI_CLASSES = ["Car", "Pedestrian", "Cyclist"]
_KITTI_TYPES = [*_KITTI_CLASSES, "Van", "Truck", "Person_sitting", "Tram", "Misc", "DontCare"]


class _Case(msgspec.Struct):
    name: str
    digest: str
    n_frames: int
    frames: str
    roi_bounds: tuple[float, float, float, float] | None
    findings: dict[str, int]
    rows: dict[str, int]


class _Header(msgspec.Struct):
    cases: list[_Case]
    arrays: list[str]


class Format1Table(MatchTable):
    """A match table stands on its own objects. A baseline has columns only once it is `placed`."""

    def __init__(self, settings: Settings, file: _File, findings: dict[str, int]) -> None:
        self.file = file
        if "objects.z" in file.arrays:
            part = file.on_own_labels(np.zeros_like(file.other_labels))
        else:
            cases = [
                CaseInfo(c.name, c.digest, "", c.roi_bounds, c.findings, {"frames": 0})
                for c in file.cases
            ]
            part = Part(cases, {})
        super().__init__(settings, [part], findings)

    def with_room_for(self, other: Format1Table) -> MatchTable:
        """The same table with enough rows for the 2D labels that `other` keeps."""
        room = np.zeros_like(self.file.other_labels)
        for index, case in enumerate(other.cases):
            if case.name in self.case_index:
                room[self.case_index[case.name]] = other.file.other_labels[index]
        return MatchTable(self.settings, [self.file.on_own_labels(room)], self.findings)

    def placed(self, like: MatchTable) -> tuple[MatchTable, list[str]]:
        """Its outcomes on the labels of `like`, for the cases whose labels are its own; and the others."""
        parts, changed = [], []
        for table in like.by_part():
            digests, objects = _objects_in(table)
            own = [self.case_index.get(case.name) for case in table.cases]
            same = [
                i for i, o in enumerate(own) if o is not None and self.cases[o].digest == digests[i]
            ]
            changed += [
                table.cases[i].name for i in set(range(len(own))) - set(same) if own[i] is not None
            ]
            if same:
                table = table.take_cases(np.array(same))
                rows = [
                    objects[i] + start
                    for i, start in zip(same, table.offsets("labels"), strict=False)
                ]
                parts.append(
                    self.file.on_labels(
                        np.array([own[i] for i in same]), table, np.concatenate(rows)
                    )
                )
        return MatchTable(self.settings, parts, self.findings), sorted(changed)


def format1_table(archive: Archive) -> Format1Table:
    """Reads every array at once, so that damage shows whichever gates are run."""
    with archive.damage_named():
        header = msgspec.json.decode(archive.header_text, type=_Header)
        settings = archive.converted(_todays_settings(archive.header.settings), Settings)
        arrays = _restored({name: archive.read(name) for name in header.arrays})
        return Format1Table(
            settings, _File(header.cases, arrays, classes_of(settings)), archive.header.findings
        )


def _todays_settings(stated: dict[str, Any]) -> dict[str, Any]:
    """With what was implied then spelled out."""
    classes = stated["classes"] | {"ignore_regions": [], "lookalikes": {}}
    if "kitti" in (stated["dataset"]["gt_format"], stated["dataset"]["det_format"]):
        names = classes["class_names"] or _KITTI_CLASSES
        flat = {str(entry).lower() for entry in classes["2d_classes"] or ()}
        by_id = names.items() if isinstance(names, dict) else enumerate(names)
        solid = [name for i, name in by_id if not flat & {str(i), name.lower()}]
        classes |= {
            "class_names": names,
            "left_out": _KITTI_TYPES,
            "2d_classes": classes["2d_classes"] or [],
        }
        classes["3d_classes"] = solid if classes["3d_classes"] is None else classes["3d_classes"]
    return stated | {"classes": classes}


def _restored(arrays: dict[str, Array]) -> dict[str, Array]:
    """With a value for each sample, and not for each object, in the columns about samples."""
    restored, sample = {}, arrays["objects.sample"]
    for name, array in arrays.items():
        if f"{name}.step" in arrays:
            folded = np.zeros(array.shape[1], np.int64)
            for plane in array[::-1]:
                folded = folded << 8 | plane
            integers = ((folded >> 1) ^ -(folded & 1)) * arrays[f"{name}.step"]
            decimals = {"objects.iou": 4, "detections.score": 0}.get(name, ERROR_DECIMALS)
            restored[name] = integers / 10.0**decimals
        elif name.removeprefix("objects.") in (*_ERRORS.values(), *_AS_THEY_WERE):
            restored[name] = array[sample]
        elif not name.endswith(".step"):
            restored[name] = array
    return restored


def _objects_in(table: MatchTable) -> tuple[list[str], list[Array]]:
    """For each case: the digest that format 1 gave it, and its objects' rows within it, in order."""
    bounds = table.offsets("labels").tolist()
    if "labels.type" not in table:
        counts = np.diff(table.offsets("labels3d")).tolist()
        return [case.digest for case in table.cases], list(map(np.arange, counts))
    labels = labels_in(table)
    keys = label_keys(labels, table.classes)
    is_object = labels.has_3d & np.array([*table.classes.is_3d, False])[table["labels.class_index"]]
    digests, objects = [], []
    for index, case in enumerate(table.cases):
        own = slice(bounds[index], bounds[index + 1])
        frame = labels.frame[own] - table.offsets("frames")[index]
        order = np.argsort(
            frame.astype(np.uint64) << np.uint64(40) | keys[own] >> np.uint64(24), kind="stable"
        )
        digest = hashlib.sha256(case.frames.encode())
        digest.update(frame.astype("<i4").tobytes() + keys[own][order].astype("<u8").tobytes())
        digests.append(digest.hexdigest()[:32])
        objects.append(order[is_object[own][order]])
    return digests, objects


class _File:
    def __init__(self, cases: list[_Case], arrays: dict[str, Array], classes: Classes) -> None:
        self.cases, self.arrays, self._n_classes = cases, arrays, len(classes.names)
        #: (cases, classes, 3): labels, true positives and false positives.
        self._counts = arrays["cases.counts"].astype(np.int64)

    @cached_property
    def other_labels(self) -> Array:
        """(cases, classes): the kept labels that are no objects. A baseline lacks the objects' classes."""
        others: Array = self._counts[:, :, 0].copy()
        if "objects.class_index" in self.arrays:
            case = np.repeat(np.arange(len(self.cases)), self._sizes("objects"))
            np.subtract.at(
                others, (case, self.arrays["objects.class_index"]), self.arrays["objects.kept"]
            )
        return others

    def on_own_labels(self, room: Array) -> Part:
        """Each case's objects, and after them a row with no box for each other label."""
        column, n_objects = self.arrays, self._sizes("objects")
        others = np.maximum(self.other_labels, room)
        sizes = n_objects + others.sum(axis=1)
        objects = spans(np.cumsum(sizes) - sizes, n_objects)
        is_other = np.ones(sizes.sum(), bool)
        is_other[objects] = False
        n_frames = np.array([case.n_frames for case in self.cases])
        frame = np.repeat(np.cumsum(n_frames) - n_frames, sizes)
        frame[objects] += column["objects.frame"]
        class_index = np.zeros(len(frame), np.int16)
        class_index[objects] = column["objects.class_index"]
        class_index[is_other] = np.repeat(
            np.tile(np.arange(self._n_classes), len(sizes)), others.ravel()
        )
        box, clipped = np.full((len(frame), 4), np.nan), np.zeros(len(frame), bool)
        box[objects], clipped[objects] = _tidy(column["objects.box"]), column["objects.clipped"]
        y, *shape = _tidy(column["objects.shape"]).T
        solid = zip(BOX3D_NAMES, [column["objects.x"], y, column["objects.z"], *shape], strict=True)
        key = np.zeros(len(frame), np.uint64)
        key[objects] = column["objects.key"]
        labels = {
            "frame": frame,
            "class_index": class_index,
            "box": box,
            "clipped": clipped,
            "key": key,
        }
        arrays: dict[str, Any] = {f"labels.{name}": values for name, values in labels.items()}
        arrays |= {"labels3d.label": objects} | {
            f"labels3d.{name}": values for name, values in solid
        }
        cases = [
            CaseInfo(
                c.name,
                c.digest,
                c.frames,
                c.roi_bounds,
                {},
                {"frames": c.n_frames, "labels": n, "labels3d": m},
            )
            for c, n, m in zip(self.cases, sizes.tolist(), n_objects.tolist(), strict=True)
        ]
        own = Part(cases, arrays)
        return self.on_labels(np.arange(len(cases)), MatchTable(Settings(), [own]), objects).over(
            own
        )

    def on_labels(self, cases: Array, like: MatchTable, objects: Array) -> Part:
        """These of the file's cases on the labels of `like`; `objects` are its objects' rows there."""
        rows = self._rows("objects", cases)
        group = like.case_of_rows("labels", np.arange(like.length("labels"))) * self._n_classes
        group += like["labels.class_index"]
        is_other = like["labels.class_index"] >= 0
        is_other[objects] = False
        # Which of the other labels were found is not known, only how many. Those that the other
        # model found come first, so that no loss is made up.
        others = np.flatnonzero(is_other)
        hints = [~like[name][others] for name in ("labels.found", "labels.kept") if name in like]
        others = others[np.lexsort((*hints, group[others]))]
        place, columns = place_in_run(run_starts(group[others])), {}
        for index, name in enumerate(("kept", "found")):
            flags = columns[f"labels.{name}"] = np.zeros(len(group), bool)
            flags[objects] = self.arrays[f"objects.{name}"][rows]
            counts = self._counts[cases, :, index].ravel()
            flags[others] = (
                place < (counts - np.bincount(group[flags], minlength=len(counts)))[group[others]]
            )

        sample = self.arrays["objects.sample"]
        label = objects[sample[rows]]
        taken = (np.cumsum(sample) - 1)[rows[sample[rows]]][np.argsort(label)]
        columns["samples.label"] = np.sort(label)
        for name, then in (_ERRORS | {name: name for name in _AS_THEY_WERE}).items():
            if f"objects.{then}" in self.arrays:
                columns[f"samples.{name}"] = _tidy(self.arrays[f"objects.{then}"][taken])
        columns |= self._detections(cases)

        kitti, kitti_rows = self._kitti(cases)
        n_samples = np.diff(
            np.searchsorted(columns["samples.label"], like.offsets("labels"))
        ).tolist()
        infos = []
        for index, (own, today) in enumerate(zip(cases.tolist(), like.cases, strict=True)):
            case = self.cases[own]
            sizes = {
                "labels": int(self._counts[own, :, 0].sum()),
                "detections": case.rows["detections"],
            }
            rows_in = {name: today.rows[name] for name in ("frames", "labels", "labels3d")}
            rows_in |= {
                "samples": n_samples[index],
                "detections": sizes["detections"],
            } | kitti_rows[index]
            findings = case.findings | sizes
            infos.append(
                msgspec.structs.replace(
                    today, roi_bounds=case.roi_bounds, findings=findings, rows=rows_in
                )
            )
        lent = ["labels.frame", "labels.class_index", "labels.box"]
        lent += [name for name in like.column_names if name.startswith("labels3d.")]
        columns = {
            n: c.astype(np.int32) if refers_to(n) else c for n, c in (columns | kitti).items()
        }
        return Part(infos, columns).over(Part(infos, LazyArrays(lent, like.__getitem__)))

    def _detections(self, cases: Array) -> dict[str, Array]:
        rows = self._rows("detections", cases)
        columns = {
            n: self.arrays[f"detections.{n}"][rows] for n in ("class_index", "score", "matched")
        }
        group = np.repeat(np.arange(len(cases)), self._sizes("detections")[cases]) * self._n_classes
        group += columns["class_index"]
        # A baseline kept only the scores' order, and how many reached the threshold.
        order = np.lexsort((-columns["score"], group))
        reaching = self._counts[cases, :, 1:].sum(axis=2).ravel()
        confident = np.zeros(len(rows), bool)
        confident[order] = place_in_run(run_starts(group[order])) < reaching[group[order]]
        columns |= {"confident": confident, "counted": np.ones(len(rows), bool)}
        return {f"detections.{name}": values for name, values in columns.items()}

    def _kitti(self, cases: Array) -> tuple[dict[str, Array], Sequence[dict[str, int]]]:
        names = [name for name in self.arrays if name.startswith("kitti_")]
        if not names:
            return {}, [{}] * len(cases)
        arrays = {
            name: self.arrays[name][self._rows(name.partition(".")[0], cases)] for name in names
        }
        return upgraded(
            arrays, [self.cases[i].rows | {"frames": self.cases[i].n_frames} for i in cases]
        )

    def _sizes(self, group: str) -> Array:
        return np.array([case.rows[group] for case in self.cases])

    def _rows(self, group: str, cases: Array) -> Array:
        sizes = self._sizes(group)
        return spans((np.cumsum(sizes) - sizes)[cases], sizes[cases])


def _tidy(values: Array) -> Array:
    """Single-precision values at their seven true digits, so that 4.36 is not 4.360000133."""
    if values.dtype != np.float32:
        return values
    wide = values.astype(np.float64)
    scale = 10.0 ** np.clip(6 - np.floor(np.log10(np.abs(wide) + 1e-30)), 0, 15)
    result: Array = np.rint(wide * scale) / scale
    return result
