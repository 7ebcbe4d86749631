"""`mono3d parity`."""

import os
import shlex
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from ..config.settings import NO_LABELS, USUAL_RANGES, Config
from ..document import as_text
from ..engine.lining_up import pair_tables
from ..engine.loading import load_config
from ..errors import ConfigError, InputError
from ..render.listings import as_json
from ..render.parity_text import parity_document
from ..store.atomic import staged
from ..store.replacing import require_replaceable
from ..views.parity_report import parity_report
from ..wording import printable
from .overrides import overrides_of
from .workers import evaluator

_REPORT_START = rb'\{\s*"format_version":[^\n]*\s*"model1_name":'


def run_parity(arguments: Namespace) -> None:
    folder = Path(arguments.output_dir)
    require_replaceable(folder / "parity_report.json", _REPORT_START, arguments.force)
    configs = _configs(arguments)
    evaluate = evaluator(arguments)
    old, new = (evaluate(config).table for config in configs)
    pairing = pair_tables(old, new, max_uncovered=1)
    report, listings = parity_report(pairing, _names(arguments))
    paths = {name: folder / "worst" / f"{name.removeprefix('parity_')}.json" for name in listings}
    with staged() as staging:
        staging.write(folder / "parity_report.json", as_json(report))
        staging.write(folder / "parity_report.txt", as_text(parity_document(report, brief=False)))
        for name, listing in listings.items():
            staging.write(paths[name], as_json(listing))
    print(as_text(parity_document(report, brief=True)))
    print(f"Written to {printable(folder)}")
    listed = [name for name in ("parity_longitudinal", *listings) if report["worst"].get(name)]
    if listed:
        print(f"To draw the worst pairs, give `plot` a file from {printable(folder / 'worst')}:")
        print(printable(f"  mono3d plot --input {shlex.quote(str(paths[listed[0]]))} --top-k 10"))


def _configs(arguments: Namespace) -> tuple[Config, Config]:
    """Both are read with one config. Its labels give only defaults, such as the classes' names."""
    for path in (arguments.baseline, arguments.model):
        if not os.path.exists(os.path.expanduser(path)):
            raise InputError(f"{printable(path)}: no such file or folder")
    stated = load_config(
        arguments.config or {}, overrides_of(arguments) | {"dataset.det_path": arguments.model}
    )
    stated = replace(stated, gates=(), baseline=None)
    overrides: dict[str, object] = {"dataset.gt_format": NO_LABELS}
    if not stated.metrics_3d.distance_ranges:
        overrides["metrics_3d.distance_ranges"] = USUAL_RANGES
    new = load_config(stated, overrides)
    old = load_config(new, {"dataset.det_path": arguments.baseline})
    if old.dataset.det_path == new.dataset.det_path:
        raise ConfigError(f"A and B are the same results, {printable(new.dataset.det_path)}")
    return old, new


def _names(arguments: Namespace) -> tuple[str, str]:
    old, new = (Path(path).absolute().name for path in (arguments.baseline, arguments.model))
    return (old, new) if old != new else (arguments.baseline, arguments.model)
