import pytest

from ..handmade import detection, label, slot, write_frame
from .test_eval import read

#: Case, class, x, z, and the depth and heading errors of the old and of the new model.
OBJECTS = [
    ("a", "vehicle", 0, 10, (5, 0), (5, 3.0)),
    ("a", "vehicle", 9, 50, (1, 0), (4, 2.0)),
    ("a", "pedestrian", 0, 20, (1, 0), (0.5, 1.0)),
    ("b", "vehicle", 0, 30, (1, 0), (2, 0.2)),
    ("b", "vehicle", 0, 40, (1, 0), None),
]


@pytest.fixture
def worst(tmp_path, mono3d):
    for case in "ab":
        own = [(slot(i), *rest) for i, (name, *rest) in enumerate(OBJECTS) if name == case]
        labels = [label(box, kind, (x, 1, z)) for box, kind, x, z, _, _ in own]
        for side, model in enumerate(("old", "new")):
            found = [
                detection(box, kind, at=(x, 1, z + errors[side][0]), yaw=errors[side][1])
                for box, kind, x, z, *errors in own
                if errors[side]
            ]
            write_frame(tmp_path, labels, found, case, model=model)
    for model in ("old", "new"):
        mono3d("eval", "--gt-path", "gt", "--det-path", model, "--output-dir", f"out/{model}")

    def run(flags):
        mono3d("worst", "--input", "out/new", "--output", "w.json", *flags.split())
        return read("w.json")

    return run


@pytest.mark.parametrize(
    ("flags", "depths"),
    [
        ("", [10, 50, 20, 30]),
        ("--threshold 1.5", [10, 50]),
        ("--top-k 1", [10]),
        ("--per-case 1", [10, 30]),
        ("--per-case 2", [10, 50, 30]),
        ("--error longitudinal", [10, 50, 30, 20]),
        ("--class pedestrian", [20]),
        ("--distance 20 50", [20, 30]),
        ("--lateral 5 10", [50]),
        ("--case b", [30]),
        ("--error missed", [40]),
        ("--error longitudinal --baseline out/old", [50, 30]),
        ("--error longitudinal --baseline out/old --threshold 2", [50]),
        ("--error missed --baseline out/old", [40]),
        ("--threshold 9", []),
    ],
)
def test_the_list(worst, flags, depths):
    assert [item["distance"]["longitudinal"] for item in worst(flags)["objects"]] == depths


def test_statistics_cover_more_than_the_list(worst):
    kinds = worst("--threshold 0.5 --top-k 1 --stats")["statistics"]["by_kind"]
    assert kinds["heading flips"] == {"count": 2, "mean": 2.5, "max": 3}
    assert kinds["other errors"]["count"] == 1
