"""`mono3d eval`."""

import time
from argparse import Namespace
from functools import partial
from pathlib import Path

from ..render.output import MATCHES_START, left_from_earlier, write_evaluation_reports
from ..store.atomic import staged
from ..store.replacing import require_replaceable
from ..store.table_files import MATCHES_FILE
from ..wording import counted, listing, printable
from .overrides import config_of
from .process_pool import map_on_pool
from .workers import evaluator, workers_for_parts


def run_eval(arguments: Namespace) -> None:
    config = config_of(arguments)
    folder = Path(config.output.save_path.replace("{timestamp}", time.strftime("%Y%m%d_%H%M%S")))
    require_replaceable(folder / MATCHES_FILE, MATCHES_START, arguments.force)
    with staged() as staging:
        with staging.open(folder / MATCHES_FILE) as file:
            result = evaluator(arguments, file)(config)
        write_evaluation_reports(
            staging,
            folder,
            result.figures,
            result.report,
            config.output,
            arguments.save_detailed_matches,
            each=partial(map_on_pool, workers_for_parts(config, result.table)),
        )
    print(result)
    print(f"\nWritten to {printable(folder)}")
    if older := left_from_earlier(folder, staging.pending.values()):
        print(f"Note: that folder also holds an earlier run's {listing(older)}")
    if config.gates:
        print(
            f"Note: the suite's gates were not run ({counted(len(config.gates), 'gate')}); pytest runs them"
        )
