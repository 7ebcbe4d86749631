"""Find a frame's image."""

import os
from dataclasses import dataclass

from ..config.settings import Evaluation
from ..errors import ConfigError

_ENDINGS = (".jpg", ".png", ".jpeg", ".JPG", ".PNG", ".JPEG")
# The last two are KITTI's.
_PATTERNS = ("{case}/images/{frame}", "{frame}", "image_2/{frame}")


@dataclass(frozen=True)
class ImageFinder:
    root: str | None
    pattern: str | None = None
    flat: bool = False

    def __post_init__(self) -> None:
        if self.pattern and "{frame}" not in self.pattern:
            raise ConfigError("--image-pattern needs {frame}, as in {case}/cam/{frame}.jpg")

    def find(self, case: str, frame: str) -> str | None:
        stems = self._stems(case, frame)
        paths = (stem + ending for stem in stems for ending in ("", *_ENDINGS)[not self.pattern :])
        return next((path for path in paths if os.path.isfile(path)), None)

    def expected(self, case: str, frame: str) -> str:
        stems = self._stems(case, frame)
        if not stems:
            return f"{case}/{frame} (give --image-root)"
        return stems[0] + " (.jpg or .png)" * (not self.pattern)

    def _stems(self, case: str, frame: str) -> list[str]:
        if self.root is None and self.pattern is None:
            return []
        patterns = [self.pattern] if self.pattern else _PATTERNS[1:] if self.flat else _PATTERNS[:1]
        filled = (
            frame.join(p.replace("{case}", case) for p in pattern.split("{frame}"))
            for pattern in patterns
        )
        return [os.path.join(os.path.expanduser(self.root or ""), path) for path in filled]


def usual_image_root(settings: Evaluation) -> str | None:
    """With the labels; for KITTI, in `image_2` beside them."""
    labels = settings.dataset.gt_path
    return (
        os.path.join(os.path.dirname(labels), "image_2") if labels and settings.is_kitti else labels
    )
