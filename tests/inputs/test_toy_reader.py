"""A new format is one module with one registration."""

READER = '''
import csv

import numpy as np

from pytest_mono3d.readers import register_reader
from pytest_mono3d.readers.arrays import FrameSide, detections_of, labels_of
from pytest_mono3d.readers.reader import Reader


@register_reader
class CsvReader(Reader):
    """One file whose rows are case, frame, class, x1, y1, x2, y2 and score."""

    name = "csv"

    def cases(self):
        return sorted({row[0] for row in self._rows()})

    def frames(self, case):
        return sorted({row[1] for row in self._rows() if row[0] == case})

    def labels(self, request):
        return labels_of(*self._frames(request), self.classes)

    def detections(self, request):
        return detections_of(*self._frames(request), self.classes)

    def _rows(self):
        with open(self.path, newline="") as file:
            return list(csv.reader(file))

    def _frames(self, request):
        asked = [[case, frame] for case, frames in request for frame in frames]
        sides = []
        for key in asked:
            rows = [row for row in self._rows() if row[:2] == key]
            values = np.array([row[3:] for row in rows], float).reshape(-1, 5)
            sides.append(
                FrameSide([row[2] for row in rows], values[:, :4], None, None, values[:, 4])
            )
        return sides, self.path, ["/".join(key) for key in asked]
'''
SUITE = """
dataset: {gt_path: labels.csv, gt_format: csv, det_path: results.csv, det_format: csv}
metrics_3d: {enabled: false}
gates:
  - {metric: precision, min: 1}
  - {metric: recall, min: 0.6}
"""


def test_a_toy_reader_is_gated_on(pytester, monkeypatch):
    monkeypatch.setattr("pytest_mono3d.readers._registered", {})
    pytester.makeconftest(READER)
    rows = ["a,0,vehicle,10,10,90,90,1", "b,0,vehicle,10,10,90,90,1", "b,1,rider,10,10,90,90,1"]
    rows.append("b,2,rider,10,10,90,90,1")
    pytester.makefile(".csv", labels="\n".join(rows), results="\n".join(rows[:2]))
    pytester.makefile(".eval.yaml", toy=SUITE)
    result = pytester.runpytest("toy.eval.yaml")
    assert (result.ret, result.parseoutcomes()["failed"]) == (1, 1)
    result.stdout.fnmatch_lines(["*recall*0.5*0.6*"])
