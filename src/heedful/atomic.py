"""Writes that either happen whole or leave the old file alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from heedful.errors import HeedfulError

PARTIAL = ".heedful-partial"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk, or any other failure to write, into one clear message."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HeedfulError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is intact. "
            "Free some space or mend the path, then run the command again."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write the new content."""
    partial = path.with_name(f".{path.name}{PARTIAL}")
    with writing(path):
        try:
            partial.touch()
            mode = partial.stat().st_mode
            yield partial
            partial.chmod(mode)  # safetensors makes its files private.
            with partial.open("ab") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
