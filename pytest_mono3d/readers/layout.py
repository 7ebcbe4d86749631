"""Find a dataset's cases by listing folders. No frame file is opened here."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import overload

from ..config.settings import Config
from ..errors import InputError
from ..wording import listing, printable
from .files import fault_in, read_text
from .folders import frame_files, has_frames, names_in, sketch, subfolders

ENDINGS = {"txt": ".txt", "json": ".json", "kitti": ".txt"}
KITTI_FRAMES_PER_CASE = 100

_FOLDERS = {
    "gt": {"txt": "labels", "json": "labels_json"},
    "det": {"txt": "txt_results", "json": "json_results"},
}


@dataclass(frozen=True)
class FrameFolder:
    path: str
    format: str
    #: Frame name to file name, where the case is only a part of the folder.
    part: dict[str, str] | None = None

    def files(self) -> dict[str, str]:
        return frame_files(self.path, ENDINGS[self.format]) if self.part is None else self.part


@dataclass(frozen=True)
class Case:
    """One clip: its name, and where its labels and results are."""

    name: str
    labels: FrameFolder
    results: FrameFolder


@dataclass(frozen=True)
class Dataset(Sequence[Case]):
    """The cases in name order, and the findings that belong to none of them."""

    cases: tuple[Case, ...]
    #: Under "<finding>", or "<finding>/<case>" for a case that is left out.
    findings: dict[str, int] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [case.name for case in self.cases]

    def __len__(self) -> int:
        return len(self.cases)

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Case]: ...
    def __getitem__(self, index: int | slice) -> Case | Sequence[Case]:
        return self.cases[index]


def find_dataset(config: Config) -> Dataset:
    gt_path, det_path = _root(config, "gt"), _root(config, "det")
    return (_find_kitti if config.is_kitti else _find_native)(config, gt_path, det_path)


def no_pairs(config: Config) -> InputError:
    """The error for results of which none belongs to a labelled frame."""
    return InputError(
        f"no labelled frame has a result file.\n{_expected(config, 'det')}\n"
        f"  The labels:\n{sketch(_root(config, 'gt'))}"
    )


def _root(config: Config, side: str) -> str:
    key, path = f"dataset.{side}_path", getattr(config.dataset, f"{side}_path")
    if path is None:
        raise config.error(key, f"not set; state it in the config, or pass --{side}-path")
    if not os.path.isdir(path):
        raise InputError(config.missing_path(key, path, "folder"))
    return str(path)


def _find_native(config: Config, gt_path: str, det_path: str) -> Dataset:
    depth = config.dataset.path_depth
    every_labelled = list(_case_names(gt_path, depth))
    split = _split(config)
    labelled = {
        name: folder
        for name in every_labelled
        if (split is None or name in split)
        and (folder := _frame_folder(config, "gt", f"{gt_path}/{name}"))
        and has_frames(folder.path, ENDINGS[folder.format])
    }
    _require_labels(config, labelled, split)
    outside_split = set(every_labelled).difference(split or every_labelled)
    results = {
        name: folder
        for name in _case_names(det_path, depth)
        if name not in outside_split
        and (folder := _frame_folder(config, "det", f"{det_path}/{name}"))
    }
    findings = {f"unlabelled_cases/{name}": 1 for name in results if name not in labelled}
    skip = config.dataset.missing_detections == "skip"
    if skip:
        results = {n: f for n, f in results.items() if has_frames(f.path, ENDINGS[f.format])}
    absent = [name for name in sorted(labelled) if name not in results]
    if len(absent) == len(labelled):
        raise no_pairs(config)
    if absent and not skip:
        raise InputError(
            f"no result folder for {len(absent)} of {len(labelled)} cases: {listing(absent, 20)}. "
            "Run the model on them, or leave them out with dataset.split or "
            f"dataset.missing_detections: skip.\n{_expected(config, 'det')}"
        )
    for name in absent:
        findings[f"skipped_cases/{name}"] = 1
        findings[f"missing_frames/{name}"] = len(labelled[name].files())
    cases = (Case(n, labelled[n], results[n]) for n in sorted(labelled) if n in results)
    return Dataset(tuple(cases), findings)


def _find_kitti(config: Config, gt_path: str, det_path: str) -> Dataset:
    labelled, results = frame_files(gt_path, ".txt"), frame_files(det_path, ".txt")
    split = _split(config)
    _require_labels(config, labelled, split)
    frames = [frame for frame in labelled if split is None or frame in split]
    if not any(frame in results for frame in frames):
        raise no_pairs(config)
    cases = []
    for start in range(0, len(frames), KITTI_FRAMES_PER_CASE):
        part = frames[start : start + KITTI_FRAMES_PER_CASE]
        labels = FrameFolder(gt_path, "kitti", {frame: labelled[frame] for frame in part})
        found = FrameFolder(det_path, "kitti", {f: results[f] for f in part if f in results})
        cases.append(Case(f"{part[0]}-{part[-1]}", labels, found))
    return Dataset(tuple(cases), {"unlabelled_frames": len(results.keys() - labelled.keys())})


def _case_names(root: str, depth: int) -> Iterator[str]:
    for name in subfolders(root):
        if depth == 1:
            yield name
        else:
            yield from (f"{name}/{inner}" for inner in subfolders(f"{root}/{name}"))


def _frame_folder(config: Config, side: str, case_folder: str) -> FrameFolder | None:
    """The case's folder of labels or results; None if this folder is not a case."""
    key = f"dataset.{side}_format"
    wanted = getattr(config.dataset, f"{side}_format")
    formats = {folder: name for name, folder in _FOLDERS[side].items()}
    found = [
        FrameFolder(f"{case_folder}/{name}", formats[name.lower()])
        for name in sorted(names_in(case_folder))
        if name.lower() in formats
    ]
    usable = [folder for folder in found if wanted in ("auto", folder.format)]
    names = " and ".join(os.path.basename(folder.path) + "/" for folder in found)
    if len(usable) > 1:
        raise fault_in(case_folder, 0, f"holds both {names}; set {key} to txt or json")
    if found and not usable:
        problem = f"holds {names} but no {_FOLDERS[side][wanted]}/, and {key} is {wanted}"
        raise fault_in(case_folder, 0, problem)
    return usable[0] if usable else None


def _split(config: Config) -> dict[str, int] | None:
    """Each listed name, and its line."""
    path = config.dataset.split
    if path is None:
        return None
    if not os.path.isfile(path):
        raise InputError(config.missing_path("dataset.split", path, "file"))
    lines = (line.strip().rstrip(",").strip() for line in read_text(path).splitlines())
    names = {
        line.replace("\\", "/").rstrip("/"): number
        for number, line in enumerate(lines, start=1)
        if line and not line.startswith("#")
    }
    if not names:
        raise fault_in(path, 0, "the split lists nothing")
    return names


def _require_labels(
    config: Config, labelled: Collection[str], split: dict[str, int] | None
) -> None:
    absent = [name for name in split or () if name not in labelled]
    if split and absent:
        faults = [
            printable(f"{config.dataset.split}, line {split[name]}: {name!r:.80} has no labels")
            for name in absent[:20]
        ]
        raise InputError(*faults[:-1], f"{faults[-1]}\n{_expected(config, 'gt')}")
    if not labelled:
        raise InputError(f"no labelled frame.\n{_expected(config, 'gt')}")


def _expected(config: Config, side: str) -> str:
    root = _root(config, side)
    if config.is_kitti:
        looked, hint = f"{root}/<frame>.txt", ""
    else:
        case = "/".join(["<group>", "<case>"][-config.dataset.path_depth :])
        wanted = getattr(config.dataset, f"{side}_format")
        looked = " or ".join(
            f"{root}/{case}/{folder}/<frame>{ENDINGS[name]}"
            for name, folder in _FOLDERS[side].items()
            if wanted in ("auto", name)
        )
        hint = f" (dataset.path_depth is {config.dataset.path_depth})"
        if has_frames(root, ".txt"):
            hint += f". For a flat folder of KITTI files, set dataset.{side}_format: kitti"
    return f"  Looked for {printable(looked)}{hint}. What is there:\n{sketch(root)}"
