"""Which settings and which cases two runs must share to be compared."""

from dataclasses import dataclass

from msgspec.structs import replace

from ..config.classes import LEFT_OUT, classes_of
from ..config.settings import Evaluation
from ..core.table import MatchTable
from ..errors import ConfigError, InputError
from ..wording import listing, printable


@dataclass(frozen=True)
class Coverage:
    covered: list[str]
    only_in_model1: list[str]
    only_in_model2: list[str]
    #: In both, but with other frames or label values.
    changed: list[str]

    def __str__(self) -> str:
        groups = {
            "only in the baseline": self.only_in_model1,
            "new": self.only_in_model2,
            "frames or labels changed": self.changed,
        }
        return "; ".join(f"{why}: {listing(names, 20)}" for why, names in groups.items() if names)


def coverage(model1: MatchTable, model2: MatchTable, max_uncovered: float) -> Coverage:
    old, new = ({case.name: case.digest for case in t.cases} for t in (model1, model2))
    found = Coverage(
        [name for name in new if old.get(name) == new[name]],
        [name for name in old if name not in new],
        [name for name in new if name not in old],
        [name for name in new if name in old and old[name] != new[name]],
    )
    total = len(old.keys() | new.keys())
    uncovered = total - len(found.covered)
    if uncovered / total > max_uncovered or not found.covered:
        raise InputError(
            f"{uncovered} of {total} cases cannot be compared, and baseline.max_uncovered allows "
            f"{max_uncovered:.0%} ({found}). Evaluate the baseline model on today's labels"
        )
    return found


def setting_notes(model1: Evaluation, model2: Evaluation) -> list[str]:
    """The differences that a comparison allows, in words. Any other is an error."""
    if differences := _differences(_must_agree(model1), _must_agree(model2)):
        raise ConfigError(
            "the two runs cannot be compared, because settings that move their figures differ:\n  "
            + "\n  ".join(differences)
            + "\nUse the same settings, or evaluate the baseline model again with the new ones"
        )
    return _differences(_may_differ(model1), _may_differ(model2))


def _differences(old: dict[str, object], new: dict[str, object]) -> list[str]:
    return [
        printable(f"{key} is {old[key]} in the baseline and {new[key]} in this model")
        for key in old
        if old[key] != new[key]
    ]


def _must_agree(settings: Evaluation) -> dict[str, object]:
    classes = classes_of(settings)
    unmapped = classes_of(replace(settings, classes=replace(settings.classes, map={})))
    return {
        "image": [settings.image.width, settings.image.height],
        "dataset.missing_detections": settings.dataset.missing_detections.replace("error", "empty"),
        "model.min_box_size_at_input_scale": settings.model.min_box_size_at_input_scale,
        "model.small_labels": settings.model.small_labels,
        "classes": list(classes.names),
        "classes.3d_classes": list(classes.names_3d),
        "classes.map": {
            spelling: None if index == LEFT_OUT else classes.names[index]
            for spelling, index in sorted(classes.spellings.items())
            if index != unmapped.spellings.get(spelling, LEFT_OUT)
        },
        "matching.iou_threshold": settings.matching.iou_threshold,
        "metrics_2d.ap_method": settings.metrics_2d.plain_ap_method,
        "metrics_3d.face_fallback": settings.metrics_3d.face_fallback,
    }


def _may_differ(settings: Evaluation) -> dict[str, object]:
    roi = settings.roi_gt
    return {
        "roi_gt.roi_config": list(roi.roi_config or ()) if roi.enabled else "off",
        "model.input_size": settings.model.input_size,
        "dataset.det_space": settings.dataset.det_space,
        "metrics_2d.conf_threshold": settings.metrics_2d.conf_threshold,
        "metrics_3d.conf_threshold": settings.metrics_3d.conf_threshold,
    }
