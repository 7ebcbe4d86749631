"""Each frame's part in nuScenes' figures, for two models, from which chance is judged."""

import numpy as np

from ..analysis.measure import Evidence
from ..analysis.ranked_evidence import Ranked, ranked_evidence
from ..analysis.slices import Slice
from ..analysis.subjects import Tally, all_frames
from ..data.boxes import Array
from ..data.table import MatchTable
from .nuscenes_curves import MIN_PRECISION, UNMEASURED_ERROR, Curves, has_error


class FrameLosses:
    """Losses are (2, frames), for the baseline and the candidate, and more is worse.

    Each model's sum to its figure, a mean over `class_names`, apart from a part that both share.
    """

    def __init__(
        self, old: MatchTable, new: MatchTable, where: Slice, class_names: list[str]
    ) -> None:
        self._tables, self._class_names = (old, new), class_names
        self._n_frames = new.length("frames")
        pairs = {name: (Curves(old, where, name), Curves(new, where, name)) for name in class_names}
        self._curves = {
            n: pair for n, pair in pairs.items() if all(len(c.label_frame) for c in pair)
        }

    def of_ap(self, thresholds_m: tuple[float, ...]) -> Array:
        """What the AP lacks. It is close to that, where the errors' losses are exact."""
        if not self._curves:
            return np.zeros((2, self._n_frames))
        curves = [
            (_ranked(old, threshold_m), _ranked(new, threshold_m))
            for old, new in self._curves.values()
            for threshold_m in thresholds_m
        ]
        found = ranked_evidence(*self._tables, curves)
        assert found.old.weights is not None
        share = len(self._curves) / len(self._class_names) / (1 - MIN_PRECISION)
        losses: Array = (
            np.stack([found.old.values, found.new.values]) * share / found.old.weights.sum()
        )
        return losses

    def of_error(self, name: str) -> Array:
        """Every label costs the baseline's error, and a match adds what its own differs by.

        So a frame gains nothing by having fewer matches, and a larger error never lowers a loss.
        """
        losses = np.zeros((2, self._n_frames))
        counted = [class_name for class_name in self._class_names if has_error(class_name, name)]
        for pair in (
            self._curves[class_name] for class_name in counted if class_name in self._curves
        ):
            usual = pair[0].error(name)
            for side, curves in enumerate(pair):
                values = curves.of_matches(name)
                if (weights := curves.error_weights(values)) is None:
                    losses[side] += UNMEASURED_ERROR * self._label_shares(curves)
                    continue
                beyond = np.nan_to_num(weights * (values - usual))
                losses[side] += np.bincount(curves.of_matches("frame"), beyond, self._n_frames)
                losses[side] += usual * weights.sum() * self._label_shares(curves)
        return losses / max(len(counted), 1)

    def evidence(
        self, losses: Array, scale: float | None = None, step: float | None = None
    ) -> Evidence:
        """The weights count labels, with every class weighing the same."""
        baselines = [old for old, _ in self._curves.values()]
        n_labels = sum(len(curves.label_frame) for curves in baselines)
        weights = np.zeros(self._n_frames)
        for curves in baselines:
            weights += self._label_shares(curves) * n_labels / len(baselines)
        old, new = (
            Tally(all_frames(table), losses[side] * n_labels, weights)
            for side, table in enumerate(self._tables)
        )
        return Evidence(old, new, Slice(), scale, step)

    def _label_shares(self, curves: Curves) -> Array:
        return np.bincount(curves.label_frame, minlength=self._n_frames) / len(curves.label_frame)


def _ranked(curves: Curves, threshold_m: float) -> Ranked:
    credit = curves.is_hit(threshold_m).astype(np.float64)
    return Ranked(curves.label_frame, curves.of_detections("frame"), credit)
