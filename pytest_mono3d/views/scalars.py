"""A report's figures as one flat mapping, under names that experiment trackers accept."""

import re

from ..analysis.measure import Report
from .evaluation_report import figures_of

#: MLflow takes only these characters in a name, and "/" parts the levels.
_UNSAFE = re.compile(r"[^\w. -]")


def scalars(report: Report) -> dict[str, float]:
    """Such as `2d/overall/map`. A figure that is undefined is left out."""
    found: dict[str, float] = {}

    def add(name: str, value: object) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                add(f"{name}/{_UNSAFE.sub('_', str(key).strip('[]'))}", item)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            found[name] = value

    for key, section in figures_of(report).items():
        add(key.removesuffix("_evaluation"), section)
    return found
