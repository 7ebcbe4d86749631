"""Which settings belong to a model, and which are rules that both models must be held to."""

import json
from typing import Any

from msgspec.structs import replace

from ..errors import ConfigError
from ..wording import printable
from .classes import LEFT_OUT, classes_of
from .settings import AS_IN_2D, Settings


def under_todays_rules(own: Settings, today: Settings) -> Settings:
    """Today's settings, with the baseline model's own crop, pixels and score thresholds."""
    if own.image != today.image:
        raise _incomparable({"image": rules_of_the_test(own)["image"]}, rules_of_the_test(today))
    cameras = own.dataset.camera, today.dataset.camera
    if all(cameras) and cameras[0] != cameras[1]:
        raise _incomparable({"dataset.camera": cameras[0]}, {"dataset.camera": cameras[1]})
    threshold_3d = today.metrics_3d.conf_threshold
    if not {None, AS_IN_2D} & {_hashable(own.metrics_3d.conf_threshold), _hashable(threshold_3d)}:
        threshold_3d = _own_threshold(own.metrics_3d.conf_threshold, own, today)
    return replace(
        today,
        dataset=replace(today.dataset, det_space=own.dataset.det_space),
        model=replace(today.model, input_size=own.model.input_size or today.model.input_size),
        roi_gt=own.roi_gt,
        metrics_2d=replace(
            today.metrics_2d,
            conf_threshold=_own_threshold(own.metrics_2d.conf_threshold, own, today),
        ),
        metrics_3d=replace(today.metrics_3d, conf_threshold=threshold_3d),
    )


def has_todays_rules(own: Settings, today: Settings) -> bool:
    """Whether matching the model again would give the same table."""

    def deciding(settings: Settings) -> object:
        ranges = {"distance_ranges": (), "lateral_distance_ranges": (), "heading_tolerance": "both"}
        shown_alike = replace(settings, metrics_3d=replace(settings.metrics_3d, **ranges))
        return replace(shown_alike, dataset=today.dataset, roi_gt=today.roi_gt)

    return deciding(own) == deciding(under_todays_rules(own, today))


def require_same_rules(own: Settings, today: Settings, has_face_fallbacks: bool) -> None:
    """For a baseline that cannot be matched again. Rules that cannot have moved it may differ."""
    then, now = rules_of_the_test(own), rules_of_the_test(today)
    if not has_face_fallbacks:
        del then["metrics_3d.face_fallback"]
    if not own.model.min_box_size_at_input_scale:
        del then["model.small_labels"]
    if differing := {key: value for key, value in then.items() if value != now[key]}:
        raise _incomparable(differing, now)


def setting_notes(own: Settings, today: Settings) -> list[str]:
    """How the two models' own settings differ, in words."""
    then, now = _of_the_model(own), _of_the_model(today)
    return [_difference(key, then[key], now[key]) for key in then if then[key] != now[key]]


def _incomparable(then: dict[str, Any], now: dict[str, Any]) -> ConfigError:
    lines: dict[str, Any] = {}
    for key, value in then.items():
        group, _, name = key.partition(".")
        lines[group] = lines.get(group, {}) | {name: value} if name else value
    return ConfigError(
        "the two runs cannot be compared, because settings that move their figures differ:\n  "
        + "\n  ".join(_difference(key, value, now[key]) for key, value in then.items())
        + "\nEither record the baseline again from the released model's results "
        "(pytest --mono3d-update-baseline), or add these lines to the config:\n  "
        + "\n  ".join(printable(f"{group}: {_flow(value)}") for group, value in lines.items())
    )


def _flow(value: Any) -> str:
    """As YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and value.replace("_", "").isalnum() and not value.isdigit():
        return value
    return json.dumps(value, ensure_ascii=False)


def _difference(key: str, then: object, now: object) -> str:
    return printable(f"{key} is {then} in the baseline and {now} in this model")


def _hashable(threshold: object) -> object:
    return "by class" if isinstance(threshold, dict) else threshold


def _own_threshold(stated: Any, then: Settings, today: Settings) -> Any:
    if not isinstance(stated, dict):
        return stated
    classes, had = classes_of(today), {name.lower() for name in classes_of(then).names}
    known = {name.lower() for name in (*classes.names, "default")}
    own = {name: score for name, score in stated.items() if name.lower() in known}
    for name, score in stated.items():
        # A class that was renamed since takes its threshold along.
        kind = classes.type_of(name)
        if kind is not None and classes.class_of_type[kind] != LEFT_OUT:
            renamed = classes.names[classes.class_of_type[kind]]
            if renamed.lower() not in had:
                own.setdefault(renamed, score)
    return own


def rules_of_the_test(settings: Settings) -> dict[str, Any]:
    classes = classes_of(settings)
    unmapped = {name.lower() for name in classes.names}
    targets = [None if own == LEFT_OUT else classes.names[own] for own in classes.class_of_type]
    return {
        "image": {"width": settings.image.width, "height": settings.image.height},
        "dataset.missing_detections": settings.dataset.missing_detections.replace("error", "empty"),
        "model.min_box_size_at_input_scale": settings.model.min_box_size_at_input_scale,
        "model.small_labels": settings.model.small_labels,
        "classes.3d_classes": list(classes.names_3d),
        "classes.2d_classes": [name for name in classes.names if name not in classes.names_3d],
        "classes.map": {
            name.lower(): target
            for name, target in zip(classes.types, targets, strict=True)
            if target != (name if name.lower() in unmapped else None)
        },
        "classes.ignore_regions": list(settings.classes.ignore_regions or ()),
        "classes.lookalikes": {k: list(v) for k, v in (settings.classes.lookalikes or {}).items()},
        "matching.iou_threshold": settings.matching.iou_threshold,
        "metrics_2d.ap_method": settings.metrics_2d.plain_ap_method,
        "metrics_3d.face_fallback": settings.metrics_3d.face_fallback,
    }


def _of_the_model(settings: Settings) -> dict[str, object]:
    roi = settings.roi_gt
    return {
        "roi_gt.roi_config": list(roi.roi_config or ()) if roi.enabled else "off",
        "model.input_size": settings.model.input_size,
        "dataset.det_space": settings.dataset.det_space,
        "metrics_2d.conf_threshold": settings.metrics_2d.conf_threshold,
        "metrics_3d.conf_threshold": settings.metrics_3d.conf_threshold,
    }
