"""Keep the C allocator from undoing its own work."""

from functools import cache


@cache  # A second block would come from the heap, and have to be zeroed.
def keep_freed_memory() -> None:
    """Freeing one large block teaches glibc to keep that much between batches.

    Otherwise it hands each batch's arrays back, and faulting them in again slows the run.
    """
    bytes(30 << 20)
