"""Writes that either happen whole or leave the old file alone."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from heedful.errors import HeedfulError

PARTIAL, _LOCK = ".heedful-partial", ".lock"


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


def holds_nothing(folder: Path) -> bool:
    """Whether it is absent, or has only what a kill before the first write would leave."""
    leftovers = folder.is_dir() and all(path.name == _LOCK or path.name.endswith(PARTIAL) for path in folder.iterdir())
    return leftovers or not folder.exists()


def locked(folder: Path) -> AbstractContextManager[object]:
    """Make the folder, and keep other processes out of it."""
    import filelock

    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            return filelock.FileLock(folder / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise HeedfulError(f"Another process is training in {folder}. Wait for it, or stop it.") from None
