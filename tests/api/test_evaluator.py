import numpy as np
import pytest

from pytest_mono3d import Evaluator, InputError, evaluate

from ..handmade import assert_holds, figures
from ..synthetic.detector import Detector, detect
from ..synthetic.files import add_clip, config_of, draws, write_dataset
from ..synthetic.road import make_clip

FRAME = {
    "label_classes": [0], "label_boxes": [[0, 0, 50, 50]], "label_boxes_3d": [[0, 1, 20, 4, 2, 2, 0]],
    "det_classes": ["vehicle"], "det_boxes": [[0, 0, 50, 50]], "det_scores": [0.9],
    "det_boxes_3d": [[0, 1, 22, 4, 2, 2, 0]],
}  # fmt: skip


def test_arrays_give_what_files_give(tmp_path):
    write_dataset(tmp_path, 3, 4, form="json")
    evaluator = Evaluator(config=config_of("base", Detector()) | {"dataset": {}})
    for index in (2, 0, 1):
        clip = make_clip(draws(0, index), 4, 19)
        found = detect(draws(0, index, "base"), clip, Detector())
        found.box3d = found.box3d.round(3)
        add_clip(evaluator, f"clip_{index:05d}", clip, found)
    assert_holds(figures(evaluator.result()), figures(evaluate("base.yaml")), 1e-5)


def test_buffers_may_be_reused_and_an_epoch_reset():
    evaluator, box3d = Evaluator(), np.array(FRAME["det_boxes_3d"], float)
    for frame in range(2):
        evaluator.add_frame("clip", frame, **FRAME | {"det_boxes_3d": box3d})
        box3d[0, 2] += 2
    assert evaluator.result().metric("longitudinal_mean") == 3
    evaluator.reset()
    with pytest.raises(InputError, match="no frame"):
        evaluator.result()


def test_frames_with_nothing_in_them():
    evaluator = Evaluator()
    evaluator.add_frame("clip", 0, **FRAME)
    evaluator.add_frame("clip", 1, **FRAME | {key: [] for key in FRAME if key.startswith("det")})
    evaluator.add_frame("empty", 0, **{key: [] for key in FRAME})
    assert evaluator.result().metric("recall") == 0.5


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"det_boxes": [[0, 0, 50]]}, r"det_boxes: expected the shape \(1, 4\)"),
        ({"det_scores": [np.nan]}, "box 1: score: expected finite"),
        ({"det_boxes_3d": [[0, 1, np.nan, 4, 2, 2, 0]]}, "3D box: expected finite"),
        ({"det_classes": ["car"]}, "unknown class 'car'"),
        ({"det_faces": ["top"]}, "unknown face 'top'"),
    ],
)
def test_arrays_are_checked_as_files_are(wrong, message):
    evaluator = Evaluator()
    with pytest.raises(InputError, match=f"000007.*{message}"):
        evaluator.add_frame("clip", 7, **FRAME | wrong)
        evaluator.result()


def test_a_frame_cannot_be_added_twice():
    evaluator = Evaluator()
    evaluator.add_frame("clip", 0, **FRAME)
    with pytest.raises(InputError, match="must be new"):
        evaluator.add_frame("clip", 0, **FRAME)
