"""KITTI's object benchmark: AP in the image, from above and in 3D, and orientation similarity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any
lazy from statistics import fmean

import numpy as np

from ..analysis.axes import CLASS
from ..analysis.measure import Evidence, Measure, Metric, Report, Values, View
from ..analysis.ranked_evidence import ranked_evidence
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects, true_rows
from ..config.settings import Settings
from ..data.boxes import Array
from ..data.table import MatchTable
from ..document import Section, number
from ..errors import NotStoredError
from ..matching.outcomes import Matched
from ..wording import counted
from .kitti_columns import CLASSES, LEVELS, LOOSE_OVERLAP, MIN_OVERLAP, kitti_columns
from .kitti_curves import N_SLOTS, Task, counted_labels, curves, ranked

_SLOTS = {"R40": slice(1, N_SLOTS), "R11": slice(0, N_SLOTS, 4)}


@dataclass(frozen=True)
class _Kind:
    """A row of the table."""

    name: str
    title: str
    overlap: str
    #: The objects that most likely lie behind a loss.
    listing: str
    #: The column that says which labels and detections have what it takes, and that in words.
    needs: tuple[str, str] | None = None
    is_loose: bool = False
    by_similarity: bool = False


_FOOTPRINT, _SOLID = ("has_footprint", "3D values"), ("has_3d", "a whole 3D box")
_KINDS = (
    _Kind("bbox", "AP in the image", "bbox", "missed"),
    _Kind("bev", "AP from above", "bev", "longitudinal", _FOOTPRINT),
    _Kind("3d", "3D AP", "3d", "longitudinal", _SOLID),
    _Kind("aos", "orientation similarity", "bbox", "heading", by_similarity=True),
    _Kind(
        "bev_loose",
        "AP from above at the looser overlap",
        "bev",
        "longitudinal",
        _FOOTPRINT,
        is_loose=True,
    ),
    _Kind("3d_loose", "3D AP at the looser overlap", "3d", "longitudinal", _SOLID, is_loose=True),
)


@dataclass(frozen=True)
class _Cell:
    """One figure of a class's table."""

    kind: _Kind
    slots: str
    level: int

    def task(self, class_index: int) -> Task:
        return Task(class_index, self.level, self.kind.overlap, self.kind.is_loose)


class KittiProtocol(Measure):
    name = "kitti"
    is_protocol = True

    def __init__(self) -> None:
        super().__init__()
        self._cells: dict[str, _Cell] = {}
        for kind, slots, (level, level_name) in product(_KINDS, _SLOTS, enumerate(LEVELS)):
            name = f"kitti_{kind.name}_{slots}_{level_name}"
            title = f"KITTI {kind.title} ({slots}, {level_name})"
            self.declare(
                name,
                title,
                "other",
                "higher",
                "%",
                listing=kind.listing,
                cause=f"KITTI {kind.title}",
            )
            self._cells[name] = _Cell(kind, slots, level)
        self.headlines = [self.metrics["kitti_3d_R40_moderate"]]

    def settings_problem(self, settings: Settings) -> str | None:
        if settings.protocol_options.get(self.name):
            return "takes no options, because its rules are the benchmark's"
        space = settings.dataset.det_space
        if space == "input" or (space == "roi" and settings.roi_gt.enabled):
            return "needs detections in image pixels, so dataset.det_space must be image"
        return None

    def classes(self, metric: Metric, settings: Settings) -> tuple[str, ...]:
        return CLASSES

    def columns(self, batch: Matched) -> dict[str, Array]:
        return kitti_columns(batch)

    def values(
        self, view: View, metrics: Sequence[Metric], slices: Sequence[Slice]
    ) -> list[Values]:
        return [
            {m.name: _mean(view.table, self._cells[m.name], where) for m in metrics}
            for where in slices
        ]

    def evidence(self, old: View, new: View, metric: Metric, where: Slice) -> list[Evidence]:
        cell = self._cells[metric.name]
        sides = [
            [
                ranked(view.table, cell.task(own), where, cell.kind.by_similarity)
                for view in (old, new)
            ]
            for own in _label_counts(new.table, cell.level, where)
        ]
        return [ranked_evidence(old.table, new.table, [(a, b) for a, b in sides], 100)]

    def labels(self, table: MatchTable, metric: Metric) -> Subjects:
        own = table["kitti_labels.class_index"]
        meets_level = table["kitti_labels.meets_level"][:, self._cells[metric.name].level]
        return Subjects(
            table,
            "kitti_labels",
            true_rows(meets_level & (own >= 0) & (own < len(CLASSES))),
            CLASSES,
        )

    def caveat(self, view: View, metric: Metric, where: Slice) -> str | None:
        cell = self._cells[metric.name]
        counts = _label_counts(view.table, cell.level, where)
        for own, count in counts.items():
            if reason := _why_undefined(view.table, cell.kind, own):
                return reason
            if count < N_SLOTS:
                return _too_few(own, f"{counted(count, 'label')} at this level")
        return None if counts else f"no label counts at the {LEVELS[cell.level]} level"

    def section(self, view: View) -> Report:
        return {name: self._class_section(view.table, own) for own, name in enumerate(CLASSES)}

    def tables(self, report: Mapping[str, Any], brief: bool) -> list[Section]:
        return [
            _class_table(own, report[self.report_key][name]) for own, name in enumerate(CLASSES)
        ]

    def _class_section(self, table: MatchTable, own: int) -> Report:
        section: Report = {kind.name: {slots: {} for slots in _SLOTS} for kind in _KINDS}
        where, notes = Slice().cut(CLASS, CLASSES[own]), _notes(table, own)
        for cell in self._cells.values():
            try:
                value = _mean(table, cell, where)
            except NotStoredError:
                value = None
                notes.append(f"the stored file does not hold what {cell.kind.name} needs")
            section[cell.kind.name][cell.slots][LEVELS[cell.level]] = value
        return section | {"notes": list(dict.fromkeys(notes))} if notes else section


def _label_counts(table: MatchTable, level: int, where: Slice) -> dict[int, int]:
    """For each of the slice's classes that has labels at this level, their number."""

    def count() -> dict[int, int]:
        chosen = [own for own, name in enumerate(CLASSES) if where.class_name in (None, name)]
        return {own: n for own in chosen if (n := len(counted_labels(table, own, level, where)))}

    return table.derived(("kitti labels", level, where), count)


def _mean(table: MatchTable, cell: _Cell, where: Slice) -> float | None:
    """Over the classes that have labels. One that is undefined must not drop out of the mean."""
    classes = _label_counts(table, cell.level, where)
    if not classes or any(_why_undefined(table, cell.kind, own) for own in classes):
        return None
    return fmean(_figure(table, cell, own, where.cut(CLASS, None)) for own in classes)


def _figure(table: MatchTable, cell: _Cell, own: int, where: Slice) -> float:
    task = cell.task(own)
    both = table.derived((task, where), lambda: curves(table, task, where))
    return float(100 * both[int(cell.kind.by_similarity), _SLOTS[cell.slots]].mean())


def _own(table: MatchTable, group: str, own: int, column: str) -> Array:
    """A column, for the class's labels or detections."""
    values: Array = table[f"{group}.{column}"][table[f"{group}.class_index"] == own]
    return values


def _why_undefined(table: MatchTable, kind: _Kind, own: int) -> str | None:
    """For a class that has labels. It goes by the whole data set, as in the devkit."""

    def reason() -> str | None:
        name, has_results = CLASSES[own], own in table["kitti_detections.class_index"]
        if not _own(table, "kitti_labels", own, "has_levels").any():
            return "the labels state no occlusion and truncation, which KITTI's levels need"
        if not has_results and (merged := _merged_into(table, name)):
            return f"classes.map merges {name} into {merged}, and no result has the type {name}"
        if kind.by_similarity and not table["kitti_detections.has_alpha"].all():
            return "a result has no alpha, which turns aos off for every class"
        if kind.by_similarity and not _own(table, "kitti_labels", own, "has_alpha").all():
            return f"a {name} label has no alpha, which aos needs"
        if kind.needs and not _own(table, "kitti_labels", own, kind.needs[0]).any():
            return f"no {name} label has {kind.needs[1]}"
        if (
            kind.needs
            and has_results
            and not _own(table, "kitti_detections", own, kind.needs[0]).any()
        ):
            return f"no {name} result has {kind.needs[1]}"
        return None

    return table.derived((kind, own), reason)


def _merged_into(table: MatchTable, name: str) -> str | None:
    index = table.classes.type_of(name)
    target = name if index is None else table.classes.mapped[index]
    return None if target.lower() == name.lower() else target


def _too_few(own: int, labels: str) -> str:
    return f"{CLASSES[own]} has {labels}, and with fewer than {N_SLOTS} even a perfect model scores under 100"


def _notes(table: MatchTable, own: int) -> list[str]:
    """Why a class's figures are missing, or lower than the model deserves."""
    name = CLASSES[own]
    counts = dict(
        zip(LEVELS, _own(table, "kitti_labels", own, "meets_level").sum(0).tolist(), strict=True)
    )
    if not any(counts.values()):
        return [f"no {name} label counts at any level"]
    reasons = [_why_undefined(table, kind, own) for kind in _KINDS]
    notes = [reason for reason in reasons if reason]
    if all(reasons):
        return notes
    if few := [f"{counted(n, 'label')} at {level}" for level, n in counts.items() if n < N_SLOTS]:
        notes.append(_too_few(own, ", ".join(few)))
    if own not in table["kitti_detections.class_index"]:
        notes.append(f"no result has the type {name}")
    has_3d = _own(table, "kitti_labels", own, "has_3d")
    if has_3d.any() and not has_3d.all():
        notes.append(f"3d misses {counted(int(np.sum(~has_3d)), 'label')} without 3D values")
    return notes


def _class_table(own: int, figures: Mapping[str, Any]) -> Section:
    columns = list(product(_SLOTS, LEVELS))
    rows = [
        [kind.name, *(number(figures[kind.name][slots][level]) for slots, level in columns)]
        for kind in _KINDS
        if kind.name in figures
    ]
    overlaps = f"overlap over {MIN_OVERLAP[own]:.2f}; loose: {LOOSE_OVERLAP[own]:.2f}"
    return Section(
        f"KITTI {CLASSES[own]} AP in % ({overlaps})",
        [f"Note: {note}." for note in figures.get("notes", ())],
        [["", *map(" ".join, columns)], *rows],
    )


MEASURE = KittiProtocol()
