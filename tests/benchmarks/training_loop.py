"""Given CASES FRAMES OBJECTS FALSE, prints the seconds spent in `Evaluator` on such a workload."""

import sys
import time

import numpy as np

from pytest_mono3d import Evaluator

from ..synthetic.detector import Detector, detect
from ..synthetic.files import add_clip, config_of
from ..synthetic.road import make_clip

if __name__ == "__main__":
    cases, frames, objects = map(int, sys.argv[1:4])
    detector, rng = Detector(false_per_frame=float(sys.argv[4])), np.random.default_rng(0)
    evaluator, seconds = Evaluator(config_of("base", detector) | {"dataset": {}}), 0.0
    for case in range(cases):
        clip = make_clip(rng, frames, objects)
        found = detect(rng, clip, detector)
        began = time.perf_counter()
        add_clip(evaluator, f"clip_{case:05d}", clip, found)
        seconds += time.perf_counter() - began
    began = time.perf_counter()
    evaluator.result().report  # noqa: B018
    print(seconds + time.perf_counter() - began)
