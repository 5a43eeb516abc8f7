"""Paths as users type them."""

import os
from pathlib import Path


def expand_home(path: str | os.PathLike[str]) -> Path:
    """With `~` spelled out. `Path.expanduser` would raise for a name such as ~draft.csv, which names no user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
