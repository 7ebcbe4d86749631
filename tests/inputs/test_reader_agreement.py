"""The vectorised text reader against a plain one, on lines with and without faults."""

import math
import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mono3d import InputError
from pytest_mono3d.config.classes import classes_of
from pytest_mono3d.config.settings import Config
from pytest_mono3d.readers.faults import Faults
from pytest_mono3d.readers.parsing import Block
from pytest_mono3d.readers.txt import parse_detections

CONFIG = Config()
CLASSES = {"vehicle": 0, "VEHICLE": 0, "0": 0, "0.0": 0, "pedestrian": 1, "tl_wick": 11, "13": 13}
FACES = {"front": 0, "back": 1, "Rear": 1, "left": 2, "right": 3, "whole": 4}

plain = st.floats(-1e5, 1e5).flatmap(
    lambda n: st.sampled_from([repr(n), f"{n:.2f}", f"{n:e}", f"{n:.0f}"])
)
numbers = (
    plain
    | plain
    | st.sampled_from([".5", "+1", "1.", "007", "-0", "1E2", "0." + "3" * 40, "1e-999"])
)
positive = st.floats(2, 1e5).map(repr)
SOLID = (positive, numbers.filter(lambda n: float(n) != -1000), *[positive] * 4, numbers)
junk = st.sampled_from(
    [
        "nan",
        "-inf",
        "1e999",
        "x",
        "1.2.3",
        "-",
        "--1",
        "1e",
        "[1]",
        "true",
        "null",
        '"1"',
        "é",
        "pedestrians",
    ]
)


@st.composite
def lines(draw):
    fields = [
        draw(st.sampled_from(list(CLASSES))),
        *(draw(numbers) for _ in range(4)),
        draw(positive),
    ]
    if draw(st.booleans()):
        fields += ["cam", *(draw(kind) for kind in SOLID), draw(st.sampled_from(list(FACES)))]
    at = draw(st.integers(0, len(fields) - 1))
    match draw(st.integers(0, 15)):
        case 1:
            fields[at] = draw(junk)
        case 2:
            del fields[at]
        case 3:
            fields = draw(st.sampled_from([[], ["#", *fields]]))
    return draw(st.sampled_from([" ", " ", "\t", "  ", ", "])).join(fields)


def plain_line(line):
    """Class, numbers and face; raises if the line has a fault."""
    fields = line.replace(",", " ").split()
    if len(fields) not in (6, 15) or fields[6:7] not in ([], ["cam"]):
        raise ValueError
    values = [float(field) for field in fields[1:6] + fields[7:14]]
    if not all(map(math.isfinite, values)):
        raise ValueError
    return CLASSES[fields[0]], values, [FACES[word] for word in fields[14:]]


@settings(max_examples=300)
@given(
    st.lists(st.lists(lines(), max_size=3), min_size=1, max_size=3), st.sampled_from(["\n", "\r\n"])
)
def test_both_readers_give_the_same_values_or_blame_the_same_lines(files, newline):
    rows, bad, of_unknown_class = [], set(), set()
    for frame, file in enumerate(files):
        for number, line in enumerate(file, start=1):
            try:
                if line and not line.startswith("#"):
                    rows.append((frame, *plain_line(line)))
            except ValueError, KeyError:
                bad.add((frame, number))
                if re.split(r"[\s,]", line)[0] not in CLASSES:
                    of_unknown_class.add((frame, number))

    faults, blamed = Faults(str), set()
    data = [newline.join(file).encode() for file in files]
    found = parse_detections(Block(data, np.arange(len(files)), CONFIG, classes_of(CONFIG), faults))
    try:
        faults.raise_any()
    except InputError as error:
        blamed = {tuple(map(int, re.match(r"(\d+), line (\d+)", f).groups())) for f in error.faults}
    # An unknown class is named at its first place only.
    assert bad - of_unknown_class <= blamed <= bad
    assert bool(blamed) == bool(bad)
    if not bad:
        assert list(zip(found.frame, found.type, strict=True)) == [row[:2] for row in rows]
        assert np.column_stack([found.score, found.box]).tolist() == [row[2][:5] for row in rows]
        assert found.box3d.tolist() == [row[2][5:] for row in rows if row[3]]
        assert found.face.tolist() == [row[3][0] for row in rows if row[3]]
