"""The history of a baseline: a YAML list with an entry for each release, which only ever grows."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import yaml

from ..config.yaml_text import Dumper
from ..errors import InputError
from ..readers.files import fault_in, read_text
from ..wording import type_problem
from .archive import Archive

HISTORY_FOLDER = "history"
_HEAD = "# Each update of the baseline adds an entry. `mono3d trend` shows them side by side.\n"


class Release(msgspec.Struct, frozen=True, kw_only=True):
    #: Counted from 1.
    number: int
    label: str
    date: str
    #: A digest of the model's detections and settings.
    model: str
    #: A digest of the labels and the rules. Figures compare only where it is the same.
    test_set: str
    cases: int
    frames: int
    labels: int
    #: Under a metric's name, or "<metric>/<class>".
    figures: dict[str, float]


def history_path(baseline: Path) -> Path:
    """It lies apart from the models, so that deleting those leaves it."""
    models = baseline.parents[1]
    return models.with_name(HISTORY_FOLDER) / baseline.parent.name / f"{baseline.stem}.yaml"


def baseline_of(history: Path) -> Path:
    return history.parent.parent.parent / "models" / history.parent.name / f"{history.stem}.npz"


def read_history(path: Path) -> list[Release]:
    """Empty if there is no such file."""
    if not path.exists():
        return []
    advice = "Mend it, or restore it from version control"
    try:
        # Every value is read as text, so that a label such as 1.10 stays as it was written.
        entries = yaml.load(read_text(str(path)), yaml.BaseLoader)
        return msgspec.convert(entries or [], list[Release], strict=False)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"the history is not valid YAML; an unfinished merge may be the cause. {advice}"
        raise fault_in(str(path), mark.line + 1 if mark else 0, problem) from error
    except msgspec.ValidationError as error:
        problem = ": ".join(filter(None, reversed(type_problem(error))))
        raise fault_in(str(path), 0, f"not a history of releases ({problem}). {advice}") from error


def release_in(baseline: Path) -> Release | None:
    """A baseline holds its own entry too, so that an update that is killed cannot lose it."""
    with suppress(InputError, msgspec.ValidationError):
        return msgspec.convert(Archive(baseline).header.release, Release)
    return None


def lacking(history: Sequence[Release], release: Release | None) -> list[Release]:
    """`release`, unless the history has it."""
    known = {(entry.number, entry.model) for entry in history}
    return [release] if release and (release.number, release.model) not in known else []


def extended(path: Path, releases: Sequence[Release]) -> str:
    """The file's text with these entries after it. What it holds stays as it is written."""
    text = read_text(str(path)) if path.exists() else _HEAD
    entries = (
        yaml.dump(
            [msgspec.to_builtins(release)], Dumper=Dumper, sort_keys=False, allow_unicode=True
        )
        for release in releases
    )
    return "\n".join([text if text.endswith("\n") else f"{text}\n", *entries])
