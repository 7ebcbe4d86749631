"""The old scripts' configs and flags, in the order in which their users run them."""

from pathlib import Path

import yaml

from ..synthetic.road import NAMES
from .test_eval import read

STEPS = """
eval --config one.yaml --output-dir r/one --heading-tolerance both --save-detailed-matches
eval --config one.yaml --det-path twin --gt-path gt --output-dir r/two --save-detailed-matches
eval --config one.yaml --num-workers 64
eval --config one.yaml --eval-2d-only --output-dir r/2d
eval --config one.yaml --eval-3d-only --output-dir r/3d
common-matches --model1-matches r/one/detailed_3d_matches.json --model2-matches r/two/detailed_3d_matches.json
    --output r/common.json --model1-name one --model2-name two
compare --model1 r/one/evaluation_report.json --model2 r/two/evaluation_report.json
    --common-matches r/common.json --output-dir r/a --model1-name one --model2-name two
compare --model1-report r/one/evaluation_report.json --model1-matches r/one/detailed_3d_matches.json
    --model2-report r/two/evaluation_report.json --model2-matches r/two/detailed_3d_matches.json
    --output-dir r/b --use-common-matches
report r/one/evaluation_report.json --model one --date 2026-03-03
worst --input r/one/detailed_3d_matches.json --threshold 0.1 --top-k 2 --output bad.json --stats
plot --input bad.json --image-root gt --output r/pictures --viz-types bev image angle combined
"""
CONFIG = {
    "dataset": {
        "det_path": "base",
        "gt_path": "gt",
        "path_depth": 1,
        "det_format": "auto",
        "gt_format": "txt",
    },
    "image": {"width": 1920, "height": 1080},
    "model": {"input_size": 704, "min_box_size_at_input_scale": 8},
    "performance": {"num_workers": None},
    "roi_gt": {"enabled": True, "calib_root": "gt", "roi_config": [1920, 960]},
    "classes": {
        "3d_classes": [0, 1, 2, 3],
        "2d_classes": [*range(4, 14)],
        "class_names": dict(enumerate(NAMES)),
    },
    "matching": {"iou_threshold": 0.5},
    "metrics_2d": {"enabled": True, "conf_threshold": 0.4, "ap_method": "voc2010"},
    "metrics_3d": {
        "enabled": True,
        "heading_tolerance": "both",
        "distance_ranges": [[0, 10], [10, 999]],
        "lateral_distance_ranges": [[-50, 0], [0, 50]],
    },
    "output": {
        "save_path": "r/dated/{timestamp}",
        "formats": ["json", "txt"],
        "print_details": True,
        "per_case_reports": True,
    },
}


def test_from_evaluation_to_pictures(own_clips, mono3d):
    Path("one.yaml").write_text(yaml.safe_dump(CONFIG))
    for step in STEPS.replace("\n    ", " ").strip().splitlines():
        mono3d(*step.split())
    first, second = (read(f"r/{name}/comparison_report.json") for name in "ab")
    assert first["3d_comparison"] == second["3d_comparison"]
    assert first["statistics"] == read("r/common.json")["statistics"]
    assert [item["errors"]["heading"] > 0.1 for item in read("bad.json")["objects"]] == [True] * 2
    assert len(list(Path("r/pictures").iterdir())) == 2 * 3
