"""Tell a bad model from a good one whose boxes are in other pixels than the config says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import msgspec
import numpy as np

from ..config.classes import LEFT_OUT, Classes, classes_of
from ..config.settings import ModelSettings, Settings
from ..data.boxes import Array, Detections, Labels, has_area
from ..data.camera import Camera
from ..data.part import CaseInfo, Part
from ..matching.outcomes import match_batch
from ..matching.pairs import pairs_in_groups
from ..matching.roi import Crop, Crops

_MAX_VOTES = 1000
_CLEARLY_MORE = 1.02
#: A detection votes with a label whose width and height differ from its own by less than this share.
_SIZE_TOLERANCE = 0.2
#: Votes this close agree; those within the wider distance of a cluster's middle belong to it.
_AGREEING_PX, _CLUSTER_PX = 4, 8


@dataclass(frozen=True)
class Sample:
    """A few frames of one case."""

    labels: Labels
    detections: Detections
    n_frames: int
    crop: Crop
    camera: Camera | None

    def in_crop(self, settings: Settings) -> Array:
        """(n, 4): the detections' boxes in the crop's pixels, if they are in the settings' space."""
        crops = Crops([self.crop], np.zeros(self.n_frames, np.intp), settings)
        return crops.of_detections(self.detections.box, self.detections.frame)[0]

    def matches(self, settings: Settings, classes: Classes) -> int:
        case = Part([CaseInfo("", "", "", None, {}, {"frames": self.n_frames})], {})
        batch = match_batch(self.labels, self.detections, case, [self.crop], settings, classes)
        return int(np.count_nonzero(batch.label_of >= 0))


@dataclass(frozen=True)
class Fit:
    """One way to read the detections' pixels, and how many matches it gives on the sample."""

    matches: int
    #: What the config gives on the same terms.
    configured: int
    det_space: str
    #: To add to the detections, in ROI pixels; the median over cases.
    shift_px: tuple[float, float] | None = None
    #: The ROI that needs no shift, if a [width, height] on the calibration does it.
    roi_size_px: tuple[float, float] | None = None
    #: The size that the model resizes its crop to, if the config does not give it.
    input_size_px: tuple[float, float] | None = None


def best_fit(samples: Sequence[Sample], settings: Settings) -> Fit:
    """The simplest reading that does about as well as any: a space before a shift."""
    configured, classes = settings.dataset.det_space, classes_of(settings)
    spaces = [configured, "roi", "image", *(["input"] if settings.model.input_size else [])]
    counts = {space: _matches(samples, _with_space(settings, space), classes) for space in spaces}
    space = max(counts, key=counts.__getitem__)
    best = Fit(counts[space], counts[configured], space)
    # A fixed crop is off by the same pixels in every case; one on the horizon, by the same
    # distance from each case's horizon.
    anchors = [np.zeros((len(samples), 2))]
    cameras = [sample.camera for sample in samples if sample.camera]
    if len(cameras) == len(samples):
        anchors.insert(0, np.array([(settings.image.width // 2, c.horizon_px) for c in cameras]))
    to_beat = _matches_uncropped(samples, _in_image(samples, settings, space), settings, classes)
    as_configured = _in_image(samples, settings, configured)
    unshifted = max(_matches_uncropped(samples, as_configured, settings, classes), best.configured)
    trials = [(samples, space) for space in dict.fromkeys(spaces) if space != "image"]
    if "input" in spaces:
        # A wrong ROI also scales input pixels wrongly; the usual other ROI is as wide as the image.
        trials.append(([replace(s, crop=_widened(s.crop, settings)) for s in samples], "input"))
    for (tried, space), anchor in product(trials, anchors):
        shifted = _shifted(tried, anchor, _with_space(settings, space), classes, unshifted)
        if shifted and shifted.matches > _CLEARLY_MORE * to_beat:
            best, to_beat = shifted, shifted.matches
    resized = None if "input" in spaces else _resized(samples, settings, classes, best.configured)
    return resized if resized and resized.matches > _CLEARLY_MORE * best.matches else best


def _resized(
    samples: Sequence[Sample], settings: Settings, classes: Classes, configured: int
) -> Fit | None:
    size = _most_agreed(np.concatenate([_size_votes(sample, classes) for sample in samples]))
    if size is None:
        return None
    width, height = size.tolist()
    model = msgspec.structs.replace(settings.model, input_size=(width, height))
    tried = msgspec.structs.replace(_with_space(settings, "input"), model=model)
    return Fit(_matches(samples, tried, classes), configured, "input", None, None, (width, height))


def _widened(crop: Crop, settings: Settings) -> Crop:
    width = settings.image.width
    return replace(crop, width=width, height=crop.height * width / crop.width)


def _with_space(settings: Settings, space: str) -> Settings:
    dataset = msgspec.structs.replace(settings.dataset, det_space=space)
    return msgspec.structs.replace(settings, dataset=dataset)


def _matches(samples: Sequence[Sample], settings: Settings, classes: Classes) -> int:
    return sum(sample.matches(settings, classes) for sample in samples)


def _in_image(samples: Sequence[Sample], settings: Settings, space: str) -> list[Array]:
    """Each sample's detections in image pixels, if they are in `space`."""
    return [
        s.in_crop(_with_space(settings, space)) + [s.crop.left, s.crop.top] * 2 for s in samples
    ]


def _matches_uncropped(
    samples: Sequence[Sample], boxes: Sequence[Array], settings: Settings, classes: Classes
) -> int:
    """With every label kept, because a wrong ROI also drops labels that the model saw."""
    whole = Crop.whole(settings)
    moved = [
        replace(sample, crop=whole, detections=replace(sample.detections, box=box))
        for sample, box in zip(samples, boxes, strict=True)
    ]
    unfiltered = msgspec.structs.replace(_with_space(settings, "roi"), model=ModelSettings())
    return _matches(moved, unfiltered, classes)


def _shifted(
    samples: Sequence[Sample],
    anchors: Array,
    settings: Settings,
    classes: Classes,
    unshifted: int,
) -> Fit | None:
    space = settings.dataset.det_space
    boxes = [sample.in_crop(settings) for sample in samples]
    votes = [
        _votes(sample, box, classes) - anchor
        for sample, box, anchor in zip(samples, boxes, anchors, strict=True)
    ]
    corner = _most_agreed(np.concatenate(votes))
    if corner is None:
        return None
    moved = [box + np.tile(anchor + corner, 2) for box, anchor in zip(boxes, anchors, strict=True)]
    shifts = anchors + corner - [(s.crop.left, s.crop.top) for s in samples]
    dx, dy = np.median(shifts, axis=0).tolist()
    width, height = (-2 * corner).tolist()
    size = (width, height) if anchors.any() and min(width, height) > 1 else None
    matches = _matches_uncropped(samples, moved, settings, classes)
    return Fit(matches, unshifted, space, (dx, dy), size)


def _pairs(
    sample: Sample, det_box: Array, label_box: Array, classes: Classes
) -> tuple[Array, Array]:
    """(n, 4) each: the detection's and the label's box, for each pair of one frame and class."""
    labels, detections = sample.labels, sample.detections
    n_classes, class_of_type = len(classes.names), np.array(classes.class_of_type)
    det_class, label_class = class_of_type[detections.type], class_of_type[labels.type]
    a = np.flatnonzero((det_class != LEFT_OUT) & has_area(det_box))
    b = np.flatnonzero((label_class != LEFT_OUT) & has_area(label_box))
    det_group = detections.frame[a] * n_classes + det_class[a]
    det, label = next(pairs_in_groups(det_group, labels.frame[b] * n_classes + label_class[b]))
    return det_box[a[det]], label_box[b[label]]


def _are_alike(found: Array, truth: Array) -> Array:
    size, true_size = found[:, 2:] - found[:, :2], truth[:, 2:] - truth[:, :2]
    alike: Array = (np.abs(size - true_size) < _SIZE_TOLERANCE * true_size).all(axis=1)
    return alike


def _votes(sample: Sample, det_box: Array, classes: Classes) -> Array:
    """(n, 2): label centre minus detection centre, for each pair of about one size."""
    found, truth = _pairs(sample, det_box, sample.labels.box, classes)
    gap = (truth - found)[_are_alike(found, truth)]
    result: Array = (gap[:, :2] + gap[:, 2:]) / 2
    return result


def _size_votes(sample: Sample, classes: Classes) -> Array:
    """(n, 2): the size of the resized crop that puts a detection on a label, where it then fits."""
    in_crop, _ = sample.crop.from_image(sample.labels.box)
    found, truth = _pairs(sample, sample.detections.box, in_crop, classes)
    scale = (found[:, :2] + found[:, 2:]) / np.maximum(truth[:, :2] + truth[:, 2:], 1)
    fits = _are_alike(found, truth * np.tile(scale, 2))
    result: Array = scale[fits] * [sample.crop.width, sample.crop.height]
    return result


def _most_agreed(votes: Array) -> Array | None:
    """The middle of the densest cluster of (n, 2) votes."""
    if not len(votes):
        return None
    tried = votes[:: len(votes) // _MAX_VOTES + 1]
    close = (np.abs(tried[:, None] - tried[None]) < _AGREEING_PX).all(axis=2)
    centre: Array = tried[close.sum(axis=1).argmax()]
    for _ in range(3):
        near = votes[(np.abs(votes - centre) <= _CLUSTER_PX).all(axis=1)]
        centre = np.median(near, axis=0) if len(near) else centre
    return centre
