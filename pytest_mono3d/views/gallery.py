"""The objects that a page leads to: a few for each gate, each case and each cell of the map."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.axes import CLASS
from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.pairing import Pairing
from ..analysis.ranking import Ranking, is_measured, worsened_subjects, worst_subjects
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects
from ..data.boxes import Array
from ..data.indexing import order_by, place_in_run, run_starts
from ..errors import NotStoredError
from .drawn_objects import depth_tracks, drawn_objects
from .object_table import listing_title

#: Together these keep a page under 5 MB, whatever the size of the run.
_OBJECTS_OVER_PARTS, _MOST_TRACKS = 1500, 1200
_IN_A_SLICE, _IN_A_PART = 6, 4
#: Added to the badness of a mistake that the baseline did not make, so that it comes first.
_NEW_FIRST = 1e10


class Gallery:
    """Gathers selections. Each has, for some of the rankings, the places of its worst objects."""

    def __init__(self, new: Figures, pairing: Pairing | None, main: Sequence[Metric]) -> None:
        """`main` are the lists that every selection has, unless it asks for others."""
        self._new, self._pairing, self._main = new, pairing, main
        self._rankings: dict[tuple[Metric, bool], tuple[str, Ranking] | None] = {}
        self._selections: dict[str, list[tuple[tuple[Metric, bool], Array]]] = {}
        self._names: dict[tuple[Slice, tuple[Metric, ...], bool], str] = {}

    def add_slice(
        self, where: Slice, listings: Sequence[Metric] = (), compared: bool = True
    ) -> str:
        """Gives the selection's name. Without `compared`, objects rank by their own errors."""
        if where.class_name not in self._new.table.classes.names:
            where = where.cut(CLASS, None)
        asked = where, tuple(listings or self._main), compared and self._pairing is not None
        if asked not in self._names:
            name = self._names[asked] = f"slice-{len(self._names)}"
            self._selections[name] = []
            for key in ((listing, asked[2]) for listing in asked[1]):
                with suppress(NotStoredError):
                    if ranking := self._ranking(key):
                        self._selections[name].append((key, _worst_in(where, ranking)))
        return self._names[asked]

    def add_parts(self, kind: str, parts: Array, part_of: Callable[[Subjects], Array]) -> None:
        """A selection named "<kind>-<part>" for each of `parts`, which `part_of` sorts objects into."""
        each = min(max(_OBJECTS_OVER_PARTS // max(len(parts), 1), 1), _IN_A_PART)
        self._selections |= {f"{kind}-{part}": [] for part in parts.tolist()}
        for key in ((listing, self._pairing is not None) for listing in self._main):
            if ranking := self._ranking(key):
                part = part_of(ranking.subjects)
                order = _worst_of_each(part, ranking, each)
                bounds = (np.searchsorted(part[order], parts, side) for side in ("left", "right"))
                for one, start, stop in zip(parts.tolist(), *bounds, strict=True):
                    self._selections[f"{kind}-{one}"].append((key, order[start:stop]))

    def contents(self) -> dict[str, Any]:
        """For the page's script: `selections` has rows of `lists`, and rows of their `objects`."""
        lists: list[dict[str, Any]] = []
        tracks: dict[int, Any] = {}
        rows = {}
        baseline = self._pairing.old.table if self._pairing else None
        for key, found in self._rankings.items():
            chosen = [p for own in self._selections.values() for k, p in own if k == key]
            if not (found and chosen):
                continue
            (title, ranking), places = found, np.unique(np.concatenate(chosen))
            ranking = ranking.take(places)
            objects = drawn_objects(ranking, baseline)
            rows[key] = len(lists), places
            lists.append({"title": title, "unit": key[0].unit, "objects": objects})
            if ranking.subjects.group == "labels":
                # In the order of the selections, so that the gates' objects are the first to have one.
                wanted = np.searchsorted(places, np.concatenate([p[:1] for p in chosen] + chosen))
                most = _MOST_TRACKS // len(self._rankings)
                tracks |= depth_tracks(ranking.subjects, wanted, most, baseline, objects)
        selections = {
            name: [[rows[k][0], np.searchsorted(rows[k][1], p).tolist()] for k, p in own]
            for name, own in self._selections.items()
        }
        return {"lists": lists, "tracks": tracks, "selections": selections}

    def _ranking(self, key: tuple[Metric, bool]) -> Ranking | None:
        if key not in self._rankings:
            self._rankings[key] = None
            with suppress(NotStoredError):
                self._rankings[key] = self._ranked(key[0], self._pairing if key[1] else None)
        found = self._rankings[key]
        return found[1] if found else None

    def _ranked(self, listing: Metric, pairing: Pairing | None) -> tuple[str, Ranking]:
        if pairing and (is_measured(listing) or listing.needs_baseline):
            worse = worsened_subjects(pairing, listing, Slice())
            if len(worse.subjects) or listing.needs_baseline:
                return listing_title(listing, True), worse
        title, ranking = listing_title(listing, False), worst_subjects(self._new, listing, Slice())
        if pairing and not is_measured(listing):
            with suppress(NotStoredError):
                new_rows = worsened_subjects(pairing, listing, Slice()).subjects.rows
                boost = _NEW_FIRST * np.isin(ranking.subjects.rows, new_rows)
                ranking = replace(ranking, badness=ranking.badness + boost)
                title = title.replace("nearest first", "the new and the nearest first")
        return title, ranking


def _worst_in(where: Slice, ranking: Ranking) -> Array:
    """Places, from different cases or else different tracks, so that one car does not fill the list."""
    places = where.select(ranking.subjects)
    ranking = ranking.take(places)
    if len(where.cases(ranking.subjects.table)) < _IN_A_SLICE:
        best = _worst_of_each(np.zeros(len(places), int), ranking, _IN_A_SLICE)
    else:
        best = ranking.top(_IN_A_SLICE, per_case=1)
    chosen: Array = places[best]
    return chosen


def _worst_of_each(part: Array, ranking: Ranking, count: int) -> Array:
    """Places, by part and then worst first: at most `count` of a part, and one of a track.

    -1 is no part.
    """
    subjects, badness = ranking.subjects, ranking.badness
    order = np.flatnonzero((part >= 0) & ~np.isnan(badness))
    order = order[order_by(part[order], -badness[order])]
    if count > 1 and f"{subjects.group}.track" in subjects.table:
        pair = part[order].astype(np.int64) << 32 | subjects.column("track")[order]
        order = order[np.sort(np.unique(pair, return_index=True)[1])]
    chosen: Array = order[place_in_run(run_starts(part[order])) < count]
    return chosen
