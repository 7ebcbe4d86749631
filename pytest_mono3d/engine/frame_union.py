"""With no labels to say which frames there are, two models are compared on those that either has."""

import numpy as np

from ..analysis.coverage import Coverage
from ..analysis.pairing import Pairing
from ..config.comparability import setting_notes
from ..data.boxes import Labels
from ..data.frames import Case, CaseFrames
from ..data.indexing import batches
from ..data.table import MatchTable
from ..errors import InputError
from ..threads import on_two_cores
from ..wording import counted, listing
from .batches import FRAMES_AT_ONCE
from .parts import labels_part
from .rematch import COVERED, Rematcher


def have_the_same_frames(old: MatchTable, new: MatchTable) -> bool:
    return [(c.name, c.frames) for c in old.cases] == [(c.name, c.frames) for c in new.cases]


def paired_on_all_frames(old: MatchTable, new: MatchTable) -> Pairing:
    """A frame that a model lacks is one in which it found nothing, and a note names it."""
    cases = _frames_of_either(old, new)
    runs = batches(np.array([len(own.names) for own in cases]), FRAMES_AT_ONCE)
    empty = [labels_part(cases[run], Labels.none(), new.classes) for run in runs]

    def on_these_frames(table: MatchTable) -> MatchTable:
        rematcher = Rematcher(table, new.settings)
        parts = on_two_cores(lambda part: rematcher.part(part).over(part), empty)
        return MatchTable(rematcher.settings, parts)

    before, now = on_these_frames(old), on_these_frames(new)
    if not (before[COVERED] & now[COVERED]).any():
        raise InputError(
            f"the two models have no frame in common. The baseline has {_frames(before, True)}, "
            f"and this model has {_frames(now, True)}"
        )
    notes = [
        f"{name} has no results for {_frames(table, False)}; whatever {other} finds there has no partner"
        for name, other, table in (
            ("this model", "the baseline", now),
            ("the baseline", "this model", before),
        )
        if not table[COVERED].all()
    ]
    if new.settings.dataset.missing_detections == "error" and not now[COVERED].all():
        raise InputError(f"{notes[0].partition(';')[0]} (dataset.missing_detections: error)")
    coverage = Coverage([own.case.name for own in cases], 0, 0)
    return Pairing(before, now, coverage, setting_notes(before.settings, new.settings) + notes)


def _frames_of_either(old: MatchTable, new: MatchTable) -> list[CaseFrames]:
    frames = {case.name: set(case.frame_names) for case in new.cases}
    is_clip = new.cases[0].is_clip
    # The frames of a flat folder go by their names alone, whatever group they are in.
    known = set() if is_clip and old.cases[0].is_clip else set[str]().union(*frames.values())
    for case in old.cases:
        if further := set(case.frame_names) - known:
            frames.setdefault(case.name, set()).update(further)
    tags = {case.name: case.tags for case in (*old.cases, *new.cases)}
    return [CaseFrames(Case(n, tags[n], is_clip), sorted(frames[n])) for n in sorted(frames)]


def _frames(table: MatchTable, covered: bool) -> str:
    rows = np.flatnonzero(table[COVERED] == covered)
    first = listing("/".join(place) for place in table.frame_places(rows[:3]))
    cases = [table.cases[i].name for i in np.unique(table.case_of_rows("frames", rows)).tolist()]
    return f"{counted(len(rows), 'frame')} of {listing(cases)}, such as {first}"
