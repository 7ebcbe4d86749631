"""Whatever goes into a part, and into its bytes, comes out the same."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pytest_mono3d.data.part import CaseInfo, Part
from pytest_mono3d.store.packing import Damaged, packed, unpacked

shapes = st.tuples(st.integers(0, 40)) | st.tuples(st.integers(0, 20), st.integers(1, 4))
decimal_numbers = st.builds(
    lambda digits, places: digits / 10**places, st.integers(-(2**32), 2**32), st.integers(0, 10)
)
edges = st.sampled_from([-(2**31), 2**31 - 1, 0, 2**30, -(2**30)])
columns = st.one_of(
    *(arrays(kind, shapes) for kind in ("f8", "f4", "i1", "i2", "i4", "i8", "u8", "?")),
    arrays("f8", shapes, elements=decimal_numbers),
    arrays("f8", shapes, elements=st.floats(width=32)),
    arrays("f8", shapes, elements=edges),
    arrays("i4", shapes, elements=edges),
    arrays("i4", shapes, elements=edges).map(lambda array: np.sort(array, axis=0)),
    arrays("i4", shapes).map(np.asfortranarray),
)
CASES = [CaseInfo('é "a"', "d", "0/1", (0, 0.5, 9, 9), {"labels": 2}, {"frames": 2}, ("night",))]


def as_bytes(part, squeeze):
    return np.frombuffer(b"".join(map(bytes, packed(part, squeeze))), np.uint8)


def read(data):
    return unpacked(lambda at, size: data[at : at + size])


@settings(max_examples=600)
@given(columns, st.booleans())
def test_a_column_comes_back_exactly(column, squeeze):
    part = Part.compacted(CASES, {"labels.value": column}, ["rain"])
    back = read(as_bytes(part, squeeze))
    assert (back.cases, back.words) == (CASES, ("rain",))
    for own in (part, back):
        assert own.column("labels.value").shape == column.shape
        assert np.array_equal(own.column("labels.value"), column, equal_nan=True)


@pytest.mark.parametrize("last", [0.001, 1 / 3, np.nan, np.inf, 3e9, 1e-300])
def test_a_late_value_that_breaks_the_pattern_of_the_first(last):
    column = np.append(np.arange(3000) * 0.5, last)
    back = read(as_bytes(Part.compacted(CASES, {"labels.value": column}), squeeze=True))
    assert np.array_equal(back.column("labels.value"), column, equal_nan=True)


def test_numbers_from_text_take_half_the_bytes():
    column = np.random.default_rng(0).uniform(-2000, 2000, 100).round(3)
    assert Part.compacted(CASES, {"labels.x": column}).arrays["labels.x"].nbytes == 400


@pytest.mark.parametrize("squeeze", [False, True])
def test_any_changed_byte_is_noticed(squeeze):
    whole = as_bytes(Part.compacted(CASES, {"labels.x": np.arange(9) / 4}), squeeze)
    for index in range(len(whole)):
        data = whole.copy()
        data[index] ^= 1
        with pytest.raises(Damaged):
            read(data).loaded()
