"""The classes of one evaluation, and what a class id or name in a file stands for.

A *type* is what a file calls a box, before `classes.map`. A *class* is what is evaluated.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from ..wording import suggestion
from .settings import AS_IN_2D, ClassSettings, Metrics2DSettings, Settings

#: The class index of a box that is read, checked, counted and then takes no part.
LEFT_OUT = -1
MAX_CLASSES = 1000

DEFAULT_NAMES = (
    "vehicle", "pedestrian", "bicycle", "rider", "roadblock", "head", "tsr",
    "guideboard", "plate", "wheel", "tl_border", "tl_wick", "tl_num", "tricycle",
)  # fmt: skip
_DEFAULT_3D_IDS = range(4)
DEFAULT_2D_NAMES = DEFAULT_NAMES[len(_DEFAULT_3D_IDS) :]


class ClassProblem(ValueError):
    """Arguments: the key under `classes`, and what is wrong with it."""


@dataclass(frozen=True)
class Classes:
    """The evaluated classes in id order. Arrays refer to a class or a type by its index here."""

    names: tuple[str, ...]
    is_3d: tuple[bool, ...]
    #: Every known type: the class names, then those that are left out or only mapped.
    types: tuple[str, ...]
    #: For each type, the name that `classes.map` gives it, or else its own.
    mapped: tuple[str, ...]
    #: For each type, its class index or LEFT_OUT.
    class_of_type: tuple[int, ...]
    #: Every known id and lower-case name, to a type's index.
    spellings: dict[str, int]
    #: The types whose labels are ignore regions.
    regions: tuple[int, ...]
    #: Pairs of a class and a type of label on which that class's detections are not counted.
    lookalikes: tuple[tuple[int, int], ...]

    @property
    def names_3d(self) -> tuple[str, ...]:
        return tuple(name for name, solid in zip(self.names, self.is_3d, strict=True) if solid)

    def type_of(self, spelling: object) -> int | None:
        """The type that an id or a name in a file stands for; None if it is unknown."""
        return self.spellings.get(_normal(spelling))

    def unknown(self, spelling: object) -> str:
        if _normal(spelling).lstrip("-").replace(".", "").isdigit():
            hint = "name it in classes.class_names"
        else:
            hint = suggestion(spelling, self.names)
        mend = "classes.class_names lists the classes, and classes.map renames or leaves out one"
        return f"unknown class {spelling!r:.60}; {hint} ({mend})"

    def thresholds(
        self, stated: float | Mapping[str, float] | str | None, settings: Settings
    ) -> list[float]:
        """A score threshold for each class, and last (so at LEFT_OUT) one for all other boxes."""
        if stated == AS_IN_2D:
            return self.thresholds(settings.metrics_2d.conf_threshold, settings)
        if not isinstance(stated, Mapping):
            return [float("-inf" if stated is None else stated)] * (len(self.names) + 1)
        scores = {_normal(name): score for name, score in stated.items()}
        choices = [*self.names, "default"]
        for name in stated:
            if _normal(name) not in map(_normal, choices):
                raise ClassProblem("", f"{name!r} is not a class; {suggestion(name, choices)}")
        default = scores.get("default", Metrics2DSettings().conf_threshold)
        assert not isinstance(default, dict)
        return [*(scores.get(_normal(name), default) for name in self.names), default]


def classes_of(settings: Settings) -> Classes:
    stated = settings.classes
    names = names_by_id(stated)
    ids_3d, ids_2d = _evaluated_ids(stated, names)
    evaluated = sorted(ids_3d | ids_2d)
    class_index = {_normal(names[class_id]): index for index, class_id in enumerate(evaluated)}

    types = list(names.values())
    spellings = {_normal(name): index for index, name in enumerate(types)}
    if len(spellings) < len(types):
        raise ClassProblem("class_names", "two classes have the same name; use classes.map")
    spellings |= {str(class_id): index for index, class_id in enumerate(names)}

    def add_types(*more: str) -> None:
        for name in more:
            if spellings.setdefault(_normal(name), len(types)) == len(types):
                types.append(name)

    alike = stated.lookalikes or {}
    add_types(*stated.left_out or (), *stated.ignore_regions or ())
    add_types(*(name for listed in alike.values() for name in listed))
    targets = {_normal(name): name for name in types}
    add_types(*stated.map)
    mapped = list(types)
    class_of_type = [class_index.get(_normal(name), LEFT_OUT) for name in types]
    for spelling, target in stated.map.items():
        index = spellings[_normal(spelling)]
        if target is not None and _normal(target) not in targets:
            problem = f"{target!r} is not a class; {suggestion(target, targets.values())}"
            raise ClassProblem("map", problem)
        mapped[index] = types[index] if target is None else targets[_normal(target)]
        class_of_type[index] = class_index.get(_normal(target), LEFT_OUT) if target else LEFT_OUT

    def types_called(listed: tuple[str, ...]) -> list[int]:
        wanted = {_normal(types[spellings[_normal(name)]]) for name in listed}
        return [i for i, name in enumerate(types) if wanted & {_normal(name), _normal(mapped[i])}]

    lookalikes = []
    for name, listed in alike.items():
        if _normal(name) not in spellings:
            raise ClassProblem("lookalikes", f"{name!r} is not a class; {suggestion(name, types)}")
        own = class_of_type[spellings[_normal(name)]]
        # A type that is mapped into the class is a label of it, and excuses no duplicate.
        lookalikes += [
            (own, i) for i in types_called(listed) if own not in (LEFT_OUT, class_of_type[i])
        ]
    return Classes(
        names=tuple(names[i] for i in evaluated),
        is_3d=tuple(i in ids_3d for i in evaluated),
        types=tuple(types),
        mapped=tuple(mapped),
        class_of_type=tuple(class_of_type),
        spellings=spellings,
        regions=tuple(types_called(stated.ignore_regions or ())),
        lookalikes=tuple(lookalikes),
    )


def names_by_id(stated: ClassSettings) -> dict[int, str]:
    names = stated.class_names or DEFAULT_NAMES
    assert not isinstance(names, str), "a file of names is read when the config is loaded"
    if len(names) > MAX_CLASSES:
        raise ClassProblem("class_names", f"the limit is {MAX_CLASSES:,} classes")
    return dict(names) if isinstance(names, dict) else dict(enumerate(names))


def listed_ids(listed: tuple[int | str, ...] | None, names: dict[int, str], key: str) -> set[int]:
    known = {_normal(name): i for i, name in names.items()} | {str(i): i for i in names}
    for entry in listed or ():
        if _normal(entry) not in known:
            hint = "" if isinstance(entry, int) else f"; {suggestion(entry, names.values())}"
            raise ClassProblem(key, f"{entry!r} is not in classes.class_names{hint}")
    return {known[_normal(entry)] for entry in listed or ()}


def _evaluated_ids(stated: ClassSettings, names: dict[int, str]) -> tuple[set[int], set[int]]:
    ids_3d = listed_ids(stated.classes_3d, names, "3d_classes")
    ids_2d = listed_ids(stated.classes_2d, names, "2d_classes")
    if both := ids_3d & ids_2d:
        raise ClassProblem("2d_classes", f"class {min(both)} is in 3d_classes too")
    if stated.classes_3d is None:
        ids_3d = {i for i in names if i in _DEFAULT_3D_IDS} - ids_2d
    if stated.classes_2d is None:
        ids_2d = set(names) - set(_DEFAULT_3D_IDS) - ids_3d
    if not ids_3d | ids_2d:
        raise ClassProblem("3d_classes", "no class is left to evaluate")
    return ids_3d, ids_2d


@lru_cache(maxsize=4096, typed=True)
def _normal(spelling: object) -> str:
    """One form for "Car" and "car", and for 0, 0.0 and "0.0"."""
    text = str(spelling).strip().lower()
    try:
        number = float(text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() and "_" not in text else text
