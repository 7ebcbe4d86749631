"""Datasets small enough to work out on paper."""

import json

import pytest

from pytest_mono3d import evaluate

BOX = (100, 100, 200, 200)
SIZE = (4.0, 1.5, 1.8)
HIDDEN_FACE = (-1, -1, -1, -1, -1, -1, 0, 0)
#: What release 0.1 and the old scripts did, where today's defaults differ.
OLD_RULES = {
    "metrics_3d": {"face_fallback": "center"},
    "model": {"small_labels": "drop"},
    "classes": {"ignore_regions": [], "lookalikes": {}},
}


def slot(index):
    """A box that overlaps no other index's."""
    x, y = 110 * (index % 17), 110 * (index // 17)
    return x, y, x + 100, y + 100


def label(box=BOX, kind=0, at=None, size=SIZE, yaw=0.0, faces=None):
    """A label line for a 1920 x 1080 image. `faces` maps names to x y z, or to all eight values."""
    x1, y1, x2, y2 = box
    values = [kind, (x1 + x2) / 3840, (y1 + y2) / 2160, (x2 - x1) / 1920, (y2 - y1) / 1080]
    values += [*at, *size, yaw, 0, 0, 0, 0, 0, 0] if at else [-1]
    for name in ("front", "back", "left", "right") if faces else ():
        face = faces.get(name, HIDDEN_FACE)
        values += face if len(face) == 8 else [*face, 0, 0, 0, 1, 1]
    return " ".join(map(str, values))


def detection(box=BOX, kind="vehicle", score=0.9, at=None, size=SIZE, yaw=0.0, face="whole"):
    solid = ["cam", *at, *size, yaw, face] if at else []
    return " ".join(map(str, [kind, score, *box, *solid]))


def write_frame(root, labels, detections, case="clip", frame="000000", model="det"):
    """Each side is a list of lines, a list of JSON objects or bytes; None writes no file."""
    sides = (
        (root / "gt" / case, "labels", "labels_json", labels),
        (root / model / case, "txt_results", "json_results", detections),
    )
    for folder, txt, in_json, content in sides:
        if content is None:
            continue
        if isinstance(content, list) and content and isinstance(content[0], dict):
            content = json.dumps(content, indent=1).encode()
        elif isinstance(content, list):
            content = "".join(f"{line}\n" for line in content).encode()
        is_json = content.lstrip(b"\xef\xbb\xbf \r\n")[:1] in (b"[", b"{")
        path = folder / (f"{in_json}/{frame}.json" if is_json else f"{txt}/{frame}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def config(root, results="det", **sections):
    paths = {"gt_path": root / "gt", "det_path": root / results}
    return sections | {"dataset": paths | sections.get("dataset", {})}


def evaluated(root, **sections):
    return evaluate(config(root, **sections), cache_dir=None)


def one_frame(root, labels, detections, **sections):
    write_frame(root, labels, detections)
    return evaluated(root, **sections)


def figures(result):
    """A result's report without its paths."""
    return {key: value for key, value in result.report.items() if key != "evaluation_config"}


def leaves(value, prefix=""):
    if not isinstance(value, dict):
        return {prefix: value}
    return {k: v for key, item in value.items() for k, v in leaves(item, f"{prefix}/{key}").items()}


def assert_holds(actual, expected, tolerance):
    """`actual` has every leaf of `expected`, within `tolerance`."""
    actual, expected = leaves(actual), leaves(expected)
    assert expected
    assert {key: actual[key] for key in expected} == pytest.approx(expected, abs=tolerance)
