"""`mono3d export`."""

from argparse import Namespace
from pathlib import Path

from ..api.sources import open_models
from ..engine.lining_up import pair_tables
from ..store.atomic import staged
from ..store.replacing import require_replaceable
from ..views.object_rows import is_objects_file, write_objects
from ..wording import counted, printable
from .inputs import baseline_source, model_source
from .workers import evaluator


def run_export(arguments: Namespace) -> None:
    path = Path(arguments.output)
    # A Parquet file says what it holds only at its end, and the user's labels may be one.
    if not is_objects_file(path):
        require_replaceable(path, rb"\Z", arguments.force)
    model = model_source(arguments)
    sources = [baseline_source(arguments, model), model] if arguments.baseline else [model]
    evaluate = evaluator(arguments)
    *old, new = (opened.table for opened in open_models(sources, evaluate))
    pairing = pair_tables(old[0], new, max_uncovered=1) if old else None
    tables = (pairing.new.table, pairing.old.table) if pairing else (new, None)
    with staged() as staging, staging.open(path) as file:
        rows = write_objects(file, *tables)
    for caveat in pairing.caveats if pairing else ():
        print(f"Note: {caveat}")
    print(f"{counted(rows, 'row')} written to {printable(path)}")
