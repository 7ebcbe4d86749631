"""`mono3d worst`."""

import os
import shlex
from argparse import Namespace
from pathlib import Path

from ..api.loading import load_config
from ..api.output import EVALUATION, report_name
from ..api.sources import ModelSource, open_models
from ..config.settings import Config
from ..core.table import MatchTable
from ..errors import ConfigError
from ..figures.pairing import Pairing
from ..figures.ranking import MISSED
from ..figures.slices import Slice
from ..figures.worst import worst_listing
from ..formats.detailed import DETAILED_FILE
from ..gates.lookup import find, unmatched_cases
from ..reports.document import section_text
from ..reports.listings import as_json
from ..reports.worst import statistics_section, worst_section
from ..store.atomic import write_whole
from ..store.replacing import require_replaceable
from ..store.tables import MATCHES_FILE
from ..wording import counted, printable
from .engine import engine
from .overrides import config_of, overrides_of

_PRINTED_WITH_OUTPUT = 20
_LISTING_START = rb'\{\s*"error":.*"since_baseline":'


def run_worst(arguments: Namespace) -> None:
    if arguments.input and arguments.config:
        raise ConfigError("give --input or --config, not both")
    if arguments.output:
        require_replaceable(Path(arguments.output), _LISTING_START, arguments.force)
    model: ModelSource = arguments.input or config_of(arguments)
    if arguments.input and arguments.input.lower().endswith((".yaml", ".yml")):
        model = load_config(arguments.input, overrides_of(arguments))
    sources = [_baseline(arguments, model), model] if arguments.baseline else [model]
    name = "heading_strict" if arguments.error == "heading" else arguments.error
    with engine(arguments) as evaluate:
        *old, new = (opened.table for opened in open_models(sources, evaluate))
        if "objects.z" not in new.columns:
            raise ConfigError("a stored baseline holds no objects to list; pass it as --baseline")
        metric = f"{name}_mean" if name.startswith("iou") else "n_samples"
        _, where = find(
            new.settings,
            metric,
            arguments.class_name,
            arguments.distance,
            arguments.lateral,
            arguments.case,
        )
        _require_usable(name, where, new)
        pairing = Pairing(old[0], new, max_uncovered=1) if old else None
        found = worst_listing(
            pairing.new.table if pairing else new,
            pairing,
            name,
            where,
            arguments.top_k,
            arguments.per_case,
            arguments.threshold,
            with_statistics=True,
        )
    shown = found.objects[:_PRINTED_WITH_OUTPUT] if arguments.output else found.objects
    print(section_text(worst_section(name, found.since_baseline, shown)))
    for caveat in pairing.caveats if pairing else ():
        print(f"Note: {caveat}")
    if arguments.stats:
        print(f"\n{section_text(statistics_section(found))}")
    if arguments.output:
        write_whole(Path(arguments.output), as_json(found))
        path = printable(shlex.quote(arguments.output))
        print(f"\n{counted(len(found.objects), 'object')} written to {path}. To draw them:")
        print(f"  mono3d plot --input {path} --top-k 10")


def _baseline(arguments: Namespace, model: ModelSource) -> ModelSource:
    """A folder that holds no output of ours is the baseline's results, under the same config."""
    path: str = arguments.baseline
    if path.lower().endswith((".yaml", ".yml")):
        return load_config(
            path, {k: v for k, v in overrides_of(arguments).items() if k == "dataset.gt_path"}
        )
    ours = (MATCHES_FILE, DETAILED_FILE, report_name(EVALUATION, "json"))
    if isinstance(model, Config) and os.path.isdir(path) and not set(ours) & set(os.listdir(path)):
        return load_config(model, {"dataset.det_path": path})
    return path


def _require_usable(name: str, where: Slice, table: MatchTable) -> None:
    if problem := unmatched_cases(table, where):
        raise ConfigError(problem)
    if name == MISSED and not table.has_detections:
        raise ConfigError(
            f"detailed matches do not list misses; give the {MATCHES_FILE} or the config"
        )
