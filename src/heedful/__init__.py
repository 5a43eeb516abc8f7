"""Attention Is All You Need, from scratch. The names in `__all__` are the public API; other modules are internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from heedful.errors import HeedfulError

if TYPE_CHECKING:
    from heedful import nn
    from heedful.api import Attention, Model, PairScore, Translation, Vocabulary, clean, compare, load, score, train

__all__ = [
    "Attention",
    "HeedfulError",
    "Model",
    "PairScore",
    "Translation",
    "Vocabulary",
    "clean",
    "compare",
    "load",
    "nn",
    "score",
    "train",
]


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, and `heedful --help` should not."""
    if name not in __all__:
        raise AttributeError(f"module 'heedful' has no attribute {name!r}")
    if name == "nn":
        return import_module("heedful.nn")
    return getattr(import_module("heedful.api"), name)


def __dir__() -> list[str]:
    return __all__
