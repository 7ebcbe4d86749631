"""The keys of a JSON object that are read, under our names and the user's."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any

from msgspec import Meta

from ..config.settings import Config
from ..data.boxes import FACES
from ..errors import InputError
from ..wording import listing, suggestion
from .extras import USUAL_ATTRIBUTES
from .json_objects import Finite, Keys, keys_in, raw_objects
from .reader import Side

FACE_KEYS = tuple(f"3d_{face}" for face in FACES[:4])

_Numbers = tuple[Finite, ...] | None
_SHARED: Keys = (
    ("type", int | float | str, True),
    ("box2d", Annotated[tuple[Finite, ...], Meta(min_length=4, max_length=4)], True),
)
LABEL_KEYS: Keys = (*_SHARED, *((key, _Numbers, False) for key in ("3d_ori", *FACE_KEYS)))
RESULT_KEYS: Keys = (
    *_SHARED,
    ("score", Finite, True),
    ("xyzlhwyaw", _Numbers, False),
    ("face_cls", str | None, False),
)


def attribute_keys(config: Config) -> Keys:
    """Those that the config lists, and the usual ones unless their keys serve another purpose."""
    listed = config.dataset.attributes
    ours = [*(key for key, _, _ in LABEL_KEYS), *listed]
    taken = {_theirs(key, config).partition(".")[0] for key in ours}
    usual = [k for k in USUAL_ATTRIBUTES if k in config.dataset.json_keys or k not in taken]
    return tuple((key, Any, False) for key in dict.fromkeys([*usual, *listed]))


def check_names(config: Config) -> None:
    label_keys = LABEL_KEYS + attribute_keys(config)
    known = [key for key, _, _ in label_keys + RESULT_KEYS]
    for key in config.dataset.json_keys:
        if key not in known:
            raise config.error(
                "dataset.json_keys", f"unknown {key!r:.60}; {suggestion(key, known)}"
            )
    for keys in (label_keys, RESULT_KEYS):
        paths = sorted(f"{_theirs(key, config)}." for key, _, _ in keys)
        for outer, inner in pairwise(paths):
            if inner.startswith(outer):
                raise config.error("dataset.json_keys", f"two of our keys read {outer[:-1]!r}")
        if any(c in path for path in paths for c in '"\\'):
            raise config.error("dataset.json_keys", "a key cannot hold quotes or backslashes")


def passed_over(found: Sequence[str], keys: Keys, config: Config) -> list[str]:
    """Those of an object's keys that are not among `keys`."""
    read = {_theirs(key, config) for key, _, _ in keys}
    return [key for key in found if key not in read]


def refuse_misnamed(files: Sequence[bytes], config: Config, side: Side, lacks_3d: bool) -> None:
    """A 3D key that no object has is more likely to have another name than to be left out."""
    texts = (raw for data in files for _, raw in raw_objects(data))
    found = list(dict.fromkeys(key for raw in texts for key in keys_in(raw)))
    noun, keys = ("label", LABEL_KEYS) if side == "gt" else ("result", RESULT_KEYS)
    others = passed_over(found, keys, config)
    expected = ["3d_ori" if side == "gt" else "xyzlhwyaw"] if lacks_3d else []
    if side == "gt":
        expected += [key for key in FACE_KEYS if any(_is_like(key, other) for other in others)]
    for key in expected:
        if found and _theirs(key, config) not in found:
            raise InputError(
                f"no {noun} object has the key {_theirs(key, config)!r}, but metrics_3d is enabled. "
                f"Keys passed over: {listing(others, 20)}. Name yours in "
                f"dataset.json_keys ({{{key}: your_key}}), or set metrics_3d.enabled: false"
            )


def _is_like(face_key: str, other: str) -> bool:
    words = ("back", "rear", "tail") if face_key == "3d_back" else (face_key[3:],)
    other = other.lower()
    return ("3d" in other or "face" in other) and any(word in other for word in words)


def _theirs(key: str, config: Config) -> str:
    return config.dataset.json_keys.get(key, key)
