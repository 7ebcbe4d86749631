"""`mono3d worst`."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..analysis.figures import Figures
from ..analysis.ranking import is_measured, worsened_subjects, worst_subjects
from ..api.sources import open_models
from ..config.settings import Config
from ..config.yaml_text import parse_value
from ..document import section_text
from ..engine.lining_up import pair_tables
from ..errors import ConfigError
from ..gates.lookup import find_slice, usable
from ..measures import all_listings
from ..readers.dataset import find_dataset
from ..render.listings import as_json
from ..render.worst_text import statistics_section
from ..store.atomic import write_whole
from ..store.replacing import require_replaceable
from ..views.object_table import object_table
from ..views.worst_list import listing_statistics, worst_listing, worst_objects
from ..wording import counted, printable, suggestion
from .inputs import baseline_source, model_source
from .workers import evaluator

_PRINTED_WITH_OUTPUT = 20
_LISTING_START = rb'\{\s*"error":.*"since_baseline":'


def run_worst(arguments: Namespace) -> None:
    if arguments.output:
        require_replaceable(Path(arguments.output), _LISTING_START, arguments.force)
    model = model_source(arguments, needs_labels=False)
    sources = [baseline_source(arguments, model), model] if arguments.baseline else [model]
    if (listing := all_listings().get(arguments.error)) is None:
        raise ConfigError(
            f"--error: unknown {arguments.error!r}; {suggestion(arguments.error, all_listings())}"
        )
    if listing.needs_baseline and not arguments.baseline:
        raise ConfigError(f"--error {arguments.error} is about two models, so it needs --baseline")
    evaluate = evaluator(arguments)
    *old, table = (opened.table for opened in open_models(sources, evaluate))
    if "labels.frame" not in table:
        raise ConfigError("a stored baseline holds no objects to list; pass it as --baseline")
    stated = _slice_keys(arguments)
    where = find_slice(table, usable(listing, table.settings, stated), stated)
    pairing = pair_tables(old[0], table, max_uncovered=1) if old else None
    figures = pairing.new if pairing else Figures(table)
    ranking = (
        worsened_subjects(pairing, listing, where)
        if pairing
        else worst_subjects(figures, listing, where)
    )
    if arguments.threshold is not None and is_measured(listing):
        ranking = ranking.take(ranking.badness > arguments.threshold)
    chosen = ranking.top(arguments.top_k, arguments.per_case)
    shown = chosen[:_PRINTED_WITH_OUTPUT] if arguments.output else chosen
    print(section_text(object_table(ranking, listing, shown, pairing is not None)))
    statistics = listing_statistics(ranking, listing, where.count(figures.tally(listing).subjects))
    objects = (
        worst_objects(ranking, chosen, pairing.old.table if pairing else None)
        if arguments.output
        else []
    )
    for caveat in pairing.caveats if pairing else ():
        print(f"Note: {caveat}")
    if arguments.stats:
        print(f"\n{section_text(statistics_section(statistics))}")
    if isinstance(model, Config) and objects:
        dataset = find_dataset(model)
        for item in objects:
            item.image_stems = dataset.image_stems(item.case, item.frame)
    if arguments.output:
        since_baseline = pairing is not None and not listing.needs_baseline
        found = worst_listing(arguments.error, since_baseline, statistics, objects, table.settings)
        write_whole(Path(arguments.output), as_json(found))
        path = printable(shlex.quote(arguments.output))
        print(f"\n{counted(len(objects), 'object')} written to {path}. To draw them:")
        print(f"  mono3d plot --input {path} --top-k 10")


def _slice_keys(arguments: Namespace) -> dict[str, Any]:
    where = {}
    for condition in arguments.where or ():
        name, equals, value = condition.partition("=")
        if not equals:
            raise ConfigError(
                f"--where takes NAME=VALUE, such as 'occlusion=[0, 1]'; got {condition!r}"
            )
        where[name.strip()] = parse_value(value)
    ranges = {"distance": arguments.distance, "lateral": arguments.lateral}
    return {
        "class": arguments.class_name,
        **ranges,
        "cases": arguments.case,
        "tags": arguments.tag,
        "where": where or None,
    }
