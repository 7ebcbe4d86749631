"""A deployed twin of a model's text results, with faults planted in it."""

import re
from pathlib import Path

import numpy as np

_MANUAL = (Path(__file__).parents[2] / "docs/parity.md").read_text(encoding="utf-8")
SUGGESTED_GATES = tuple(re.findall(r"(?m)^  - \{(metric: .*)\}$", _MANUAL))
CLASS, SCORE, X, Z, LENGTH, WIDTH = 0, 1, 7, 9, 10, 12


def write_twin(source, target, edit=lambda fields, random: fields, shuffle=False):
    """`edit` gives a line's new fields, or None to drop it."""
    random = np.random.default_rng(0)
    for path in sorted(source.rglob("*.txt")):
        edited = (edit(line.split(), random) for line in path.read_text().splitlines())
        lines = [" ".join(map(str, fields)) + "\n" for fields in edited if fields]
        if shuffle:
            np.random.default_rng(1).shuffle(lines)
        written = target / path.relative_to(source)
        written.parent.mkdir(parents=True, exist_ok=True)
        written.write_text("".join(lines))
    return target


def in_half_precision(fields, random):
    return [f if f[-1].isalpha() else float(np.float16(f)) for f in fields]


def shifted(class_name, field, amount):
    def edit(fields, random):
        if fields[CLASS] == class_name:
            fields[field] = float(fields[field]) + amount
        return fields

    return edit


def with_swapped_sizes(fields, random):
    if len(fields) > WIDTH:
        fields[LENGTH], fields[WIDTH] = fields[WIDTH], fields[LENGTH]
    return fields


def dropping(share):
    return lambda fields, random: None if random.random() < share else fields
