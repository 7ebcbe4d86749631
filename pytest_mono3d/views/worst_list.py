"""The worst objects of a model, or those that got worse since a baseline, with statistics."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import msgspec
import numpy as np

from ..analysis.axes import DISTANCE, of_class
from ..analysis.measure import Metric
from ..analysis.ranking import Ranking
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects, centred_detections
from ..analysis.two_models import TwoModelTable
from ..config.settings import Settings
from ..data.boxes import FACES, WHOLE, Array
from ..data.entries import Distance, Entry, Errors
from ..data.table import ERROR_COLUMNS, MatchTable
from ..measures.errors_3d import is_flipped
from .object_table import places
from .objects import detection_details, entries, image_boxes, sample_rows

_OF_LABEL = (
    "gt_id",
    "distance",
    "gt_bbox",
    "gt_box_center_3d",
    "gt_size",
    "gt_yaw",
    "was_clipped",
    "roi_bounds",
)


class WorstObject(Entry, kw_only=True, gc=False):
    """A detailed match with its place. A miss has no detection's values, and a ghost no label's."""

    gt_id: str | int | None  # type: ignore[assignment]
    errors: Errors | None  # type: ignore[assignment]
    distance: Distance | None  # type: ignore[assignment]
    case: str
    frame: str
    class_name: str = msgspec.field(name="class")
    error: float | None = None
    baseline_error: float | None = None
    #: Where the baseline put it: x, y, z minus the label's reference point.
    baseline_offset: tuple[float, float, float] | None = None
    #: Where the frame's image may be, if the user names no other place.
    image_stems: list[str] = msgspec.field(default_factory=list)
    #: What the `gt_` values describe: the label, or the baseline's detection.
    reference: str = "label"


class WorstListing(msgspec.Struct):
    #: What the objects are ranked by, as `mono3d worst --error` names it.
    error: str
    since_baseline: bool
    statistics: dict[str, Any]
    objects: list[WorstObject]
    image_size: tuple[int, int] = (1920, 1080)
    #: Settings that tell where images lie under an `--image-root`.
    dataset: dict[str, Any] = {}


def worst_listing(
    error: str,
    since_baseline: bool,
    statistics: dict[str, Any],
    objects: list[WorstObject],
    settings: Settings,
) -> WorstListing:
    size_px = settings.image.width, settings.image.height
    dataset = {"gt_path": settings.dataset.gt_path, "gt_format": settings.dataset.gt_format}
    return WorstListing(error, since_baseline, statistics, objects, size_px, dataset)


def worst_objects(
    ranking: Ranking, chosen: Array, baseline: MatchTable | None
) -> list[WorstObject]:
    """`chosen` are places in the ranking, in the order to list."""
    rising = np.sort(chosen)
    subjects = ranking.subjects.take(rising)
    if isinstance(subjects.table, TwoModelTable):
        found = _of_two_models(subjects.table, subjects)
    elif subjects.group == "labels":
        found = _of_labels(subjects, baseline)
    else:
        found = _of_detections(subjects)
    for name in ("error", "baseline_error"):
        if (errors := getattr(ranking, name)) is not None:
            found = [
                values | {name: error}
                for values, error in zip(found, errors[rising].tolist(), strict=True)
            ]
    objects = [
        WorstObject(**values, case=case, frame=frame, class_name=class_name)
        for values, (case, frame, class_name) in zip(found, places(subjects), strict=True)
    ]
    return [objects[index] for index in np.searchsorted(rising, chosen).tolist()]


def listing_statistics(ranking: Ranking, listing: Metric, considered: int) -> dict[str, Any]:
    """Of every object that passed the filters, not only of those listed."""
    subjects, table = ranking.subjects, ranking.subjects.table

    def describe(chosen: Array) -> dict[str, Any]:
        errors = np.zeros(0) if ranking.error is None else ranking.error[chosen]
        errors = errors[~np.isnan(errors)]
        known = {"mean": float(errors.mean()), "max": float(errors.max())} if len(errors) else {}
        return {"count": len(chosen), "mean": None, "max": None} | known

    spans = DISTANCE.with_outside(table.settings)
    statistics = {
        "considered": considered,
        "selected": describe(np.arange(len(subjects))),
        "cases": len(np.unique(subjects.case)),
        "by_class": {
            n: describe(of_class(n).select(subjects))
            for n in listing.measure.classes(listing, table.settings)
        },
        "by_distance": {
            DISTANCE.name(s): describe(Slice().cut(DISTANCE, s).select(subjects)) for s in spans
        },
    }
    if listing.noun == "sample":
        flipped = is_flipped(table["samples.heading_rad"][sample_rows(table, subjects.rows)])
        kinds = {"heading flips": flipped, "other errors": ~flipped}
        statistics["by_kind"] = {
            kind: describe(np.flatnonzero(mask)) for kind, mask in kinds.items()
        }
    return statistics


def _of_labels(subjects: Subjects, baseline: MatchTable | None) -> list[dict[str, Any]]:
    table, rows = subjects.table, subjects.rows
    has_sample = (sample_rows(table, rows) >= 0).tolist()
    found = [
        {
            key: value if is_sample or key in _OF_LABEL else None
            for key, value in msgspec.structs.asdict(entry).items()
        }
        for entry, is_sample in zip(entries(table, rows), has_sample, strict=True)
    ]
    for values, z in zip(found, subjects.column("z").tolist(), strict=True):
        if isnan(z):
            values["distance"] = None
    if baseline:
        before = sample_rows(baseline, rows)
        offsets = np.column_stack(
            [baseline.take(f"samples.{n}", before[before >= 0]) for n in ERROR_COLUMNS[:3]]
        )
        for index, offset in zip(
            np.flatnonzero(before >= 0).tolist(), np.nan_to_num(offsets).tolist(), strict=True
        ):
            found[index]["baseline_offset"] = offset
    return found


def _of_two_models(table: TwoModelTable, subjects: Subjects) -> list[dict[str, Any]]:
    """The baseline's detection stands where a label would. Boxes are in image pixels."""

    def described(own: MatchTable, rows: Array) -> Iterator[tuple[Any, Any, Any] | None]:
        known = rows[rows >= 0]
        columns = image_boxes(own, known).round(6), centred_detections(own, known).round(6)
        scores = own.take("detections.score", known)
        values = zip(*(column.tolist() for column in (*columns, scores)), strict=True)
        return (next(values) if row >= 0 else None for row in rows.tolist())

    before, now = table.detections(subjects.group, subjects.rows)
    places_m = zip(subjects.column("z").tolist(), subjects.column("x").tolist(), strict=True)
    found = []
    for old, new, (z, x) in zip(
        described(table.old, before), described(table.new, now), places_m, strict=True
    ):
        values: dict[str, Any] = {"gt_id": None, "errors": None, "reference": "baseline"}
        values["distance"] = None if isnan(z) else Distance(z, x)
        for side, detection in (("gt", old), ("det", new)):
            if detection:
                values[f"{side}_bbox"], box3d, _ = detection
                if not isnan(z):
                    values[f"{side}_center_3d"], values[f"{side}_size"] = box3d[:3], box3d[3:6]
                    values[f"{side}_yaw"], values["face"] = box3d[6], FACES[WHOLE]
        if old:
            values |= {"gt_id": "baseline", "gt_box_center_3d": values.get("gt_center_3d")}
        found.append(values | {"confidence": new[2] if new else None})
    return found


def _of_detections(subjects: Subjects) -> list[dict[str, Any]]:
    table = subjects.table
    details = {
        name: values.tolist() for name, values in detection_details(table, subjects.rows).items()
    }
    x, z, found = subjects.column("x").tolist(), subjects.column("z").tolist(), []
    for index, case in enumerate(subjects.case.tolist()):
        values = {
            "gt_id": None,
            "errors": None,
            "distance": None,
            "roi_bounds": table.cases[case].roi_bounds,
        }
        values |= {"det_bbox": details["det_box"][index], "confidence": details["score"][index]}
        if (face := details["face"][index]) >= 0:
            box3d = details["box3d"][index]
            values |= {
                "det_center_3d": box3d[:3],
                "det_size": box3d[3:6],
                "det_yaw": box3d[6],
                "face": FACES[face],
            }
        if not isnan(z[index]):
            values["distance"] = Distance(z[index], x[index])
        found.append(values)
    return found
