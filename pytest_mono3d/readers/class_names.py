"""Files of class names, as labelling and training tools leave them beside the labels."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from ..config.classes import Classes, listed_ids
from ..config.settings import ClassSettings, Text
from ..config.yaml_text import read_document
from ..wording import type_problem
from .files import fault_in, read_text

NAMES_FILE = "classes.txt"
_NAMES_FILES = (NAMES_FILE, "data.yaml", "data.yml", "dataset.yaml", "obj.names")


def read_class_names(path: str) -> dict[int, str]:
    """From `names` in a YAML file, or else from a text file with a name on each line."""
    if not path.lower().endswith((".yaml", ".yml")):
        lines = [line.strip() for line in read_text(path).strip().splitlines()]
        listed: Any = [line for line in lines if line and not line.startswith("#")]
    else:
        document = read_document(path)[0]
        listed = document.get("names") if isinstance(document, dict) else None
    if not listed or not isinstance(listed, list | dict):
        raise fault_in(path, 0, "expected class names: one on each line, or in YAML under 'names'")
    pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
    names = {str(i): "" if name is None else " ".join(str(name).split()) for i, name in pairs}
    try:
        return msgspec.convert(names, dict[int, Text], str_keys=True)
    except msgspec.ValidationError as error:
        raise fault_in(path, 0, f"names: {type_problem(error)[0]}") from error


def class_names_in(
    folders: Iterable[str], files: Iterable[str] = _NAMES_FILES
) -> dict[int, str] | None:
    """The names in the first such file that is there and is not empty."""
    paths = (os.path.join(folder, name) for folder in folders for name in files)
    path = next((p for p in paths if os.path.isfile(p) and os.path.getsize(p)), None)
    return read_class_names(path) if path else None


def with_ids(classes: Classes, names: Mapping[int, str]) -> Classes:
    """`classes` for a folder that numbers its classes in its own way."""
    spellings = dict(classes.spellings)
    for class_id, name in names.items():
        spellings.pop(str(class_id), None)
        if (known := classes.type_of(name)) is not None:
            spellings[str(class_id)] = known
    return replace(classes, spellings=spellings)


def all_classes_in(key: str, stated: ClassSettings, names: dict[int, str]) -> dict[str, Any]:
    """Defaults that put every class under `key`, 3d_classes or 2d_classes, unless the other lists it."""
    other, listed = (
        ("2d_classes", stated.classes_2d)
        if key == "3d_classes"
        else ("3d_classes", stated.classes_3d)
    )
    taken = listed_ids(listed, names, other)
    return {f"classes.{key}": tuple(i for i in names if i not in taken), f"classes.{other}": ()}
