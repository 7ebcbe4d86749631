"""The report of `mono3d parity`, as plain JSON values, and the objects that differ most."""

import msgspec
import numpy as np

from ..analysis.measure import Metric, Report
from ..analysis.pairing import Pairing
from ..analysis.ranking import worsened_subjects
from ..analysis.slices import Slice
from ..config.settings import as_builtins
from ..measures.parity import MEASURE as PARITY
from .evaluation_report import REPORT_VERSION, laid_out
from .worst_list import WorstListing, listing_statistics, worst_objects

_LISTED, _IN_THE_REPORT = 50, 5
_OF_AN_OBJECT = ("case", "frame", "class", "error", "gt_bbox", "det_bbox")
_RENAMED = {"error": "difference", "gt_bbox": "model1_box", "det_bbox": "model2_box"}


def parity_report(
    pairing: Pairing, names: tuple[str, str], listings: dict[str, WorstListing]
) -> Report:
    figures, table = pairing.new, pairing.new.table
    section = laid_out(
        PARITY.blocks(table), lambda block: figures.grid(block.metrics, [w for _, w in block.rows])
    )
    worst = {
        name: [
            {_RENAMED.get(key, key): values[key] for key in _OF_AN_OBJECT}
            for values in msgspec.to_builtins(listing.objects[:_IN_THE_REPORT])
        ]
        for name, listing in listings.items()
    }
    return {
        "format_version": REPORT_VERSION,
        "model1_name": names[0],
        "model2_name": names[1],
        "cases": len(table.cases),
        "frames": table.length("frames"),
        "notes": pairing.caveats,
        **section,
        "worst": worst,
        "evaluation_config": as_builtins(table.settings),
    }


def worst_listings(pairing: Pairing) -> dict[str, WorstListing]:
    """For each difference, what `mono3d worst --output` would write."""
    settings = pairing.new.table.settings
    return {
        name: _listing(pairing, name, metric)
        for name, metric in PARITY.listings.items()
        if not PARITY.unmet_need(metric, settings, False)
    }


def _listing(pairing: Pairing, name: str, metric: Metric) -> WorstListing:
    ranking, settings = worsened_subjects(pairing, metric, Slice()), pairing.new.table.settings
    if len(ranking.badness) > _LISTED:
        ranking = ranking.take(ranking.badness >= np.partition(ranking.badness, -_LISTED)[-_LISTED])
    statistics = listing_statistics(ranking, metric, pairing.new.population(metric, Slice()))
    objects = worst_objects(ranking, ranking.top(_LISTED, None), None)
    layout = {"gt_path": settings.dataset.gt_path, "gt_format": settings.dataset.gt_format}
    size = settings.image.width, settings.image.height
    return WorstListing(name, False, statistics, objects, size, layout)
