"""The classes of one evaluation, and what a class id or name in a file stands for."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

from ..wording import suggestion
from .settings import Evaluation

#: The class index of a box that is read, checked and then takes no part.
LEFT_OUT = -1
MAX_CLASSES = 1000

DEFAULT_NAMES = (
    "vehicle", "pedestrian", "bicycle", "rider", "roadblock", "head", "tsr",
    "guideboard", "plate", "wheel", "tl_border", "tl_wick", "tl_num", "tricycle",
)  # fmt: skip
_DEFAULT_3D_IDS = range(4)
KITTI_CLASSES = ("Car", "Pedestrian", "Cyclist")
KITTI_TYPES = (*KITTI_CLASSES, "Van", "Truck", "Person_sitting", "Tram", "Misc", "DontCare")


class ClassProblem(ValueError):
    """Arguments: the key under `classes`, and what is wrong with it."""


@dataclass(frozen=True)
class Classes:
    """The evaluated classes in id order. Arrays refer to a class by its index here."""

    names: tuple[str, ...]
    is_3d: tuple[bool, ...]
    #: Every known id and lower-case name, to a class index or LEFT_OUT.
    spellings: dict[str, int]

    @property
    def names_3d(self) -> tuple[str, ...]:
        return tuple(name for name, solid in zip(self.names, self.is_3d, strict=True) if solid)

    def index_of(self, spelling: object) -> int | None:
        """The class that an id or a name in a file stands for; None if it is unknown."""
        return self.spellings.get(_normal(spelling))

    def unknown(self, spelling: object) -> str:
        if _normal(spelling).lstrip("-").replace(".", "").isdigit():
            hint = "name it in classes.class_names"
        else:
            hint = suggestion(spelling, self.names)
        return f"unknown class {spelling!r:.60}; {hint} (classes.map renames or leaves out a class)"


def classes_of(settings: Evaluation) -> Classes:
    stated = settings.classes
    names = _names_by_id(settings)
    ids_3d = _ids(stated.classes_3d, names, "3d_classes")
    ids_2d = _ids(stated.classes_2d, names, "2d_classes")
    if both := ids_3d & ids_2d:
        raise ClassProblem("2d_classes", f"class {min(both)} is in 3d_classes too")
    if stated.classes_3d is None:
        ids_3d = {i for i in names if settings.is_kitti or i in _DEFAULT_3D_IDS} - ids_2d
    if stated.classes_2d is None:
        by_default_3d = set(names if settings.is_kitti else _DEFAULT_3D_IDS)
        ids_2d = set(names) - by_default_3d - ids_3d
    evaluated = sorted(ids_3d | ids_2d)
    if not evaluated:
        raise ClassProblem("3d_classes", "no class is left to evaluate")

    index_of = {class_id: index for index, class_id in enumerate(evaluated)}
    by_name = {_normal(name): index_of.get(i, LEFT_OUT) for i, name in names.items()}
    if len(by_name) < len(names):
        raise ClassProblem("class_names", "two classes have the same name; use classes.map")
    spellings = dict.fromkeys(map(_normal, KITTI_TYPES), LEFT_OUT) if settings.is_kitti else {}
    spellings |= by_name | {str(i): index_of.get(i, LEFT_OUT) for i in names}
    mapped = {}
    for spelling, target in stated.map.items():
        if target is not None and _normal(target) not in by_name:
            problem = f"{target!r} is not a class; {suggestion(target, names.values())}"
            raise ClassProblem("map", problem)
        mapped[_normal(spelling)] = LEFT_OUT if target is None else by_name[_normal(target)]
    # Labels hold ids where results hold names, so a class that is mapped by one goes by both.
    for class_id, name in names.items():
        for one, other in permutations([str(class_id), _normal(name)]):
            if one in mapped:
                spellings[other] = mapped[one]
    spellings |= mapped
    return Classes(
        tuple(names[i] for i in evaluated), tuple(i in ids_3d for i in evaluated), spellings
    )


def _names_by_id(settings: Evaluation) -> dict[int, str]:
    stated = settings.classes.class_names or (KITTI_CLASSES if settings.is_kitti else DEFAULT_NAMES)
    if len(stated) > MAX_CLASSES:
        raise ClassProblem("class_names", f"the limit is {MAX_CLASSES:,} classes")
    return dict(stated) if isinstance(stated, dict) else dict(enumerate(stated))


def _ids(listed: tuple[int | str, ...] | None, names: dict[int, str], key: str) -> set[int]:
    known = {_normal(name): i for i, name in names.items()} | {str(i): i for i in names}
    for entry in listed or ():
        if _normal(entry) not in known:
            hint = "" if isinstance(entry, int) else f"; {suggestion(entry, names.values())}"
            raise ClassProblem(key, f"{entry!r} is not in classes.class_names{hint}")
    return {known[_normal(entry)] for entry in listed or ()}


@lru_cache(maxsize=4096, typed=True)
def _normal(spelling: object) -> str:
    """One form for "Car" and "car", and for 0, 0.0 and "0.0"."""
    text = str(spelling).strip().lower()
    try:
        number = float(text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() else text
