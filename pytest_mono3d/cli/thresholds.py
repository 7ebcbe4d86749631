"""`mono3d thresholds`."""

from argparse import Namespace

import yaml

from ..api.sources import open_models
from ..config.yaml_text import Dumper
from ..data.table import MatchTable
from ..errors import ConfigError
from ..views.operating_points import OperatingPoint, operating_point
from ..wording import aligned
from .inputs import model_source
from .workers import evaluator


def run_thresholds(arguments: Namespace) -> None:
    if not 0 < arguments.precision <= 1:
        raise ConfigError(
            f"--precision is a share over 0 and up to 1, such as 0.95; got {arguments.precision:g}"
        )
    source = model_source(arguments)
    evaluate = evaluator(arguments)
    table = open_models([source], evaluate)[0].table
    if "detections.matched" not in table or not table.settings.dataset.has_labels:
        raise ConfigError(
            "--input does not say which detections match a label. Give the output folder of "
            "`mono3d eval`, or the model's --config"
        )
    print("\n".join(_as_yaml(table, arguments.precision)))


def _as_yaml(table: MatchTable, precision: float) -> list[str]:
    names, settings = table.classes.names, table.settings
    *current, default = table.classes.thresholds(settings.metrics_2d.conf_threshold, settings)
    rows = []
    for name, score in zip(names, current, strict=True):
        point = operating_point(table, name, precision)
        chosen = point.score if point and point.reached else score
        if point or score != default:
            rows.append([f"    {_pair(name, chosen)}", f"# {_promise(point)}"])
    return [
        f"# For each class, the lowest score that gives a precision of {precision:g} or more.",
        "# Paste it into the config, in place of metrics_2d.conf_threshold.",
        "metrics_2d:",
        "  conf_threshold:",
        *aligned([*rows, [f"    {_pair('default', default)}", ""]], left=(0, 1)),
    ]


def _pair(name: str, score: float) -> str:
    return yaml.dump({name: score}, Dumper=Dumper, allow_unicode=True, width=1 << 20).strip()


def _promise(point: OperatingPoint | None) -> str:
    if point is None:
        return "unchanged: the class has no label or no detection"
    if not point.reached:
        return f"NOT REACHED, so unchanged: its best precision is {point.precision:.4f}, at {point.score!r}"
    return (
        f"precision {point.precision:.4f}, recall {point.recall:.4f} "
        f"({point.found:,} of {point.labels:,} labels)"
    )
