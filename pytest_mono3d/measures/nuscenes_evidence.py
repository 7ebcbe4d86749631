"""nuScenes' figures for two models, split among frames or labels, so that chance can be judged."""

from itertools import product

import numpy as np

from ..analysis.measure import Evidence
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects, Tally, all_frames
from ..data.boxes import Array
from ..data.table import MatchTable
from .nuscenes_curves import MIN_PRECISION, MIN_RECALL, UNMEASURED_ERROR, Curves, has_error
from .nuscenes_matching import THRESHOLDS_M


class Losses:
    """Losses have two rows, for the baseline and the candidate, and more is worse.

    A row sums to the model's figure, a mean over `class_names`, apart from a part that both share.
    """

    def __init__(
        self, old: MatchTable, new: MatchTable, where: Slice, class_names: list[str]
    ) -> None:
        self._tables, self._class_names = (old, new), class_names
        self._n_frames, self._label_frame = new.length("frames"), new["labels.frame"]
        pairs = {name: (Curves(old, where, name), Curves(new, where, name)) for name in class_names}
        self._curves = {name: pair for name, pair in pairs.items() if len(pair[0].labels)}
        sizes = [len(curves.labels) for curves, _ in self._curves.values()]
        self._n_labels = sum(sizes)
        #: (labels,): they sum to the number of labels, and every class weighs the same.
        self._weights = np.zeros(len(self._label_frame))
        for curves, _ in self._curves.values():
            self._weights[curves.labels] = self._n_labels / len(sizes) / len(curves.labels)
        #: What a label of the rarest class is worth.
        self._step = self._n_labels / len(class_names) / min(sizes, default=1)

    def of_ap(self) -> Array:
        """(2, frames): what the AP lacks, apart from the rounding of recall to a grid."""
        losses = np.zeros((2, self._n_frames))
        for pair, threshold_m in product(self._curves.values(), THRESHOLDS_M):
            losses += [self._lacking(curves, threshold_m) for curves in pair]
        return losses / len(self._class_names) / len(THRESHOLDS_M)

    def of_misses(self, thresholds_m: tuple[float, ...]) -> Array:
        """(2, labels): the share of labels that no detection matches."""
        losses = np.zeros((2, len(self._label_frame)))
        for pair, threshold_m in product(self._curves.values(), thresholds_m):
            for loss, curves in zip(losses, pair, strict=True):
                loss[curves.labels] += curves.is_missed(threshold_m) / len(curves.labels)
        return losses / len(self._class_names) / len(thresholds_m)

    def of_error(self, name: str) -> Array:
        """(2, labels): each costs the baseline's error, and its match adds what its own differs by."""
        losses = np.zeros((2, len(self._label_frame)))
        counted = [class_name for class_name in self._class_names if has_error(class_name, name)]
        for pair in (self._curves[own] for own in counted if own in self._curves):
            usual = pair[0].error(name)
            for loss, curves in zip(losses, pair, strict=True):
                values = curves.of_matches(name)
                if (weights := curves.error_weights(values)) is None:
                    loss[curves.labels] = UNMEASURED_ERROR / len(curves.labels)
                else:
                    loss[curves.labels] = usual * weights.sum() / len(curves.labels)
                    loss[curves.of_matches("label")] += np.nan_to_num(weights * (values - usual))
        return losses / max(len(counted), 1)

    def by_frame(self, by_label: Array) -> Array:
        return np.array([np.bincount(self._label_frame, row, self._n_frames) for row in by_label])

    def frame_evidence(self, losses: Array) -> Evidence:
        """False positives have no label, so a frame is the least that they can be charged to."""
        [weights] = self.by_frame(self._weights[None])
        old, new = (
            Tally(all_frames(table), loss * self._n_labels, weights)
            for table, loss in zip(self._tables, losses, strict=True)
        )
        return Evidence(old, new, Slice(), -1, self._step)

    def label_evidence(
        self, losses: Array, scale: float | None = None, usual_mistake: float = 1
    ) -> Evidence:
        """Labels have tracks, so a few scenes are enough to show how far chance goes."""
        rows = np.flatnonzero(self._weights)
        old, new = (
            Tally(Subjects(table, "labels", rows), loss[rows] * self._n_labels, self._weights[rows])
            for table, loss in zip(self._tables, losses, strict=True)
        )
        return Evidence(old, new, Slice(), scale, self._step * usual_mistake)

    def _lacking(self, curves: Curves, threshold_m: float) -> Array:
        """(frames,): a missed label's area, and each false positive's part in lower precision."""
        is_hit, n_labels = curves.is_hit(threshold_m), len(curves.labels)
        rank = np.flatnonzero(is_hit) + 1
        hits = np.arange(1, len(rank) + 1)
        counted = np.clip(hits - MIN_RECALL * n_labels, 0, 1)
        lacks = counted * np.minimum((1 - hits / rank) / (1 - MIN_PRECISION), 1)
        # What a match lacks is shared among the false positives above it.
        cost_below = np.append(np.cumsum((lacks / np.maximum(rank - hits, 1))[::-1])[::-1], 0)
        area = (1 - MIN_RECALL) * n_labels
        miss = area / max(n_labels - len(rank), area)
        costs = np.where(is_hit, -miss, cost_below[np.cumsum(is_hit)])
        mistakes = np.bincount(curves.of_detections("frame"), costs, self._n_frames)
        labels = np.bincount(self._label_frame[curves.labels], minlength=self._n_frames)
        lacking: Array = (mistakes + miss * labels) / area
        return lacking
