"""What the formats with a file for each frame share: reading many cases' files, and parsing them."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby

import numpy as np
import xxhash

from ..data.boxes import Boxes, Detections, Labels
from .class_names import with_ids
from .faults import Faults, require_pixel_corners_by_run
from .files import Unreadable, read_many
from .folders import frame_files, has_frames, opened
from .parsing import Block, Syntax, parsed_in_blocks
from .reader import OpenLabels, Reader, Request


@dataclass(frozen=True)
class FrameFolder:
    path: str
    syntax: Syntax


class FolderReader(Reader):
    """A format that keeps a case's frames in a folder, a file each."""

    @abstractmethod
    def folder(self, case: str) -> FrameFolder: ...

    def own_class_names(self, folder: FrameFolder) -> dict[int, str] | None:
        """What the class ids in this folder stand for, if it says so itself."""
        return None

    def frames(self, case: str) -> list[str]:
        folder = self.folder(case)
        return list(frame_files(folder.path, folder.syntax.ending))

    def has_frames(self, case: str) -> bool:
        folder = self.folder(case)
        return has_frames(folder.path, folder.syntax.ending)

    def frame_place(self, case: str, frame: str) -> str:
        folder = self.folder(case)
        return f"{folder.path}/{frame}{folder.syntax.ending}"

    def labels(self, request: Request) -> Labels:
        return FrameFiles(self, request).labels()

    def detections(self, request: Request) -> Detections:
        return FrameFiles(self, request).detections()

    def open_labels(self, request: Request) -> OpenLabels:
        files = FrameFiles(self, request)
        return OpenLabels(files.labels, files.fingerprint())


@dataclass(frozen=True)
class _Run:
    folder: FrameFolder
    class_names: dict[int, str] | None
    #: For each frame that was asked for; None where there is no file.
    contents: list[bytes | None]


class FrameFiles:
    """The files of one request, each read once. The request holds at least one case."""

    def __init__(self, reader: FolderReader, request: Request) -> None:
        self._reader, self._request = reader, request
        self._starts = [0, *accumulate(len(frames) for _, frames in request)]
        #: By frame index, the names of files whose ending is in another letter case.
        self._odd_names: dict[int, str] = {}
        # Not a method: that cycle would keep every batch's files in memory.
        self._faults = Faults(partial(_path_of, reader, request, self._starts, self._odd_names))
        self._runs = [self._read(index) for index in range(len(request))]
        self._faults.raise_any()

    def contents(self, syntax: Syntax) -> list[bytes]:
        runs = (run for run in self._runs if run.folder.syntax == syntax)
        return [data for run in runs for data in run.contents if data]

    def fingerprint(self) -> bytes:
        digest = xxhash.xxh3_128(self._reader.name.encode())
        for run in self._runs:
            sizes = [len(data or b"") for data in run.contents]
            digest.update(ascii((run.folder.syntax.ending, run.class_names, sizes)).encode())
            digest.update(b"".join(filter(None, run.contents)))
        return digest.digest()

    def labels(self) -> Labels:
        return self._parsed(lambda syntax: syntax.labels)

    def detections(self) -> Detections:
        return self._parsed(lambda syntax: syntax.detections)

    def _read(self, index: int) -> _Run:
        case, frames = self._request[index]
        folder = self._reader.folder(case)
        ending = folder.syntax.ending
        with opened(folder.path) as descriptor:
            contents, failed = read_many([frame + ending for frame in frames], descriptor)
            if failed:
                self._read_again(folder, frames, failed, contents, self._starts[index], descriptor)
        return _Run(folder, self._reader.own_class_names(folder), contents)

    def _read_again(
        self,
        folder: FrameFolder,
        frames: Sequence[str],
        failed: dict[int, Unreadable],
        contents: list[bytes | None],
        start: int,
        descriptor: int,
    ) -> None:
        """A file may be absent, which is no fault, or have its ending in another letter case."""
        listed = frame_files(folder.path, folder.syntax.ending)
        present = [place for place in failed if frames[place] in listed]
        names = [listed[frames[place]] for place in present]
        again, faults = read_many(names, descriptor)
        for place, name, data in zip(present, names, again, strict=True):
            contents[place], self._odd_names[start + place] = data, name
        for number, fault in faults.items():
            self._faults.add(start + present[number], *fault.args)

    def _parsed[BoxesT: Boxes](
        self, parser_of: Callable[[Syntax], Callable[[Block], BoxesT]]
    ) -> BoxesT:
        reader, start = self._reader, 0
        parts: list[BoxesT] = []
        for (syntax, names), runs in groupby(
            self._runs, lambda r: (r.folder.syntax, r.class_names)
        ):
            contents = [data for run in runs for data in run.contents]
            present = [i for i, data in enumerate(contents, start) if data is not None]
            start += len(contents)
            files = [data for data in contents if data is not None]
            classes = with_ids(reader.classes, names) if names else reader.classes
            whole = Block(files, np.array(present, np.int32), reader.config, classes, self._faults)
            parts += parsed_in_blocks(whole, parser_of(syntax))
        self._faults.raise_any()
        boxes = type(parts[0]).concatenated(parts)
        require_pixel_corners_by_run(boxes, self._starts, lambda run: self._runs[run].folder.path)
        return boxes


def _path_of(
    reader: FolderReader, request: Request, starts: list[int], odd_names: dict[int, str], frame: int
) -> str:
    index = bisect_right(starts, frame) - 1
    case, frames = request[index]
    if frame in odd_names:
        return f"{reader.folder(case).path}/{odd_names[frame]}"
    return reader.frame_place(case, frames[frame - starts[index]])
