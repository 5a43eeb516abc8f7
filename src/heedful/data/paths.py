"""Paths as users type them."""

import os
from pathlib import Path


def expand_home(path: str | os.PathLike[str]) -> Path:
    """With `~` spelled out. `Path.expanduser` would raise for a name such as ~draft.csv, which names no user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def can_name_a_file(path: str | os.PathLike[str]) -> bool:
    """False for a name with a NUL, or with a character that the file system's encoding lacks."""
    try:
        return b"\0" not in os.fsencode(path)
    except UnicodeEncodeError:
        return False
