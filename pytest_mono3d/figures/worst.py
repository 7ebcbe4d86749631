"""The worst objects of a model, or those that got worse since a baseline, with statistics."""

from typing import Any

import msgspec
import numpy as np

from ..boxes import Array
from ..core.quantities import quantity
from ..core.table import MatchTable
from ..formats.detailed import Entry, Errors
from ..formats.images import usual_image_root
from .objects import entries, places
from .pairing import Pairing
from .ranking import MISSED, Ranking, worsened_objects, worst_objects
from .slices import Slice, distance_key, object_rows, with_outside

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
    """A detailed match with its place. A miss has no detection's values."""

    errors: Errors | None  # type: ignore[assignment]
    case: str
    frame: str
    class_name: str = msgspec.field(name="class")
    error: float | None = None
    baseline_error: float | None = None
    #: Where the baseline put it: x, y, z minus the label's reference point.
    baseline_offset: tuple[float, float, float] | None = None


class WorstListing(msgspec.Struct):
    #: The quantity that the objects are ranked by, or "missed".
    error: str
    since_baseline: bool
    statistics: dict[str, Any]
    objects: list[WorstObject]
    image_size: tuple[int, int] = (1920, 1080)
    #: Where the frames' images are if the user names no other place.
    image_root: str | None = None
    #: Whether images lie in one folder, as KITTI's do, and not in a folder per case.
    flat_images: bool = False


def worst_listing(
    table: MatchTable,
    pairing: Pairing | None,
    name: str,
    where: Slice,
    count: int,
    per_case: int | None,
    threshold: float | None = None,
    with_statistics: bool = False,
) -> WorstListing:
    """With a pairing, `table` is its new model's, and `threshold` applies to the increase."""
    ranking = (
        worsened_objects(pairing, name, where) if pairing else worst_objects(table, name, where)
    )
    if threshold is not None and name != MISSED:
        ranking = ranking.over(threshold)
    chosen = ranking.top(table, count, per_case)
    rows = ranking.rows[chosen]
    extra: dict[str, list[Any]] = (
        {} if name == MISSED else {"error": ranking.error[chosen].tolist()}
    )
    if pairing and ranking.baseline_error is not None:
        offsets = [pairing.old.table.objects(axis)[rows] for axis in ("dx", "dy", "dz")]
        extra["baseline_error"] = ranking.baseline_error[chosen].tolist()
        extra["baseline_offset"] = np.nan_to_num(np.column_stack(offsets)).tolist()
    objects, is_sample = [], table.objects("sample")[rows]
    found = zip(entries(table, rows), places(table, rows), strict=True)
    for index, (entry, (case, frame, class_name)) in enumerate(found):
        values: dict[str, Any] = {
            key: value if is_sample[index] or key in _OF_LABEL else None
            for key, value in msgspec.structs.asdict(entry).items()
        } | {key: column[index] for key, column in extra.items()}
        objects.append(WorstObject(**values, case=case, frame=frame, class_name=class_name))
    statistics = _statistics(table, ranking, name, where) if with_statistics else {}
    size = (table.settings.image.width, table.settings.image.height)
    return WorstListing(
        name,
        pairing is not None,
        statistics,
        objects,
        size,
        usual_image_root(table.settings),
        table.settings.is_kitti,
    )


def _statistics(table: MatchTable, ranking: Ranking, name: str, where: Slice) -> dict[str, Any]:
    """Of every object that passed the filters, not only of those listed."""

    def describe(chosen: Array) -> dict[str, Any]:
        errors = ranking.error[chosen]
        errors = errors[~np.isnan(errors)]
        known = {"mean": float(errors.mean()), "max": float(errors.max())} if len(errors) else {}
        return {"count": int(np.count_nonzero(chosen)), "mean": None, "max": None} | known

    def within(part: Slice) -> dict[str, Any]:
        return describe(np.isin(ranking.rows, object_rows(table, part), kind="table"))

    flag = "kept" if name == MISSED else "sample"
    spans = with_outside(table.settings.metrics_3d.distance_ranges)
    statistics = {
        "considered": int(np.count_nonzero(table.objects(flag)[object_rows(table, where)])),
        "selected": describe(np.ones(len(ranking.rows), bool)),
        "cases": len(np.unique(table.case_of_rows("objects", ranking.rows))),
        "by_class": {n: within(Slice(n)) for n in table.classes.names_3d},
        "by_distance": {distance_key(span): within(Slice(distance=span)) for span in spans},
    }
    if name != MISSED:
        flipped = quantity(table, "heading_flip", ranking.rows) > 0
        statistics["by_kind"] = {
            "heading flips": describe(flipped),
            "other errors": describe(~flipped),
        }
    return statistics
