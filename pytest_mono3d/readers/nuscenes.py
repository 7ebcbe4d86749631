"""nuScenes: the data set's own tables as labels, and the official results file.

A scene is a case, a sample is a frame and an instance is a track. Every box round the car is
given, in the frame of `dataset.camera`.
"""

import os
import re
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from glob import glob
from typing import Any, Self

import numpy as np

from ..config.classes import names_by_id
from ..data.boxes import WHOLE, Array, Detections, Labels, word_code
from ..data.camera import Camera
from ..data.indexing import spans
from ..errors import InputError
from ..wording import counted, listing, printable, suggestion
from . import nuscenes_terms as terms
from .class_names import all_classes_in
from .extras import TRACK
from .files import fault_in
from .nuscenes_geometry import map_yaw, seen_by
from .nuscenes_index import indexed_scenes
from .nuscenes_results import Span, index_results, read_samples
from .nuscenes_rows import BOX_FIELDS, failing_rows, require_boxes
from .nuscenes_splits import Split, chosen_split, named_splits
from .nuscenes_tables import (
    BAD_ATTRIBUTES,
    LABEL,
    Image,
    Sample,
    Scene,
    label_fault,
    scene_names,
    scenes_of_samples,
    table_path,
)
from .reader import Reader, Request, Side

_DEFAULT_CAMERA = "CAM_FRONT"
#: The type of a label whose category is in none of the ten classes.
_OTHER = "other"
_TAG_WORDS = re.compile(r"\b(night|rain)")


class NuScenesReader(Reader):
    name = "nuscenes"
    applies_split = True

    @classmethod
    def recognises(cls, path: str, side: Side) -> bool:
        if side == "det":
            return path.lower().endswith(".json") and not os.path.isdir(path)
        return any(map(_holds_tables, [path, *_versions_in(path)]))

    def defaults(self) -> dict[str, Any]:
        stated = self.config.classes
        names = names_by_id(stated) if stated.class_names else dict(enumerate(terms.CLASSES))
        defaults: dict[str, Any] = {
            "classes.class_names": terms.CLASSES,
            "classes.left_out": (_OTHER,),
            **all_classes_in("3d_classes", stated, names),
        }
        if self.side == "gt":
            return defaults | {
                "dataset.camera": _DEFAULT_CAMERA,
                "image.width": 1600,
                "image.height": 900,
            }
        return defaults | {
            "dataset.det_space": "image",
            # The image boxes are our own projections, so no crop or scale can be set wrongly.
            "dataset.check_alignment": False,
            "dataset.missing_detections": "error",
            "protocols": ("nuscenes",),
        }

    def cases(self) -> list[str]:
        return [name for name in self._scenes if self._listed(name)]

    def frames(self, case: str) -> list[str]:
        return [sample.token for sample in self._listed(case)]

    def positions(self, case: str) -> list[float]:
        return [sample.timestamp_us for sample in self._listed(case)]

    def tags(self, case: str) -> tuple[str, ...]:
        return tuple(sorted(set(_TAG_WORDS.findall(self._scenes[case].description.lower()))))

    def camera(self, case: str, frame: str | None = None) -> Camera | None:
        if (image := self._find_image(case, frame)) is None:
            return None
        (focal_u, _, cu), (_, focal_v, cv), _ = image.calibration.camera_intrinsic
        return Camera(focal_u, focal_v, cu, cv)

    def image_stems(self, case: str, frame: str, root: str | None = None) -> list[str]:
        image = self._find_image(case, frame)
        return (
            [os.path.join(root or os.path.dirname(self._folder), image.filename)] if image else []
        )

    def existing_path(self, kind: str = "folder") -> str:
        return super().existing_path("file" if self.side == "det" else kind)

    def part(self, cases: Sequence[str]) -> Self:
        part = copy(self)
        part._scenes = {case: self._scenes[case] for case in cases if case in self._scenes}
        if self.side == "det":
            tokens = [token for case in part._scenes for token in self.frames(case)]
            part._results = {token: self._results[token] for token in tokens}
        return part

    def labels(self, request: Request) -> Labels:
        frames, samples, pieces = list[int](), list[Sample](), [np.zeros(0, LABEL)]
        counts, instances = list[int](), list[tuple[str, str]]()
        for scene, asked_as, places in self._found(request):
            sizes = np.bincount(scene.labels["sample"], minlength=len(scene.samples))
            pieces.append(scene.labels[spans((np.cumsum(sizes) - sizes)[places], sizes[places])])
            pieces[-1]["instance"] += len(instances)
            instances += scene.instances
            frames += asked_as
            samples += [scene.samples[place] for place in places]
            counts += sizes[places].tolist()
        rows = np.concatenate(pieces)
        columns = {name: rows[name].copy() for name in (*BOX_FIELDS, "velocity")}

        def of_instance(values: list[Any], kind: type) -> Array:
            return np.array(values, kind).take(rows["instance"])

        categories = [category for _, category in instances]
        class_index = of_instance(list(map(_class_index, categories)), np.float64)
        is_rack = of_instance([name == terms.RACK_CATEGORY for name in categories], bool)
        self._check_labels(rows, class_index >= 0, is_rack)
        extras = {
            TRACK: of_instance([word_code(token) for token, _ in instances], np.float64),
            "subtype": of_instance(list(map(word_code, categories)), np.float64),
            "occlusion": rows["occlusion"].astype(np.float64),
            terms.CLASS_INDEX: class_index,
            terms.ATTRIBUTE_INDEX: rows["attribute"].astype(np.float64),
            terms.POINTS: rows["points"].copy(),
            terms.RACK_ROTATION: np.where(is_rack[:, None], columns["rotation"], np.nan),
        }
        return Labels(
            **self._boxes(frames, samples, np.array(counts, np.int64), columns, extras),
            type=of_instance(list(map(self._type_of_category, categories)), np.int16),
            words={word_code(word): word for instance in instances for word in instance},
            faces=np.full((len(rows), 4, 3), np.nan),
        )

    def detections(self, request: Request) -> Detections:
        asked = [
            (frame, scene.samples[place])
            for scene, frames, places in self._found(request)
            for frame, place in zip(frames, places, strict=True)
            if scene.samples[place].token in self._results
        ]
        frames, samples = [frame for frame, _ in asked], [sample for _, sample in asked]
        assert self.path
        columns, counts = read_samples(
            self.path, [(s.token, self._results[s.token][1]) for s in samples]
        )
        first_ranks = [self._results[s.token][0] * terms.MAX_BOXES_IN_A_SAMPLE for s in samples]
        class_index = columns["detection_name"]
        extras = {
            terms.CLASS_INDEX: class_index.astype(np.float64),
            terms.ATTRIBUTE_INDEX: columns["attribute_name"].astype(np.float64),
            terms.FILE_RANK: spans(np.array(first_ranks, np.int64), counts).astype(np.float64),
        }
        if (columns["num_pts"] >= 0).any():
            extras[terms.POINTS] = np.where(columns["num_pts"] >= 0, columns["num_pts"], np.nan)
        types = np.zeros(len(terms.CLASSES), np.int16)
        for index in np.flatnonzero(np.bincount(class_index)).tolist():
            types[index] = self._type(terms.CLASSES[index])
        return Detections(
            **self._boxes(frames, samples, counts, columns, extras),
            type=types[class_index],
            score=columns["detection_score"],
            face=np.full(len(class_index), WHOLE, np.int8),
        )

    @cached_property
    def _folder(self) -> str:
        """The tables. Results need them too, for the poses of the car."""
        key, folder = "dataset.gt_path", self.config.dataset.gt_path
        if folder and _holds_tables(folder):
            return folder
        if folder and not os.path.exists(folder):
            raise InputError(self.config.missing_path(key, folder, "folder"))
        problem = "expected nuScenes' folder of tables, which holds sample_annotation.json"
        if self.side == "det":
            problem = f"results in one JSON file are read as nuScenes results, so {problem}"
        inner = list(filter(_holds_tables, _versions_in(folder))) if folder else []
        raise self.config.error(key, f"{problem}, such as {listing(inner or ['v1.0-trainval'])}")

    @cached_property
    def _split(self) -> Split:
        return chosen_split(self.config, self._folder, set(scene_names(self._folder).values()))

    @cached_property
    def _scenes(self) -> dict[str, Scene]:
        scenes = indexed_scenes(self._folder, self._split.scenes, self.cache_dir)
        if self.side == "gt":
            return scenes
        return {name: Scene(s.description, s.samples, [], b"") for name, s in scenes.items()}

    @cached_property
    def _results(self) -> dict[str, tuple[int, Span]]:
        """For each sample of the split, its rank among the samples and its place in the file."""
        found = index_results(path := self.existing_path())
        rows = {s.token: s.row for scene in self._scenes.values() for s in scene.samples}
        missing = [token for token in rows if token not in found]
        if missing and self.config.dataset.missing_detections == "error":
            raise self._mismatch(
                f"the results lack {counted(len(missing), 'sample')}", missing, found
            )
        further = [token for token in found if token not in rows]
        if further and self._split.kind in ("all", "official"):
            problem = f"the results have {counted(len(further), 'sample')} too many"
            raise self._mismatch(problem, further, found)
        if not any(span.length for token, span in found.items() if token in rows):
            raise fault_in(path, 0, "the results hold no box at all for these scenes")
        # For a name in splits.json, the devkit puts the samples in the order of their table.
        ranks = rows if self._split.kind == "custom" else {t: i for i, t in enumerate(found)}
        return {token: (ranks[token], span) for token, span in found.items() if token in rows}

    def _mismatch(self, problem: str, tokens: list[str], found: Mapping[str, Span]) -> InputError:
        scene_of = scenes_of_samples(self._folder)
        named = [
            f"{token:.60} ({scene_of.get(token, 'in no scene of the tables')})" for token in tokens
        ]
        touched = sorted({scene_of[token] for token in found if token in scene_of})
        fitting = [name for name, s in named_splits(self._folder).items() if s.scenes == touched]
        advice = "The results must list every sample of the scenes in dataset.split, with [] for no boxes"
        if fitting and touched != self._split.scenes:
            advice = f"They are results for the split {fitting[0]!r}: set dataset.split (or --split) to that"
        return InputError(printable(f"{self.path}: {problem}: {listing(named, 3)}. {advice}"))

    def _listed(self, case: str) -> list[Sample]:
        samples = self._scenes[case].samples if case in self._scenes else []
        return samples if self.side == "gt" else [s for s in samples if s.token in self._results]

    def _found(self, request: Request) -> list[tuple[Scene, list[int], list[int]]]:
        """For each scene asked for: its known samples' numbers in the request, and in the scene."""
        found, first = [], 0
        for case, names in request:
            if scene := self._scenes.get(case):
                places = {sample.token: place for place, sample in enumerate(scene.samples)}
                known = [i for i, name in enumerate(names) if name in places]
                found.append((scene, [first + i for i in known], [places[names[i]] for i in known]))
            first += len(names)
        return found

    def _find_image(self, case: str, frame: str | None) -> Image | None:
        samples = self._scenes[case].samples if case in self._scenes else []
        return next((self._image(s) for s in samples if frame in (None, s.token)), None)

    def _image(self, sample: Sample) -> Image:
        camera = self.config.dataset.camera or _DEFAULT_CAMERA
        if camera not in sample.images:
            problem = f"the sample {sample.token} has no image from {camera!r}"
            raise self.config.error(
                "dataset.camera", f"{problem}; {suggestion(camera, sample.images)}"
            )
        width, height = size_px = sample.images[camera].size_px
        if size_px != (self.config.image.width, self.config.image.height):
            problem = f"the tables give {camera} images of {width} by {height} pixels"
            raise self.config.error("image", f"{problem}; set image.width and image.height to that")
        return sample.images[camera]

    def _boxes(
        self,
        frames: list[int],
        samples: list[Sample],
        counts: Array,
        columns: Mapping[str, Array],
        extras: dict[str, Array],
    ) -> dict[str, Any]:
        """The fields that labels and detections share. `counts` has each sample's number of boxes."""
        for sample in samples:
            if sample.ego_m is None:
                problem = (
                    f"the sample {sample.token} has no key frame of LIDAR_TOP, which places the car"
                )
                raise fault_in(table_path(self._folder, "sample_data"), 0, problem)
        ego_m = np.array([sample.ego_m for sample in samples]).reshape(-1, 3)
        x_m, y_m, _ = (columns["translation"] - np.repeat(ego_m, counts, axis=0)).T
        box, box3d = seen_by([self._image(sample) for sample in samples], counts, columns)
        extras[terms.CENTRE_M] = columns["translation"]
        extras[terms.YAW_RAD] = map_yaw(columns["rotation"].T)
        extras[terms.VELOCITY_M_S] = columns["velocity"]
        extras[terms.RANGE_M] = np.floor(np.sqrt(x_m * x_m + y_m * y_m))
        frame, has_3d = np.repeat(np.array(frames, np.int32), counts), np.ones(len(box), bool)
        return {"frame": frame, "box": box, "has_3d": has_3d, "box3d": box3d, "extras": extras}

    def _check_labels(self, rows: Array, is_scored: Array, is_rack: Array) -> None:
        used = rows[is_scored | is_rack]

        def require(holds: Array, field: str, expected: str) -> None:
            for label in used[failing_rows(holds)[:1]]:
                problem = f"{field}: expected {expected}, got {label[field].tolist()}"
                raise label_fault(self._folder, label["row"], problem)

        require_boxes({name: used[name] for name in BOX_FIELDS}, require)
        for row in rows["row"][is_scored & (rows["attribute"] == BAD_ATTRIBUTES)][:1].tolist():
            problem = "attribute_tokens: expected at most one of nuScenes' eight attributes"
            raise label_fault(self._folder, row, problem)

    def _type_of_category(self, category: str) -> int:
        """A config may name the category itself, as in `classes.map`."""
        own = self.classes.type_of(category)
        return self._type(terms.CLASS_OF_CATEGORY.get(category, _OTHER)) if own is None else own

    def _type(self, name: str) -> int:
        if (index := self.classes.type_of(name)) is None:
            raise InputError(printable(f"{self.path}: {self.classes.unknown(name)}"))
        return index


def _class_index(category: str) -> int:
    name = terms.CLASS_OF_CATEGORY.get(category)
    return terms.CLASSES.index(name) if name else -1


def _holds_tables(folder: str) -> bool:
    return os.path.isfile(table_path(folder, "sample_annotation"))


def _versions_in(root: str) -> list[str]:
    """Folders such as v1.0-mini, for the user who names the data root in place of one of them."""
    return [os.path.join(root, name) for name in sorted(glob("v1.*", root_dir=root))]
