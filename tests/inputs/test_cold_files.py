"""Files that are not in memory are asked of the disk side by side."""

import os
import sys
from itertools import count
from pathlib import Path

import pytest

from pytest_mono3d.readers import files


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is told of reads to come")
@pytest.mark.parametrize(("seconds_a_read", "announced"), [(2e-6, 0), (1e-4, 31 + 7)])
def test_files_are_announced_only_after_a_slow_read(monkeypatch, seconds_a_read, announced):
    names, told = [str(number) for number in range(40)], []
    for name in names:
        Path(name).write_text(name)
    monkeypatch.setattr(files, "perf_counter", count(0, seconds_a_read).__next__)
    monkeypatch.setattr(os, "posix_fadvise", lambda *arguments: told.append(arguments))
    assert files.read_many(names, None) == ([name.encode() for name in names], {})
    assert len(told) == announced
