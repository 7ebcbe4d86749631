"""The report of `mono3d parity`, as plain JSON values, and the objects that differ most."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np

from ..analysis.measure import Report
from ..analysis.pairing import Pairing
from ..analysis.ranking import Ranking, is_measured, worst_subjects
from ..analysis.slices import Slice
from ..analysis.subjects import Tally
from ..config.settings import as_builtins
from ..measures.parity import MEASURE as PARITY
from .evaluation_report import REPORT_VERSION, figures_laid_out
from .worst_list import WorstListing, listing_statistics, worst_listing, worst_objects

_LISTED, _IN_THE_REPORT = 20, 5
_OF_AN_OBJECT = ("case", "frame", "class", "error", "gt_bbox", "det_bbox")
_RENAMED = {"error": "difference", "gt_bbox": "model1_box", "det_bbox": "model2_box"}


def parity_report(
    pairing: Pairing, names: tuple[str, str]
) -> tuple[Report, dict[str, WorstListing]]:
    """The report, and for each difference what `mono3d worst --output` would write."""
    figures, table = pairing.new, pairing.new.table
    figures.tally(PARITY.pairs)  # The detections are paired once, before two threads need that.
    with ThreadPoolExecutor(1) as thread:
        listing_worst = thread.submit(_listings, pairing)
        section = figures_laid_out(figures, PARITY.blocks(table))
    listings = listing_worst.result()
    worst = {
        name: [
            {_RENAMED.get(key, key): values[key] for key in _OF_AN_OBJECT}
            for values in msgspec.to_builtins(listing.objects[:_IN_THE_REPORT])
        ]
        for name, listing in listings.items()
    }
    report = {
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
    return report, listings


def _listings(pairing: Pairing) -> dict[str, WorstListing]:
    settings, listings = pairing.new.table.settings, {}
    for name, metric in PARITY.listings.items():
        if not PARITY.unmet_need(metric, settings, False):
            tally = pairing.new.tally(metric)
            ranking = (
                _largest(tally)
                if is_measured(metric)
                else worst_subjects(pairing.new, metric, Slice())
            )
            statistics = listing_statistics(ranking, metric, len(tally.subjects))
            objects = worst_objects(ranking, ranking.top(_LISTED, None), None)
            listings[name] = worst_listing(name, False, statistics, objects, settings)
    return listings


def _largest(tally: Tally) -> Ranking:
    """Only the pairs that can be listed, which saves sorting millions."""
    sizes = np.abs(tally.values)
    least = np.partition(sizes, -_LISTED)[-_LISTED] if len(sizes) > _LISTED else 0
    chosen = np.flatnonzero((sizes >= least) & (sizes > 0))
    return Ranking(tally.subjects.take(chosen), sizes[chosen], tally.values[chosen])
