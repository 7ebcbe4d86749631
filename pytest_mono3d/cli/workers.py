"""How commands run an evaluation: in this process, on a pool or on a cluster."""

import math
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from ..api.evaluation import evaluate_dataset
from ..api.result import Result
from ..config.merging import ConfigSource
from ..config.settings import Config
from ..engine.batches import frames_in_a_case
from ..engine.loading import load_config
from ..errors import Mono3DError, needs_extra
from ..readers.dataset import Dataset, find_dataset
from ..store.atomic import writing
from .overrides import overrides_of
from .process_pool import pool
from .progress_bar import progress

# Below this, starting a pool takes longer than it saves.
_FRAMES_WORTH_A_POOL = 2000
_CONNECT_SECONDS = 10
_CGROUP = Path("/sys/fs/cgroup")
#: The files that hold a quota and its period, in versions 2 and 1 of cgroups.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


@contextmanager
def engine(arguments: Namespace) -> Iterator[Callable[[ConfigSource], Result]]:
    """Gives `evaluate`. Its results read from temporary files, so they last as long as this does."""
    workers = {k: v for k, v in overrides_of(arguments).items() if k.startswith("performance.")}
    cache_dir = (
        None if arguments.no_cache else os.path.abspath(os.path.expanduser(arguments.cache_dir))
    )

    def evaluate(source: ConfigSource) -> Result:
        config = source if isinstance(source, Config) else load_config(source, workers)
        dataset = find_dataset(config, cache_dir)
        spool_dir = None
        if not arguments.scheduler and _is_large(dataset):
            with writing(tempfile.gettempdir()):
                spool_dir = lasting.enter_context(tempfile.TemporaryDirectory(prefix="mono3d-"))
        running: AbstractContextManager[Executor | None]
        if arguments.scheduler:
            running = _cluster(arguments.scheduler)
        else:
            running = pool(worker_count(config, len(dataset)) if spool_dir else 1)
        with running as executor, progress(f"{config.stem}: cases", len(dataset)) as advance:
            return evaluate_dataset(config, dataset, executor, cache_dir, spool_dir, advance)

    with ExitStack() as lasting:
        yield evaluate


def _is_large(dataset: Dataset) -> bool:
    return frames_in_a_case(dataset) * len(dataset) >= _FRAMES_WORTH_A_POOL


def worker_count(config: Config, jobs: int) -> int:
    wanted = config.performance.num_workers
    return min(_usable_cpus(), jobs, jobs if wanted is None else wanted)


def _usable_cpus() -> int:
    """A container sees all of its host's CPUs, but may have a quota of only a few."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError):
            quota, period = " ".join((_CGROUP / name).read_text() for name in names).split()
            if quota.isdecimal():  # No quota is "max" or "-1".
                return min(seen, math.ceil(int(quota) / int(period)))
    return seen


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    with needs_extra("dask"):
        from concurrent.futures import CancelledError

        from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Mono3DError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            # An adaptive cluster starts workers only once it has work, so none is waited for.
            if not client.nthreads():
                print("The cluster has no worker yet; the work will wait for one.", file=sys.stderr)
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError, TimeoutError) as error:
            raise Mono3DError(
                f"the cluster at {address} did not finish the work: {error}"
            ) from error
