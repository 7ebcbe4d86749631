"""The scenes that `dataset.split` stands for: an official name, one in splits.json, or a file."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import msgspec

from ..config.settings import Config
from ..wording import listing, suggestion
from .files import fault_in, read_text
from .frame_lists import read_split

_TRAIN_DETECT = """
    1-2 41-76 161-168 170-176 190-196 199-200 202-204 206-214 254-264 283-306 315-318 321 323-324
    347-375 382 420-439 457-459 461-465 467-469 471-472 474-480 566 568 570-578 580 582-583 665-679
    681 683-689 739-741 744 746-747 749-752 757-765 767-769 868-873 875-878 880 882-903 945 947 949
    952-953 955-961 975-984 988-991 1011-1025 1074-1102 1104-1105
"""
_TRAIN_TRACK = """
    4-11 19-34 120-135 138-139 149-152 154-155 157-160 177-185 187-188 218-220 222 224-253 328
    376-381 383-386 388-403 405-408 410-419 440-456 499-502 504-515 517-518 525-539 541-546 584-600
    639-664 695-698 700-701 703-719 726-728 730-731 733-738 786-787 789-792 803-806 808-813 815-817
    819-822 847-856 858 860-866 992 994-1010 1044-1058 1106-1110
"""
_VAL = """
    3 12-18 35-36 38-39 92-110 221 268-278 329-332 344-346 519-524 552-565 625-627 629-630 632-638
    770-771 775 777-778 780-784 794-800 802 904-917 919-931 962-963 966-969 971-972 1059-1073
"""
#: Runs of scene numbers. The split `test` has no public labels.
_OFFICIAL = {
    "val": _VAL,
    "train": _TRAIN_DETECT + _TRAIN_TRACK,
    "train_detect": _TRAIN_DETECT,
    "train_track": _TRAIN_TRACK,
    "mini_val": "103 916",
    "mini_train": "61 553 655 757 796 1077 1094 1100",
}


@dataclass(frozen=True)
class Split:
    scenes: list[str]
    kind: Literal["all", "official", "custom", "file"]


def chosen_split(config: Config, folder: str, scenes: Collection[str]) -> Split:
    """`scenes` are the names in the tables in `folder`."""
    stated = config.dataset.split
    if stated is None:
        return Split(sorted(scenes), "all")
    name = os.path.basename(stated)
    if os.path.isabs(stated) and os.path.isfile(stated):
        split = Split(sorted(read_split(config) or ()), "file")
    elif name in (named := named_splits(folder)):
        split = named[name]
    else:
        problem = f"{stated!r} is neither a file nor the name of a split; {suggestion(name, named)}"
        raise config.error("dataset.split", problem)
    if not split.scenes:
        raise config.error("dataset.split", f"{name!r} names no scene")
    if absent := [scene for scene in split.scenes if scene not in scenes]:
        problem = (
            f"{name!r} names scenes that the tables in {folder} do not have: {listing(absent)}"
        )
        raise config.error("dataset.split", problem)
    return split


def named_splits(folder: str) -> dict[str, Split]:
    """As in the devkit, an official name wins over the same name in splits.json."""
    custom: dict[str, list[str]] = {}
    if os.path.exists(path := os.path.join(folder, "splits.json")):
        try:
            custom = msgspec.json.decode(read_text(path), type=dict[str, list[str]])
        except msgspec.DecodeError as error:
            raise fault_in(path, 0, f"expected a list of scenes for each name: {error}") from error
    splits = {name: Split(sorted(set(scenes)), "custom") for name, scenes in custom.items()}
    return splits | {
        name: Split(_scene_names(runs), "official") for name, runs in _OFFICIAL.items()
    }


def _scene_names(runs: str) -> list[str]:
    ends = [run.split("-") for run in runs.split()]
    return sorted(f"scene-{n:04}" for run in ends for n in range(int(run[0]), int(run[-1]) + 1))
