"""nuScenes' figures by plain loops over its rules, for the upright boxes of `nuscenes_files`."""

import math

import numpy as np

from ..synthetic.nuscenes_files import KINDS, RACK

RANGES_M = {"pedestrian": 40, "motorcycle": 40, "bicycle": 40, "traffic_cone": 30, "barrier": 30}
GRID = np.linspace(0, 1, 101)


def plain_figures(tables, results, name):
    """One class's four APs and five errors, on the samples of `results`."""
    rows = {row["token"]: row for table in tables.rows.values() for row in table}
    labels = tables.rows["sample_annotation"]

    def category(label):
        return rows[rows[label["instance_token"]]["category_token"]]["name"]

    racks = [label for label in labels if category(label) == RACK]

    def counts(box):
        sample = box["sample_token"]
        parked = any(rack["sample_token"] == sample and _inside(box, rack) for rack in racks)
        near = math.dist(box["translation"][:2], tables.ego_m[sample]) < RANGES_M.get(name, 50)
        return sample in results and near and not (parked and name.endswith("cycle"))

    labels = [
        x for x in labels if KINDS[category(x)][0] == name and x["num_lidar_pts"] and counts(x)
    ]
    boxes = [
        b
        for listed in results.values()
        for b in listed
        if b["detection_name"] == name and counts(b)
    ]
    boxes = sorted(boxes, key=lambda box: box["detection_score"])[::-1]
    aps, errors = [], [1.0] * 5
    for threshold_m in (0.5, 1, 2, 4):
        free, hits, matches = list(labels), [], []
        for box in boxes:
            own = [label for label in free if label["sample_token"] == box["sample_token"]]
            label = min(own, key=lambda label: _apart_m(label, box), default=None)
            if label and _apart_m(label, box) < threshold_m:
                free.remove(label)
                matches.append([box["detection_score"], *_errors(rows, label, box)])
            hits.append(len(matches))
        if not matches:
            aps.append(0.0)
            continue
        recall = np.array(hits) / len(labels)
        precision = np.interp(GRID, recall, hits / np.arange(1, len(hits) + 1), right=0)
        aps.append(np.mean(np.maximum(precision[11:] - 0.1, 0)) / 0.9)
        scores = np.interp(GRID, recall, [box["detection_score"] for box in boxes], right=0)[11:]
        if threshold_m == 2 and scores.any():
            own_scores, *columns = np.array(matches).T
            errors = [
                np.interp(scores[scores > 0], own_scores[::-1], _running_mean(column)[::-1]).mean()
                for column in columns
            ]
    defined = {"traffic_cone": 2, "barrier": 3}.get(name, 5)
    return aps, [error if index < defined else None for index, error in enumerate(errors)]


def _running_mean(values):
    if np.isnan(values).all():
        return np.ones(len(values))
    return np.nancumsum(values) / np.maximum(np.cumsum(~np.isnan(values)), 1)


def _apart_m(a, b):
    return math.dist(a["translation"][:2], b["translation"][:2])


def _yaw(box):
    return 2 * math.atan2(box["rotation"][3], box["rotation"][0])


def _inside(box, rack):
    x, y, z = np.subtract(box["translation"], rack["translation"])
    cos, sin = math.cos(_yaw(rack)), math.sin(_yaw(rack))
    return (2 * np.abs([y * cos - x * sin, x * cos + y * sin, z]) <= rack["size"]).all()


def _errors(rows, label, box):
    shared = math.prod(map(min, label["size"], box["size"], strict=True))
    period = math.pi if box["detection_name"] == "barrier" else math.tau
    before, after = rows.get(label["prev"], label), rows.get(label["next"], label)
    first, last = (1e-6 * rows[row["sample_token"]]["timestamp"] for row in (before, after))
    velocity = np.subtract(after["translation"], before["translation"])[:2] / (
        last - first or math.nan
    )
    stated = [rows[token]["name"] for token in label["attribute_tokens"]]
    return [
        _apart_m(label, box),
        1 - shared / (math.prod(label["size"]) + math.prod(box["size"]) - shared),
        abs(math.remainder(_yaw(label) - _yaw(box), period)),
        math.dist(velocity, box["velocity"]),
        stated != [box["attribute_name"]] if stated else math.nan,
    ]
