"""The native layout: a folder for each case that holds text or JSON frames, or one flat folder."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Self

from ..config.classes import DEFAULT_NAMES
from ..config.settings import Config
from ..errors import InputError
from . import json_frames, json_keys, txt
from .class_names import NAMES_FILE, class_names_in
from .files import fault_in
from .folders import has_frames, names_in, subfolders, visible_subfolders
from .frame_files import FolderReader, FrameFiles, FrameFolder
from .parsing import Syntax
from .reader import FLAT, Request, Side

_SYNTAXES = {
    "txt": Syntax(".txt", txt.parse_labels, txt.parse_detections),
    "json": Syntax(".json", json_frames.parse_labels, json_frames.parse_detections),
}
_FOLDERS = {
    "gt": {"labels": "txt", "labels_json": "json"},
    "det": {"txt_results": "txt", "json_results": "json"},
}
# Enough folders to get past stray ones, and few enough to be quick under a wrong path.
_FOLDERS_TO_TRY = 50


class NativeReader(FolderReader):
    """Text or JSON, whichever each case holds."""

    name = "native"
    kinds: ClassVar[tuple[str, ...]] = ("txt", "json")

    def __init__(self, config: Config, side: Side) -> None:
        super().__init__(config, side)
        #: For each case that was looked at, its folders of frames and the kind of each.
        self._held: dict[str, dict[str, str]] = {}

    @classmethod
    def recognises(cls, path: str, side: Side) -> bool:
        return cls is NativeReader and _first_frame_folder(path, side) is not None

    @property
    def form(self) -> str:
        syntax = self.folder(self.cases()[0]).syntax
        return next(kind for kind in _SYNTAXES if _SYNTAXES[kind] == syntax)

    def check_settings(self) -> None:
        json_keys.check_names(self.config)

    def defaults(self) -> dict[str, Any]:
        if self.side == "det" or not self.path or self.config.classes.class_names:
            return {}
        frames = _first_frame_folder(self.path, self.side)
        names = class_names_in(
            [frames, os.path.dirname(frames), self.path] if frames else [self.path]
        )
        ours = dict(enumerate(DEFAULT_NAMES))
        return {"classes.class_names": names} if names and not names.items() <= ours.items() else {}

    def own_class_names(self, folder: FrameFolder) -> dict[int, str] | None:
        if "classes.class_names" in self.config.places:
            return None
        return class_names_in([folder.path], [NAMES_FILE])

    def cases(self) -> list[str]:
        cases = sorted(name for name in self._case_names if self._frame_folders(name))
        return cases or ([FLAT] if self._frame_folders(FLAT) else [])

    def folder(self, case: str) -> FrameFolder:
        held, key = self._frame_folders(case), f"dataset.{self.side}_format"
        usable = [name for name, kind in held.items() if kind in self.kinds]
        if len(usable) == 1:
            path = f"{self.path}/{case}/{usable[0]}" if case != FLAT else str(self.path)
            return FrameFolder(path, _SYNTAXES[held[usable[0]]])
        names = " and ".join(name if case == FLAT else f"{name}/" for name in held)
        place = os.path.join(str(self.path), case).rstrip("/")
        if usable:
            raise fault_in(place, 0, f"holds both {names}; set {key} to txt or json")
        wanted = " or ".join(
            f"{n}/" for n, kind in _FOLDERS[self.side].items() if kind in self.kinds
        )
        problem = f"holds {names or 'nothing to read'} but no {wanted}, and {key} is {self.name}"
        raise fault_in(place, 0, problem)

    def looked_for(self) -> str:
        depth = self.config.dataset.path_depth
        case = "/".join(["<group>", "<case>"][-depth:])
        patterns = [
            f"{self.path}/{case}/{name}/<frame>{_SYNTAXES[kind].ending}"
            for name, kind in _FOLDERS[self.side].items()
            if kind in self.kinds
        ]
        return f"{' or '.join(patterns)} (dataset.path_depth is {depth})"

    def stray_folders(self, used: Sequence[str]) -> list[str]:
        outermost = {name.partition("/")[0] for name in used}
        return [name for name in subfolders(self.root_folder()) if name not in outermost]

    def check_whole(self, sample: Callable[[int], Request], lacks_3d: bool) -> None:
        if any(kind == "json" for held in self._held.values() for kind in held.values()):
            files = FrameFiles(self, sample(240 if lacks_3d else 24)).contents(_SYNTAXES["json"])
            json_keys.refuse_misnamed(files, self.config, self.side, lacks_3d)

    def image_stems(self, case: str, frame: str, root: str | None = None) -> list[str]:
        folder = root or self.path
        if folder is None:
            return []
        return [
            os.path.join(folder, case, "images", frame),
            *super().image_stems(case, frame, root),
        ]

    def part(self, cases: Sequence[str]) -> Self:
        part = copy(self)
        vars(part).pop("_case_names", None)
        part._held = {case: self._held[case] for case in cases if case in self._held}
        return part

    @cached_property
    def _case_names(self) -> list[str]:
        root = self.root_folder()
        if self.config.dataset.path_depth == 1:
            return subfolders(root)
        return [f"{a}/{b}" for a in subfolders(root) for b in subfolders(f"{root}/{a}")]

    def _frame_folders(self, case: str) -> dict[str, str]:
        if case not in self._held:
            self._held[case] = self._flat_kinds() if case == FLAT else self._kinds_in(case)
        return self._held[case]

    def _kinds_in(self, case: str) -> dict[str, str]:
        known = _FOLDERS[self.side]
        names = sorted(names_in(f"{self.path}/{case}"))
        return {name: known[name.lower()] for name in names if name.lower() in known}

    def _flat_kinds(self) -> dict[str, str]:
        root = self.root_folder()
        if _first_frame_folder(root, self.side):
            return {}  # Cases at another depth, and a stray file beside them.
        endings = {kind: _SYNTAXES[kind].ending for kind in self.kinds}
        return {f"{end} files": kind for kind, end in endings.items() if has_frames(root, end)}


class TextReader(NativeReader):
    name = "txt"
    kinds = ("txt",)


class JsonReader(NativeReader):
    name = "json"
    kinds = ("json",)


def _first_frame_folder(root: str, side: Side) -> str | None:
    """Some case's folder of frames, at either depth."""

    def below(folders: list[str]) -> Iterator[str]:
        for folder in folders:
            with suppress(InputError):
                yield from islice(visible_subfolders(folder), _FOLDERS_TO_TRY)

    level = sorted(below([root]))
    for _ in range(2):
        level = sorted(below(level[:_FOLDERS_TO_TRY]))
        for path in level:
            if os.path.basename(path).lower() in _FOLDERS[side]:
                return path
    return None
