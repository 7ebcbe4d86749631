"""The data of `evalsuites/`. To write it again: python -m tests.synthetic.examples"""

from pathlib import Path

from .detector import ROI1, Detector
from .files import write_dataset

CASES = [
    f"{road}_{light}"
    for road in ("city", "highway", "rural", "tunnel")
    for light in ("day", "night")
]
MODELS = {
    "roi0_release": Detector(false_per_frame=3),
    # The same image boxes, so the same mAP, but far objects are put too far away.
    "roi0_candidate": Detector(false_per_frame=3, luck="roi0_release", far=40, far_stretch=1.09),
    "roi0_retrained": Detector(false_per_frame=3, luck="roi0_release", depth_spread=0.022),
    "roi1_release": Detector(false_per_frame=3, roi=ROI1, depth_spread=0.02),
}


def write_examples(root):
    write_dataset(root, CASES, frames=4, objects=44, models=MODELS, seed=3, decimals=3)
    for model in MODELS:
        (root / f"{model}.yaml").unlink()


if __name__ == "__main__":
    write_examples(Path(__file__).parents[2] / "evalsuites" / "data" / "synthetic")
