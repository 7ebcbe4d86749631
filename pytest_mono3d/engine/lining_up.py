"""Put a baseline beside a model, label by label."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from ..analysis.coverage import Coverage
from ..analysis.pairing import Pairing
from ..config.comparability import has_todays_rules, require_same_rules, setting_notes
from ..config.settings import Settings
from ..data.boxes import Array
from ..data.part import CaseInfo, Part
from ..data.sides import label_side
from ..data.table import MatchTable
from ..errors import InputError
from ..store.format1 import Format1Table
from ..threads import on_two_cores
from ..wording import counted, listing
from .frame_union import have_the_same_frames, paired_on_all_frames
from .rematch import COVERED, Rematcher, cases_gone, on_shared_frames

#: Gives the rematched parts, for a caller that has workers of its own.
Rematching = Callable[[Rematcher], Sequence[Part]]
_FAR_RARER = 10


def can_be_rematched(table: MatchTable) -> bool:
    return "detections.box" in table


def pair_tables(
    old: MatchTable, new: MatchTable, max_uncovered: float, rematching: Rematching | None = None
) -> Pairing:
    """`old` is the baseline. Where its labels or rules are not those of `new`, it is matched again."""
    if "labels.frame" not in new:
        raise InputError("a stored baseline holds no labels, so it can only be model 1")
    if not new.settings.dataset.has_labels and not have_the_same_frames(old, new):
        return paired_on_all_frames(old, new)
    notes, stored, own_settings = [], old, old.settings
    if not (can_be_rematched(old) and can_be_rematched(new)):
        old, new, coverage = _case_by_case(old, new)
        if "labels.found" not in new:
            notes.append(
                "made from detailed-match files alone: labels were not checked, nor were settings, "
                "and only 3D errors are known"
            )
    else:
        is_lined_up = (
            "labels.frame" in old
            and _test_set(old) == _test_set(new)
            and has_todays_rules(old.settings, new.settings)
        )
        if is_lined_up:
            covered = np.ones(new.length("frames"), bool)
        else:
            old = _rematched(stored, new, rematching)
            covered, own_settings = old[COVERED], old.settings
        old, new, coverage = _on_covered(stored, old, new, covered & ~_not_run_on(stored, old, new))
    notes += _missing_file_notes(stored, new)
    coverage.require(max_uncovered)
    old = old.on_frames(old.shared_frames, _with_ranges(old.settings, new.settings))
    return Pairing(old, new, coverage, setting_notes(own_settings, new.settings) + notes)


def _rematched(stored: MatchTable, new: MatchTable, rematching: Rematching | None) -> MatchTable:
    rematcher = Rematcher(stored, new.settings)
    own = rematching(rematcher) if rematching else on_two_cores(rematcher.part, new.parts)
    parts = [part.over(label_side(today)) for part, today in zip(own, new.parts, strict=True)]
    return MatchTable(rematcher.settings, parts, stored.findings)


def _not_run_on(stored: MatchTable, old: MatchTable, new: MatchTable) -> Array:
    """(frames,): labelled frames for which the baseline seems to have had no result file.

    As misses, they would hide as many of the new model's. Only their number in each case is known.
    """
    if not _lacks_files(stored, new) or not _expects_every_file(stored, new):
        return np.zeros(new.length("frames"), bool)
    missing = {case.name: _missing_files([case]) for case in stored.cases if case.is_clip}
    lacking = [
        not case.is_clip or missing.get(case.name, np.inf) > _missing_files([case])
        for case in new.cases
    ]
    not_run = np.zeros(new.length("frames"), bool)
    not_run[new["labels.frame"][new["labels.kept"]]] = True
    not_run[old["detections.frame"]] = False
    not_run &= np.repeat(lacking, new.frames_by_case())
    return not_run


def _missing_files(cases: Sequence[CaseInfo]) -> int:
    return sum(case.findings.get("missing_frames", 0) for case in cases)


def _lacks_files(stored: MatchTable, new: MatchTable) -> bool:
    """Whether more of the baseline's frames than of the new model's are empty for lack of a file."""
    is_counted = stored.settings.dataset.missing_detections != "skip"
    return is_counted and _missing_files(stored.cases) > _missing_files(new.cases)


def _expects_every_file(stored: MatchTable, new: MatchTable) -> bool:
    """If both models lack files about as often, that may be how they say that they see nothing."""
    is_rare = _FAR_RARER * _missing_files(new.cases) < _missing_files(stored.cases)
    return is_rare or new.settings.dataset.missing_detections == "skip"


def _missing_file_notes(stored: MatchTable, new: MatchTable) -> list[str]:
    if not _lacks_files(stored, new):
        return []
    frames = counted(_missing_files(stored.cases), "labelled frame")
    return [
        f"the baseline has no result file for {frames}, and this model for {_missing_files(new.cases):,}"
    ]


def _on_covered(
    stored: MatchTable, old: MatchTable, new: MatchTable, covered: Array
) -> tuple[MatchTable, MatchTable, Coverage]:
    shared, view = None if covered.all() else covered, new
    if shared is not None:
        old, view = on_shared_frames(old, shared), on_shared_frames(new, shared)
    counts = list(zip(new.cases, view.frames_by_case().tolist(), strict=True))
    labels = _kept(new)
    coverage = Coverage(
        covered=[case.name for case, n in counts if n or not case.n_frames],
        labels=labels,
        labels_covered=labels
        if shared is None
        else int(shared[new["labels.frame"][new["labels.kept"]]].sum()),
        only_in_model1=cases_gone(stored, new),
        only_in_model2=[case.name for case, n in counts if case.n_frames and not n],
        with_new_frames=[case.name for case, n in counts if 0 < n < case.n_frames],
        share_skipped=_share_skipped(stored, view),
    )
    return old, view, coverage


def _share_skipped(stored: MatchTable, new: MatchTable) -> float:
    """Otherwise a model would escape its worst frames by writing no results for them."""
    if new.settings.dataset.missing_detections != "skip":
        return 0.0
    skipped = (case for case in stored.cases if f"skipped_cases/{case.name}" in new.findings)
    missing = _missing_files(new.cases) + sum(case.n_frames for case in skipped)
    not_compared = stored.length("frames") - int(new.frames_by_case().sum())
    return max(min(missing, not_compared), 0) / max(stored.length("frames"), 1)


def _case_by_case(old: MatchTable, new: MatchTable) -> tuple[MatchTable, MatchTable, Coverage]:
    """For files that hold outcomes and no detections, which serve only for the very same labels."""
    fallbacks = any("face_fallbacks" in case.findings for case in old.cases)
    require_same_rules(old.settings, new.settings, fallbacks)
    only_old = [case.name for case in old.cases if case.name not in new.case_index]
    only_new = [case.name for case in new.cases if case.name not in old.case_index]
    labels, changed = _kept(new), list[str]()
    if isinstance(old, Format1Table):
        new = new.with_room_for(old) if isinstance(new, Format1Table) else new
        old, changed = old.placed(new)
    elif isinstance(new, Format1Table):
        if "labels.frame" not in old:
            raise InputError("model 2 was evaluated by an earlier release; evaluate it again")
        new, changed = new.placed(old)
    if changed:
        raise InputError(
            f"the labels or frames of {listing(changed, 20)} have changed since a format 1 file was "
            "written, and it cannot be matched again. Evaluate that model on today's labels; for a "
            "baseline, run `pytest --mono3d-update-baseline` on the released model's results"
        )
    covered = [case.name for case in new.cases if case.name in old.case_index]
    if covered:
        old, new = (_on_cases(table, covered) for table in (old, new))
    return old, new, Coverage(covered, labels, _kept(new) if covered else 0, only_old, only_new)


def _on_cases(table: MatchTable, names: list[str]) -> MatchTable:
    taken = table.take_cases(np.array([table.case_index[name] for name in names]))
    return MatchTable(table.settings, taken.parts, table.findings)


def _test_set(table: MatchTable) -> list[object]:
    return [(case.name, case.digest, case.tags, case.is_clip) for case in table.cases]


def _kept(table: MatchTable) -> int:
    return sum(case.findings.get("labels", 0) for case in table.cases)


def _with_ranges(own: Settings, today: Settings) -> Settings:
    """Slices, and so `outside`, are the new model's."""
    ranges = {
        key: getattr(today.metrics_3d, key)
        for key in ("distance_ranges", "lateral_distance_ranges")
    }
    return replace(own, metrics_3d=replace(own.metrics_3d, **ranges))
