"""The columns of the table format, under our names and the user's."""

from collections.abc import Sequence

from ..config.settings import Config
from ..data.boxes import FACES
from ..wording import listing, suggestion
from .extras import USUAL_ATTRIBUTES
from .files import fault_in
from .reader import Side

CASE, FRAME, CLASS, SCORE, FACE = "case", "frame", "class", "score", "face"
#: The frame's place in time, where its name does not give it.
POSITION = "position"
#: The order of a frame's objects, which settles ties, whatever the order of the rows.
ORDER = "order_in_frame"
#: False for a box that the camera does not see, which alone may lack its corners.
IN_VIEW = "in_view"
BOX = ("x1", "y1", "x2", "y2")
BOX3D = ("x", "y", "z", "l", "h", "w", "yaw")
FACE_CENTRES = tuple(tuple(f"{face}_{axis}" for axis in "xyz") for face in FACES[:4])
#: Starts the name of any other extra. One with k values a box has the columns name:0 to name:k-1.
EXTRA = "extra."

_SHARED = (CASE, FRAME, POSITION, ORDER, CLASS, *BOX, IN_VIEW, *BOX3D)
_OF_SIDE = {"gt": tuple(name for face in FACE_CENTRES for name in face), "det": (SCORE, FACE)}
_REQUIRED = {"gt": (CASE, FRAME, CLASS, *BOX), "det": (CASE, FRAME, CLASS, *BOX, SCORE)}


def plain_extras(config: Config, side: Side) -> list[str]:
    """The extras whose columns have their own names."""
    names = (*USUAL_ATTRIBUTES, "alpha", *config.dataset.attributes) if side == "gt" else ("alpha",)
    return [name for name in dict.fromkeys(names) if name not in (*_SHARED, *_OF_SIDE[side])]


def check_names(config: Config) -> None:
    known = [*_SHARED, *_OF_SIDE["gt"], *_OF_SIDE["det"], *plain_extras(config, "gt")]
    for name in config.dataset.columns:
        if name not in known:
            problem = f"{name!r:.60} is not one of our columns; {suggestion(name, known)}"
            raise config.error("dataset.columns", f"{problem} (write ours: yours)")


def found_columns(present: Sequence[str], config: Config, side: Side, path: str) -> dict[str, str]:
    """Our name to the file's, for each column that is read."""
    renamed = config.dataset.columns
    found = {name: name for name in present if name.startswith(EXTRA)}
    for ours in (*_SHARED, *_OF_SIDE[side], *plain_extras(config, side)):
        # One mapping serves both sides, and only one of them may need it.
        choices = [renamed[ours]] if ours in renamed else []
        if ours not in renamed.values():
            choices.append(ours)
        for choice in choices:
            alike = [name for name in present if name.strip().lower() == choice.lower()]
            alike = [name for name in alike if name == choice] or alike
            if len(alike) > 1:
                raise fault_in(path, 0, f"has the column {choice!r} twice; remove or rename one")
            if alike:
                found.setdefault(ours, alike[0])

    others = [name for name in present if name not in found.values()]
    wanted = list(_REQUIRED[side])
    for group in (BOX3D, *FACE_CENTRES):
        if any(name in found for name in group):
            wanted += group
    if side == "det" and "x" in found and any(FACE in name.lower() for name in others):
        wanted.append(FACE)
    if absent := [renamed.get(name, name) for name in wanted if name not in found]:
        problem = (
            f"has no column {listing(absent)}. Columns passed over: {listing(others, 20)}. "
            "Name yours in dataset.columns, as in {case: clip}"
        )
        if CASE not in found:
            problem += ". For frames that belong to no case, add a column 'case' of empty text"
        raise fault_in(path, 0, problem)
    return found
