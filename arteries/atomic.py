"""Files that are either whole or absent, whenever the writer dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

PARTIAL_PREFIX = ".partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f"{PARTIAL_PREFIX}{uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """A full network disk may say so only now."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
