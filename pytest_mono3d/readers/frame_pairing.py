"""Decide which cases and frames are evaluated, from what the labels and the results have."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice

from ..config.settings import Config
from ..data.frames import Case, CaseFrames
from ..errors import MAX_FAULTS, InputError
from ..wording import counted, listing, printable
from .folders import sketch
from .frame_lists import Names, read_clips, read_split
from .reader import FLAT, Reader

FRAMES_PER_GROUP = 100


@dataclass(frozen=True)
class Members:
    """A case's frames, where a side is flat and so frames are paired by their names alone."""

    labelled: list[str]
    positions: list[float] | None
    #: The frames that only the results have.
    unlabelled: dict[str, float | None]
    #: The case under which the labels' reader knows these frames.
    label_case: str
    #: For each frame with results, the case under which their reader knows it.
    result_cases: dict[str, str]


@dataclass(frozen=True)
class Pairing:
    cases: list[Case]
    #: Under "<finding>", or "<finding>/<case>" for a case that is left out.
    findings: dict[str, int]
    #: By case. Empty where both sides have cases, whose frames are listed when they are read.
    members: dict[str, Members] = field(default_factory=dict)


def paired(config: Config, labels: Reader, results: Reader) -> Pairing:
    label_cases, result_cases = labels.cases(), results.cases()
    if label_cases == [FLAT]:
        return _flat_labels(config, labels, results, result_cases)
    if config.dataset.clips and label_cases:
        problem = (
            "it gives cases to the frames of a flat folder, but these labels have cases already"
        )
        raise config.error("dataset.clips", problem)
    split = _in_split(config, labels, label_cases)
    labelled = [name for name in label_cases if name in split and labels.has_frames(name)]
    if len(labelled) < len(split):
        _in_split(config, labels, labelled)
    if not labelled:
        raise _no_labels(labels)
    if result_cases == [FLAT]:
        return _flat_results(config, labels, results, labelled)
    outside_split = set(label_cases) - split
    return _by_case(config, labels, results, labelled, set(result_cases) - outside_split)


def case_frames(
    config: Config, case: Case, labels: Reader, results: Reader, members: Members | None
) -> CaseFrames:
    """The frames to evaluate, by `missing_detections` and `unlabelled_frames`."""
    found: Collection[str]
    if members:
        names, positions, found = members.labelled, members.positions, members.result_cases
        unlabelled = members.unlabelled
    else:
        names, positions = labels.frames(case.name), labels.positions(case.name)
        if not names:
            raise InputError(printable(f"{labels.path}: case {case.name!r} has no labelled frame"))
        found = set(results.frames(case.name))
        unlabelled = dict.fromkeys(found.difference(names))
    missing = [] if results.omits_empty_frames else [name for name in names if name not in found]
    if missing and config.dataset.missing_detections == "error":
        home = next(iter(members.result_cases.values()), FLAT) if members else case.name
        problem = "no result file for this labelled frame (dataset.missing_detections: error)"
        places = (results.frame_place(home, name) for name in missing[:MAX_FAULTS])
        raise InputError(*(printable(f"{place}: {problem}") for place in places))

    background = config.dataset.unlabelled_frames == "background"
    skipped = set(missing) if config.dataset.missing_detections == "skip" else set()
    if skipped or (background and unlabelled):
        places_in_time: dict[str, float | None] = dict.fromkeys(names)
        places_in_time.update(zip(names, positions or (), strict=False))
        if background:
            places_in_time |= unlabelled
        names, positions = _in_order({n: p for n, p in places_in_time.items() if n not in skipped})
    findings = {
        "missing_frames": len(missing),
        "unlabelled_frames": 0 if background else len(unlabelled),
    }
    return CaseFrames(case, names, positions, findings)


def no_pairs(labels: Reader, results: Reader) -> InputError:
    """The error for results of which none belongs to a labelled frame."""
    return InputError(
        f"no labelled frame has a result file.\n{_expected(results)}\n"
        f"  The labels:\n{_what_is_there(labels)}"
    )


def _by_case(
    config: Config, labels: Reader, results: Reader, labelled: list[str], with_results: set[str]
) -> Pairing:
    findings = {f"unlabelled_cases/{name}": 1 for name in sorted(with_results - set(labelled))}
    skip = config.dataset.missing_detections == "skip"
    if skip:
        with_results = {n for n in labelled if n in with_results and results.has_frames(n)}
    absent = [name for name in labelled if name not in with_results]
    if len(absent) == len(labelled):
        raise no_pairs(labels, results)
    if absent and not skip:
        raise InputError(
            f"no results for {len(absent)} of {len(labelled)} cases: {listing(absent, 20)}. "
            "Run the model on them, or leave them out with dataset.split or "
            f"dataset.missing_detections: skip.\n{_expected(results)}"
        )
    for name in absent:
        findings[f"skipped_cases/{name}"] = 1
        findings[f"missing_frames/{name}"] = len(labels.frames(name))
    return Pairing([Case(n, labels.tags(n)) for n in labelled if n in with_results], findings)


def _flat_labels(
    config: Config, labels: Reader, results: Reader, result_cases: list[str]
) -> Pairing:
    labelled, homes = labels.frames(FLAT), _case_of_frames(results, result_cases)
    if not labelled:
        raise _no_labels(labels)
    unlabelled = homes.keys() - set(labelled)
    background = config.dataset.unlabelled_frames == "background"
    every = [*labelled, *unlabelled] if background else labelled
    split = _in_split(config, labels, every, allows_absent=background)
    labelled = [name for name in labelled if name in split]
    if not labelled:
        raise _no_labels(labels)
    if not any(name in homes for name in split):
        raise no_pairs(labels, results)

    extra = unlabelled & split
    clips = read_clips(config, every)
    if clips is not None and (unlisted := sorted(split - clips.keys())):
        problem = f"no case is given for {counted(len(unlisted), 'frame')}: {listing(unlisted)}"
        raise InputError(f"{printable(config.dataset.clips)}: {problem}")
    members = {}
    for case, frames in sorted(
        (_clips(split, clips) if clips else _groups(labelled, extra)).items()
    ):
        names, positions = _in_order({n: p for n, p in frames.items() if n not in extra})
        others = {name: position for name, position in frames.items() if name in extra}
        found = {name: homes[name] for name in frames if name in homes}
        members[case] = Members(names, positions, others, FLAT, found)
    findings = {"unlabelled_frames": 0 if background else len(unlabelled)}
    return Pairing([Case(name, is_clip=bool(clips)) for name in members], findings, members)


def _flat_results(config: Config, labels: Reader, results: Reader, labelled: list[str]) -> Pairing:
    homes, found = _case_of_frames(labels, labelled), set(results.frames(FLAT))
    if not found & homes.keys():
        raise no_pairs(labels, results)
    unlabelled = found - homes.keys()
    for case in set(labels.cases()).difference(labelled):
        unlabelled.difference_update(labels.frames(case))
    if unlabelled and config.dataset.unlabelled_frames == "background":
        raise config.error(
            "dataset.unlabelled_frames",
            f"the results are in one flat folder, so nothing says which case these background frames "
            f"belong to: {listing(sorted(unlabelled))}. Give each an empty label file",
        )
    frames: dict[str, list[str]] = defaultdict(list)
    for name, case in homes.items():
        frames[case].append(name)
    members = {
        case: Members(
            names, labels.positions(case), {}, case, {n: FLAT for n in names if n in found}
        )
        for case, names in frames.items()
    }
    cases = [Case(name, labels.tags(name)) for name in members]
    return Pairing(cases, {"unlabelled_frames": len(unlabelled)}, members)


def _groups(labelled: list[str], others: Collection[str]) -> dict[str, dict[str, float | None]]:
    """Only labelled frames decide the groups, so that every model has the same ones."""
    runs = [labelled[i : i + FRAMES_PER_GROUP] for i in range(0, len(labelled), FRAMES_PER_GROUP)]
    names, firsts = [f"{run[0]}-{run[-1]}" for run in runs], [run[0] for run in runs]
    for frame in others:
        runs[max(bisect_right(firsts, frame) - 1, 0)].append(frame)
    return {name: dict.fromkeys(run) for name, run in zip(names, runs, strict=True)}


def _clips(
    frames: Collection[str], clips: dict[str, tuple[str, float]]
) -> dict[str, dict[str, float | None]]:
    cases: dict[str, dict[str, float | None]] = defaultdict(dict)
    for frame in sorted(frames):
        case, position = clips[frame]
        cases[case][frame] = position
    return cases


def _in_order(positions: dict[str, float | None]) -> tuple[list[str], list[float] | None]:
    """By position if every frame has one, and else by name."""
    known = sorted((position, name) for name, position in positions.items() if position is not None)
    if len(known) < len(positions):
        return sorted(positions), None
    return [name for _, name in known], [position for position, _ in known]


def _case_of_frames(reader: Reader, cases: Sequence[str]) -> dict[str, str]:
    homes: dict[str, str] = {}
    for case in cases:
        for frame in reader.frames(case):
            if homes.setdefault(frame, case) != case:
                raise InputError(
                    printable(
                        f"{reader.path}: the cases {homes[frame]!r} and {case!r} both have a frame "
                        f"{frame!r}, but the other side is one flat folder, whose frames are paired by "
                        "their names alone. Give both sides the same cases"
                    )
                )
    return homes


def _in_split(
    config: Config, labels: Reader, names: Sequence[str], allows_absent: bool = False
) -> set[str]:
    """Those of `names` that the split lists; all of them if there is no split."""
    split = None if labels.applies_split else read_split(config)
    if split is None:
        return set(names)
    known = Names(names)
    # Some lists have more columns, such as a clip's length or a frame's image.
    found = {text: known.find(text) or known.find(text.split()[0]) for text in split}
    absent = (text for text, name in found.items() if name is None)
    faults = [
        printable(f"{config.dataset.split}, line {split[text]}: {text!r:.80} has no labels")
        for text in islice(absent, MAX_FAULTS)
    ]
    if faults and not (allows_absent and any(found.values())):
        raise InputError(*faults[:-1], f"{faults[-1]}\n{_expected(labels)}")
    return {name for name in found.values() if name}


def _no_labels(labels: Reader) -> InputError:
    return InputError(f"no labelled frame.\n{_expected(labels)}")


def _expected(reader: Reader) -> str:
    return (
        f"  Looked for {printable(reader.looked_for())}. What is there:\n{_what_is_there(reader)}"
    )


def _what_is_there(reader: Reader) -> str:
    if reader.path and os.path.isdir(reader.path):
        return sketch(reader.path)
    cases = reader.cases()
    frames = f"the frames {listing(reader.frames(cases[0]), 5)}" if cases else "no frames"
    inside = (
        frames
        if cases in ([], [FLAT])
        else f"the cases {listing(cases, 5)}; the first has {frames}"
    )
    return f"    {printable(reader.path)} holds {inside}"
