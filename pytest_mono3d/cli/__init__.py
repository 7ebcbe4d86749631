"""`mono3d`: a thin front on the same engine. A command's module loads only when it runs."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from ..errors import Mono3DError
from ..memory import keep_freed_memory
from .arguments import parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. 0 on success, 2 on bad input or usage."""
    arguments = parser().parse_args(argv)
    try:
        module = import_module(f"{__name__}.{arguments.module}")
        return int(getattr(module, f"run_{arguments.command.replace('-', '_')}")(arguments) or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Mono3DError, OSError, MemoryError) as error:
        print(f"mono3d: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("mono3d: interrupted", file=sys.stderr)
        return 130


def run() -> NoReturn:
    # We call no BLAS, and its idle threads slow the start and make forking unsafe.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps much more memory in each worker, and is no faster here.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # That allocator starts a thread even when it is unused, and Python warns of a fork beside one.
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
    # JSON input and listings make millions of small objects, none of them in a cycle.
    gc.set_threshold(100_000)
    keep_freed_memory()
    # CI cancels a job with SIGTERM; unwind as for Ctrl-C, so that no temporary file stays.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = main()
    gc.freeze()  # The last collection would only delay the exit.
    sys.exit(code)
