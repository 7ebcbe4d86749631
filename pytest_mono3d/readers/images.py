"""Find a frame's image."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from ..errors import ConfigError

_ENDINGS = (".jpg", ".png", ".jpeg", ".JPG", ".PNG", ".JPEG")


@dataclass(frozen=True)
class ImageFinder:
    #: Where a format keeps the image of a case's frame, given `root`.
    stems: Callable[[str, str, str | None], list[str]]
    root: str | None = None
    pattern: str | None = None
    _is_folder: Callable[[str], bool] = field(default_factory=lambda: cache(os.path.isdir))

    def __post_init__(self) -> None:
        if self.pattern and "{frame}" not in self.pattern:
            raise ConfigError("--image-pattern needs {frame}, as in {case}/cam/{frame}.jpg")

    def find(self, case: str, frame: str) -> str | None:
        stems = (s for s in self._stems(case, frame) if self._is_folder(os.path.dirname(s) or "."))
        paths = (stem + ending for stem in stems for ending in (*_ENDINGS, ""))
        return next((path for path in paths if os.path.isfile(path)), None)

    def expected(self, case: str, frame: str) -> str:
        stems = self._stems(case, frame)
        if not stems:
            return f"{case}/{frame} (give --image-root)"
        is_whole = self.pattern or stems[0].endswith(_ENDINGS)
        return stems[0] if is_whole else f"{stems[0]} (.jpg or .png)"

    def _stems(self, case: str, frame: str) -> list[str]:
        root = os.path.expanduser(self.root) if self.root else None
        if not self.pattern:
            return self.stems(case, frame, root)
        pieces = (piece.replace("{case}", case) for piece in self.pattern.split("{frame}"))
        return [os.path.join(root or "", frame.join(pieces))]
