"""`mono3d init`."""

import os
import shlex
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ..config.layer import PATH_KEYS
from ..config.merging import nested
from ..config.settings import AS_IN_2D, USUAL_RANGES
from ..config.yaml_text import Dumper
from ..data.table import MatchTable
from ..engine.loading import load_config
from ..errors import ConfigError, InputError, Mono3DError
from ..gates.starter import starter_gates
from ..measures.findings import total, unfinished_results
from ..store.atomic import write_whole
from ..wording import counted, printable
from .overrides import config_of, overrides_of
from .workers import evaluator, worker_count

_MIN_MATCHED_SHARE = 0.05
#: A pytest worker takes as long to start as this many frames take to evaluate.
_FRAMES_FOR_A_WORKER = 20_000


def run_init(arguments: Namespace) -> None:
    config = config_of(arguments)
    suite = Path(arguments.output or f"{config.stem}.eval.yaml").absolute()
    if not suite.name.endswith(".eval.yaml"):
        raise ConfigError(
            f"pytest would not find {printable(suite.name)}: end its name in .eval.yaml"
        )
    if suite.exists() and (
        not arguments.force or (config.source and suite.samefile(config.source))
    ):
        raise ConfigError(
            f"{printable(suite)} exists; choose another --output, or replace it with --force"
        )
    stated = {k: v for k, v in overrides_of(arguments).items() if not k.startswith("performance.")}
    if config.metrics_3d.enabled and not config.metrics_3d.distance_ranges:
        stated["metrics_3d.distance_ranges"] = USUAL_RANGES
    if config.metrics_3d.enabled and config.metrics_3d.conf_threshold is None:
        stated["metrics_3d.conf_threshold"] = AS_IN_2D
    baseline = {"baseline": {"name": arguments.name}}
    load_config(baseline)
    evaluate = evaluator(arguments)
    result = evaluate(load_config(arguments.config or {}, overrides_of(arguments) | stated))
    _refuse_hopeless(result.table)
    unfinished = unfinished_results(result.table)
    if unfinished and "dataset.missing_detections" not in config.places:
        raise InputError(
            f"{unfinished} Their labels would count as missed, and a worse model could pass "
            "against such a baseline. If the model writes no file where it finds nothing, "
            "say so in the config: `dataset: {missing_detections: empty}`"
        )
    notes = _notes(result.table, "metrics_2d.conf_threshold" in config.places)
    groups = list(starter_gates(result.figures))
    workers = worker_count(config, result.table.length("frames") // _FRAMES_FOR_A_WORKER)

    for key in stated.keys() & PATH_KEYS:
        if os.path.exists(os.path.expanduser(stated[key])):  # A split may be a name.
            stated[key] = _relative(stated[key], suite)
    extends = {"extends": _relative(config.source, suite)} if config.source else {}
    text = _suite_text(extends | nested(stated) | baseline, groups)
    earlier = suite.read_bytes() if suite.exists() else None
    write_whole(suite, text)
    try:
        recorded = _record_baseline(suite, arguments, workers)
    except BaseException:
        if earlier is None:
            suite.unlink()
        else:
            write_whole(suite, earlier)
        raise
    name = os.path.relpath(suite)
    print(
        f"suite written: {printable(name)} ({counted(sum(len(g) for _, g in groups), 'gate')})\n{recorded}"
    )
    for note in notes:
        print(f"Note: {note}")
    print("\nCommit both. To gate this model, and then a new one:")
    print(printable(f"  pytest {shlex.quote(name)}"))
    print(printable(f"  pytest {shlex.quote(name)} -n auto --mono3d-det-path=NEW_RESULTS"))


def _notes(table: MatchTable, has_threshold: bool) -> list[str]:
    """What the suite rests on that the user did not choose."""
    notes, scores = [], table["detections.score"]
    if not has_threshold and table.settings.metrics_2d.enabled:
        notes.append(
            f"detections count from a score of {table.settings.metrics_2d.conf_threshold}, and "
            f"yours run from {scores.min():.3g} to {scores.max():.3g}. If the model ships with "
            "another threshold, run this again with --conf-threshold and --force."
        )
    if not all(case.is_clip for case in table.cases):
        notes.append(
            "the frames' clips are not known, so an equal model fails more often. --clips gives them."
        )
    return notes


def _refuse_hopeless(table: MatchTable) -> None:
    labels = total(table, "labels")
    matches, found = (
        int(np.count_nonzero(table[name])) for name in ("detections.matched", "labels.found")
    )
    if matches <= _MIN_MATCHED_SHARE * labels:
        raise InputError(
            f"only {matches:,} of {labels:,} labels are matched, and any model would pass against "
            "such a baseline. `mono3d check` with the same options looks for the cause"
        )
    if found <= _MIN_MATCHED_SHARE * labels:
        score = np.quantile(table["detections.score"][table["detections.matched"]], 0.1)
        raise InputError(
            f"only {found:,} of {matches:,} matches reach the score threshold. Give the threshold that "
            f"the model ships with; --conf-threshold={score:.2g} would keep nine matches in ten"
        )
    if (
        table.settings.metrics_3d.enabled
        and not table.length("samples")
        and table.length("labels3d")
    ):
        raise InputError(
            "no match has 3D values on both sides, so nothing would be gated in 3D. "
            "`mono3d check` looks for the cause; --eval-2d-only makes a 2D suite"
        )


def _relative(path: str, suite: Path) -> str:
    """Relative where both lie under the working directory, so that the project can move."""
    target = Path(os.path.expandvars(path)).expanduser().resolve()
    inside = target.is_relative_to(Path.cwd()) or target.is_relative_to(suite.parent.resolve())
    return os.path.relpath(target, suite.parent.resolve()) if inside else str(target)


def _suite_text(settings: dict[str, Any], groups: list[tuple[str, list[dict[str, Any]]]]) -> str:
    def flow(value: Any) -> str:
        plain = yaml.dump(
            [value],
            Dumper=Dumper,
            default_flow_style=True,
            sort_keys=False,
            allow_unicode=True,
            width=1 << 20,
        )
        return plain.strip()[1:-1]

    lines = [
        "# A release gate: run it with pytest. The limits are a start; set them to your needs.",
        "# `slices: all` searches every class, range, lane, kind of label and clip. It fails if one",
        "# of them is past `max_regression` by more than chance explains.",
    ]
    lines += [f"{key}: {flow(value)}" for key, value in settings.items()]
    lines.append("gates:")
    for comment, gates in groups:
        lines += ["", f"  # {comment}", *(f"  - {flow(gate)}" for gate in gates)]
    return "\n".join(lines) + "\n"


def _record_baseline(suite: Path, arguments: Namespace, workers: int) -> str:
    """Through pytest itself: only it knows its rootdir, and this shows that the suite runs."""
    folder = Path.cwd() if suite.is_relative_to(Path.cwd()) else suite.parent
    command = [sys.executable, "-m", "pytest", str(suite), "-q", "--color=no"]
    command += ["-p", "no:cacheprovider", "-o", "addopts=", "--mono3d-update-baseline"]
    command.append(
        "--mono3d-no-cache"
        if arguments.no_cache
        else f"--mono3d-cache-dir={os.path.abspath(arguments.cache_dir)}"
    )
    if workers > 1:
        command.append(f"-n{workers}")
    if not arguments.force:
        command.append("--mono3d-keep-baselines")
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_ADDOPTS", "PYTEST_XDIST"))
    }
    environment |= {"PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    outcome = [
        line for line in done.stdout.splitlines() if line.startswith(("baseline ", "ERROR: mono3d"))
    ]
    if done.returncode or not outcome:
        raise Mono3DError(
            "the baseline was not recorded:\n"
            + ("\n".join(outcome) or done.stdout[-4000:] + done.stderr)
        )
    return outcome[0]
