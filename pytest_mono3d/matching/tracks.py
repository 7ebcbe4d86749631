"""Put a clip's frames in order of time, and follow each labelled object through them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import digits

import numpy as np

from ..data.boxes import Array, Labels
from ..data.frames import CaseFrames
from ..data.indexing import dense_rank, run_starts
from .linking import linked_by_place

#: Frames that lie more than this many usual spacings apart have a gap between them.
_GAP_SPACINGS = 1.75
_MAX_DIGITS = 30
_NUMBER = re.compile(f"([0-9]{{1,{_MAX_DIGITS}}})")


@dataclass(frozen=True)
class Tracks:
    previous: Array  # (labels,) the same track's label in the frame before, or -1
    track: Array  # (labels,) the track's lowest row; a label with no track has its own
    linked: Array  # (cases,) its tracks were linked, and not given


def frame_order(cases: Sequence[CaseFrames]) -> tuple[Array, Array]:
    """For each frame of the batch: its rank in time within its case, and the frame before it or -1."""
    total = sum(len(case.names) for case in cases)
    position, before = np.zeros(total, np.int32), np.full(total, -1, np.int32)
    start = 0
    for case in cases:
        times = _times(case.names) if case.positions is None else np.array(case.positions, float)
        order = np.argsort(times, kind="stable")
        position[start + order] = np.arange(len(order))
        if case.case.is_clip and len(order) > 1:
            follows = _without_gap(np.diff(times[order]))
            before[start + order[1:][follows]] = start + order[:-1][follows]
        start += len(order)
    return position, before


def link_tracks(labels: Labels, class_index: Array, case_of_frame: Array, before: Array) -> Tracks:
    """Tracks from `track_id`; in a clip that has none, from where its labels lie."""
    n_cases = int(case_of_frame.max(initial=-1)) + 1
    is_sequence = np.bincount(case_of_frame[before >= 0], minlength=n_cases) > 0
    has_ids, given = np.zeros(n_cases, bool), np.zeros(0, np.intp)
    if "track_id" in labels.extras:
        # Data sets write -1 for a label that belongs to no track.
        has_id = (labels.extras["track_id"] >= 0) & (class_index >= 0)
        given = np.flatnonzero(has_id & is_sequence[case_of_frame[labels.frame]])
        has_ids[case_of_frame[labels.frame[given]]] = True

    to_link = np.where(has_ids[case_of_frame], -1, before)
    previous, linked = linked_by_place(labels, class_index, case_of_frame, to_link)
    track = _lowest_of_chains(previous)
    if len(given):
        frame = labels.frame[given]
        identity = _identities(
            labels.extras["track_id"][given], case_of_frame[frame], frame, class_index[given]
        )
        track[given] = given[np.unique(identity, return_index=True)[1]][identity]
        later, earlier = _steps(identity, frame, before)
        previous[given[later]] = given[earlier]
    return Tracks(previous, track, linked)


def _times(names: list[str]) -> Array:
    """The number in which the names differ; or, if they differ in more, their natural rank."""
    varying = names
    if not "".join(names).isdecimal():
        start = _shared_start(names)
        end = _shared_start([name[start:][::-1] for name in names])
        varying = [name[start : len(name) - end] for name in names]
    if all(map(str.isdecimal, varying)) and max(map(len, varying), default=0) <= _MAX_DIGITS:
        numbers = list(map(int, varying))
        # Time stamps in nanoseconds have more digits than a float.
        return np.array([number - numbers[0] for number in numbers], float)
    keys = [
        [int(piece) if place % 2 else piece for place, piece in enumerate(_NUMBER.split(name))]
        for name in names
    ]
    return np.argsort(sorted(range(len(names)), key=keys.__getitem__))


def _shared_start(names: list[str]) -> int:
    """The length of what all the names begin with, short of a number that may go on."""
    low, high = min(names, default=""), max(names, default="")
    shared = next((place for place, letter in enumerate(low) if letter != high[place]), len(low))
    return len(low[:shared].rstrip(digits))


def _without_gap(spacings: Array) -> Array:
    forward = np.sort(spacings[spacings > 0])
    usual = forward[(len(forward) - 1) // 2] if len(forward) else 0
    close: Array = spacings <= _GAP_SPACINGS * usual
    return close


def _identities(track_id: Array, case: Array, frame: Array, class_index: Array) -> Array:
    """A number from 0 for each track. An id that stands twice in a frame is counted class by class."""
    identity = dense_rank(dense_rank(track_id) * (int(case.max()) + 1) + case)
    n_frames = int(frame.max()) + 1
    sightings = np.sort(identity * n_frames + frame)
    repeated = sightings[~run_starts(sightings)] // n_frames
    if not len(repeated):
        return identity
    own_class = np.where(np.isin(identity, repeated), class_index, 0)
    return dense_rank(identity * (int(class_index.max()) + 1) + own_class)


def _steps(identity: Array, frame: Array, before: Array) -> tuple[Array, Array]:
    """The later and the earlier label of each step. Of a track's labels in a frame, the first counts."""
    stride = len(before) + 1
    sightings, first = np.unique(identity * stride + frame + 1, return_index=True)
    wanted = identity[first] * stride + before[frame[first]] + 1
    place = np.searchsorted(sightings, wanted).clip(max=len(sightings) - 1)
    found = sightings[place] == wanted
    return first[found], first[place[found]]


def _lowest_of_chains(previous: Array) -> Array:
    rows = np.arange(len(previous))
    start = np.where(previous < 0, rows, previous)
    while not np.array_equal(further := start.take(start), start):
        start = further
    if (previous < rows).all():
        return start.astype(np.int32)
    lowest = rows.copy()
    np.minimum.at(lowest, start, rows)
    return lowest.take(start).astype(np.int32)
