"""The COCO evaluators, as their users would run them on the 2D part of our job.

python peers.py NAME FOLDER [ROOT MODEL] prints mAP for FOLDER's labels.json and results.json.
With ROOT and MODEL, it first makes those two files from the native layout.
"""

import contextlib
import io
import json
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

PEERS = ("hotcoco", "ultrafast_pycocotools")

_NAMES = "vehicle pedestrian bicycle rider roadblock head tsr guideboard plate wheel tl_border tl_wick tl_num tricycle"  # noqa: E501
_IDS = {name: index for index, name in enumerate(_NAMES.split())}
_IMAGE, _ROI, _SMALLEST = (1920, 1080), (1920, 960), 8 * 1920 / 704


def convert(root, model, folder):
    """Crop and filter the labels in plain Python, and write both sides as COCO files."""
    cases = sorted(path.name for path in (root / "gt").iterdir())
    labels, results, image = [], [], 0
    with ProcessPoolExecutor() as pool:
        for frames in pool.map(partial(_read_case, root, model), cases):
            for own_labels, own_results in frames:
                image += 1
                for kind, box in own_labels:
                    named = {"id": len(labels) + 1, "image_id": image, "category_id": kind + 1}
                    labels.append(named | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0})
                for kind, score, box in own_results:
                    results.append(
                        {"image_id": image, "category_id": kind + 1, "bbox": box, "score": score}
                    )
    images = [{"id": i + 1, "width": _ROI[0], "height": _ROI[1]} for i in range(image)]
    categories = [{"id": index + 1, "name": name} for name, index in _IDS.items()]
    import msgspec

    folder.mkdir(parents=True, exist_ok=True)
    truth = {"images": images, "categories": categories, "annotations": labels}
    (folder / "labels.json").write_bytes(msgspec.json.encode(truth))
    (folder / "results.json").write_bytes(msgspec.json.encode(results))


def _read_case(root, model, case):
    camera = json.loads((root / "gt" / case / "camera4.json").read_text())
    top = camera["cv"] - camera["focal_v"] * math.tan(math.radians(camera["pitch"])) - _ROI[1] / 2
    frames = []
    for path in sorted((root / "gt" / case / "labels").iterdir()):
        labels, results = [], []
        for line in path.read_text().splitlines():
            kind, x, y, w, h = map(float, line.split(maxsplit=5)[:5])
            x1, x2 = (min(max((x + d) * _IMAGE[0], 0), _ROI[0] - 1) for d in (-w / 2, w / 2))
            y1, y2 = (min(max((y + d) * _IMAGE[1] - top, 0), _ROI[1] - 1) for d in (-h / 2, h / 2))
            if min(x2 - x1, y2 - y1) >= _SMALLEST:
                labels.append((int(kind), [round(v, 6) for v in (x1, y1, x2 - x1, y2 - y1)]))
        for line in (root / model / case / "txt_results" / path.name).read_text().splitlines():
            name, *fields = line.split(maxsplit=6)[:6]
            score, x1, y1, x2, y2 = map(float, fields)
            results.append((_IDS[name], score, [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)]))
        frames.append((labels, results))
    return frames


def mean_ap(peer, folder):
    """At one IoU threshold and one area range, with no limit on boxes."""
    import numpy as np

    library = __import__(peer)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = library.COCO(str(folder / "labels.json"))
        run = library.COCOeval(truth, truth.loadRes(str(folder / "results.json")), "bbox")
        params = run.params
        params.iouThrs = np.array([0.5]) if peer != "hotcoco" else [0.5]
        params.areaRng, params.areaRngLbl, params.maxDets = [[0, 1e10]], ["all"], [10_000]
        run.params = params
        run.evaluate()
        run.accumulate()
    precision = np.asarray(run.eval["precision"])
    return float(precision[precision > -1].mean())


if __name__ == "__main__":
    name, coco_folder, *native = sys.argv[1:]
    if native:
        convert(Path(native[0]), native[1], Path(coco_folder))
    print(mean_ap(name, Path(coco_folder)))
