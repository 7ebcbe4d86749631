"""A synthetic data root in nuScenes' schema, with results. The official devkit can load it too.

python -m tests.synthetic.nuscenes_files FOLDER [SCENES SAMPLES OBJECTS BOXES]
"""

import json
import math
import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random

VEHICLE = ("vehicle.moving", "vehicle.parked", "vehicle.stopped")
CYCLE = ("cycle.with_rider", "cycle.without_rider")
PERSON = ("pedestrian.moving", "pedestrian.standing", "pedestrian.sitting_lying_down")
RACK = "static_object.bicycle_rack"
#: By category: its class, its width, length and height, its attributes and how common it is.
KINDS = {
    "vehicle.car": ("car", (1.9, 4.5, 1.6), VEHICLE, 6),
    "vehicle.truck": ("truck", (2.4, 7.0, 3.0), VEHICLE, 2),
    "vehicle.bus.rigid": ("bus", (2.8, 12.0, 3.3), VEHICLE, 1),
    "vehicle.trailer": ("trailer", (2.6, 10.0, 3.6), VEHICLE, 1),
    "vehicle.construction": ("construction_vehicle", (2.7, 6.0, 3.1), VEHICLE, 1),
    "human.pedestrian.adult": ("pedestrian", (0.6, 0.7, 1.75), PERSON, 3),
    "human.pedestrian.child": ("pedestrian", (0.5, 0.5, 1.3), PERSON, 1),
    "vehicle.motorcycle": ("motorcycle", (0.8, 2.0, 1.4), CYCLE, 1),
    "vehicle.bicycle": ("bicycle", (0.6, 1.8, 1.2), CYCLE, 1),
    "movable_object.trafficcone": ("traffic_cone", (0.4, 0.4, 0.9), (), 2),
    "movable_object.barrier": ("barrier", (2.2, 0.6, 1.0), (), 2),
    "animal": (None, (0.3, 0.8, 0.6), (), 1),
    RACK: (None, (2.0, 6.0, 1.5), (), 0),
}
SCORED = [category for category, kind in KINDS.items() if kind[0]]
#: By channel: the quaternion from the sensor's frame to the car's.
MOUNTS = {
    "CAM_FRONT": [0.5, -0.5, 0.5, -0.5],
    "CAM_BACK": [0.5, -0.5, -0.5, 0.5],
    "LIDAR_TOP": [1, 0, 0, 0],
}
MOUNT_M = [1.5, 0.0, 1.5]
INTRINSIC = [[1250.0, 0.0, 800.0], [0.0, 1250.0, 450.0], [0.0, 0.0, 1.0]]
DESCRIPTIONS = (
    "Rough terrain, a train passes",
    "Night, parked cars",
    "Rain, a junction",
    "Busy street",
)
#: The scenes of the official splits mini_val and mini_train.
MINI_SCENES = (103, 916, 61, 553, 655, 757, 796, 1077, 1094, 1100)


@dataclass(frozen=True)
class Model:
    #: Models with the same luck make the same mistakes, apart from the settings below.
    luck: int = 0
    spread_m: float = 0.3
    speed_spread_m_s: float = 0.3
    miss_rate: float = 0.15
    blind_to: tuple[str, ...] = ()
    score_digits: int = 2
    #: False positives fill each sample up to this many boxes.
    boxes: int = 30


MODELS = {
    "release": Model(),
    "twin": Model(luck=1),
    "candidate": Model(luck=2, blind_to=("pedestrian", "truck")),
}


def turned(yaw):
    return [math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)]


class Tables:
    """Rows by table. Build scenes, samples and tracks, then `write`."""

    def __init__(self):
        self.rows, self.ego_m, self.truth = defaultdict(list), {}, defaultdict(list)
        names = [("category", KINDS), ("attribute", VEHICLE + CYCLE + PERSON)]
        self.tokens = {
            name: self.add(table, name=name)["token"] for table, some in names for name in some
        }
        log = self.add("log")["token"]
        self.add("map", log_tokens=[log], filename="maps/none.png")
        self.rows["visibility"] = [{"token": level} for level in "1234"]
        for channel, rotation in MOUNTS.items():
            is_camera = channel.startswith("CAM")
            sensor = self.add(
                "sensor", channel=channel, modality="camera" if is_camera else "lidar"
            )
            self.tokens[channel] = self.add(
                "calibrated_sensor",
                sensor_token=sensor["token"],
                translation=MOUNT_M,
                rotation=rotation,
                camera_intrinsic=INTRINSIC if is_camera else [],
            )["token"]

    def add(self, table, **row):
        self.rows[table].append({"token": f"{table}-{len(self.rows[table])}", **row})
        return self.rows[table][-1]

    def scene(self, name, poses, description=""):
        """The tokens of its samples, half a second apart. A pose is the car's x, y and yaw."""
        scene, samples = self.add("scene", name=name, description=description), []
        for step, (x, y, yaw) in enumerate(poses):
            time_us = 1_600_000_000_000_000 + 100_000_000 * len(self.rows["scene"]) + 500_000 * step
            samples.append(
                self.add("sample", scene_token=scene["token"], timestamp=time_us)["token"]
            )
            self.ego_m[samples[-1]] = (x, y)
            for channel in MOUNTS:
                pose = self.add("ego_pose", translation=[x, y, 0.0], rotation=turned(yaw))
                self.add(
                    "sample_data",
                    sample_token=samples[-1],
                    ego_pose_token=pose["token"],
                    calibrated_sensor_token=self.tokens[channel],
                    is_key_frame=True,
                    filename=f"samples/{channel}/{samples[-1]}.jpg",
                    width=1600,
                    height=900,
                )
        return samples

    def track(
        self, category, samples, start_m, velocity=(0.0, 0.0), yaw=0.0, attribute="", **fields
    ):
        """One object in successive samples. `fields` replace those of its rows."""
        instance, size = (
            self.add("instance", category_token=self.tokens[category]),
            KINDS[category][1],
        )
        rows = []
        for step, sample in enumerate(samples):
            x, y = (at + speed * step / 2 for at, speed in zip(start_m, velocity, strict=True))
            row = {
                "sample_token": sample,
                "instance_token": instance["token"],
                "attribute_tokens": [self.tokens[attribute]] if attribute else [],
                "visibility_token": "4",
                "translation": [x, y, size[2] / 2],
                "size": list(size),
                "rotation": turned(yaw),
                "num_lidar_pts": 10,
                "num_radar_pts": 0,
            }
            rows.append(self.add("sample_annotation", **row | fields, prev="", next=""))
            self.truth[sample].append((category, (x, y), yaw, velocity, attribute))
        for before, after in pairwise(rows):
            before["next"], after["prev"] = after["token"], before["token"]

    def write(self, root):
        folder = root / "v1.0-mini"
        for made in (folder, root / "maps"):
            made.mkdir(parents=True, exist_ok=True)
        (root / "maps/none.png").touch()
        for table in [*self.rows, "instance", "sample_annotation"]:
            (folder / f"{table}.json").write_text(json.dumps(self.rows[table], indent=0))
        (folder / "splits.json").write_text(
            json.dumps({"whole": [s["name"] for s in self.rows["scene"]]})
        )
        return folder


def box(
    sample, category, centre_m, score=0.9, yaw=0.0, velocity=(0.0, 0.0), attribute="", **fields
):
    name, size, _, _ = KINDS[category]
    return {
        "sample_token": sample,
        "translation": [*centre_m, size[2] / 2],
        "size": list(size),
        "rotation": turned(yaw),
        "velocity": list(velocity),
        "detection_name": name,
        "detection_score": score,
        "attribute_name": attribute,
    } | fields


def write_results(path, results):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"meta": {"use_camera": True}, "results": results}))
    return path


def street(scenes=10, samples=6, objects=24):
    tables, random = Tables(), Random(5)
    for index, number in enumerate([*MINI_SCENES, *range(2000, 2000 + scenes)][:scenes]):
        x, y, yaw = random.uniform(200, 900), random.uniform(200, 900), random.uniform(-3, 3)
        poses = [
            (x + step * math.cos(yaw) / 2, y + step * math.sin(yaw) / 2, yaw)
            for step in range(samples)
        ]
        tokens = tables.scene(f"scene-{number:04}", poses, DESCRIPTIONS[index % len(DESCRIPTIONS)])
        for category in random.choices(
            list(KINDS), [kind[3] for kind in KINDS.values()], k=objects
        ):
            attributes, heading = KINDS[category][2], random.uniform(-3, 3)
            speed = random.uniform(0, 2) if attributes else 0.0
            tables.track(
                category,
                tokens[random.randrange(2) :],
                _somewhere(random, (x, y), 42),
                (speed * math.cos(heading), speed * math.sin(heading)),
                heading,
                random.choice([*attributes, ""]),
                num_lidar_pts=random.randrange(15),
                visibility_token=random.choice("1234"),
            )
        rack_m = _somewhere(random, (x, y), 20)
        tables.track(RACK, tokens, rack_m, yaw=yaw)
        tables.track("vehicle.bicycle", tokens, rack_m, attribute=CYCLE[1])
    return tables


def detect(tables, model):
    """Boxes by sample."""
    random, results = Random(model.luck), {}
    for sample, ego_m in tables.ego_m.items():
        boxes = []
        for category, centre_m, yaw, velocity, attribute in tables.truth[sample]:
            found = box(
                sample,
                category,
                [random.gauss(at, model.spread_m) for at in centre_m],
                round(random.uniform(0.3, 1), model.score_digits),
                random.gauss(yaw, 0.2),
                [random.gauss(speed, model.speed_spread_m_s) for speed in velocity],
                random.choices([attribute, ""], [9, 1])[0],
                size=[side * random.uniform(0.85, 1.15) for side in KINDS[category][1]],
            )
            if random.random() >= model.miss_rate and category in SCORED:
                boxes.append(found)
        ghosts = Random(f"{model.luck} {sample}")
        while len(boxes) < model.boxes:
            score = round(0.05 + 0.5 * ghosts.random() ** 4, model.score_digits)
            place_m = _somewhere(ghosts, ego_m, 55)
            boxes.append(box(sample, ghosts.choice(SCORED), place_m, score, ghosts.uniform(-3, 3)))
        results[sample] = [
            found for found in boxes if found["detection_name"] not in model.blind_to
        ]
    return results


def _somewhere(random, near_m, reach_m):
    distance_m, bearing = random.uniform(5, reach_m), random.uniform(0, math.tau)
    return near_m[0] + distance_m * math.cos(bearing), near_m[1] + distance_m * math.sin(bearing)


def write_nuscenes(root, models=MODELS, **sizes):
    """`root`/v1.0-mini, and `root`/results/MODEL.json for the split `whole`."""
    tables = street(**sizes)
    tables.write(root)
    for name, model in models.items():
        write_results(root / "results" / f"{name}.json", detect(tables, model))
    return root


def settings(root, model, **dataset):
    """A config for one model's results in a data root."""
    paths = {
        "gt_path": str(root / "v1.0-mini"),
        "det_path": str(root / "results" / f"{model}.json"),
    }
    return {"dataset": paths | dataset}


if __name__ == "__main__":
    folder, *numbers = sys.argv[1:]
    asked = dict(zip(("scenes", "samples", "objects", "boxes"), map(int, numbers), strict=False))
    models = (
        {"release": Model(boxes=asked.pop("boxes"), score_digits=9)} if "boxes" in asked else MODELS
    )
    write_nuscenes(Path(folder), models, **asked)
