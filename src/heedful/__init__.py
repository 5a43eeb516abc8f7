"""Attention Is All You Need, from scratch. The names in `__all__` are the public API; every module is internal."""

from typing import TYPE_CHECKING, Any

from heedful.errors import HeedfulError

if TYPE_CHECKING:
    from heedful.api import Attention, Model, load, train

__all__ = ["Attention", "HeedfulError", "Model", "load", "train"]


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, and `heedful --help` should not."""
    if name not in __all__:
        raise AttributeError(f"module 'heedful' has no attribute {name!r}")
    from heedful import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
