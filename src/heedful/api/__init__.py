"""The public Python API. `docs/translating.md` describes it."""

from heedful.api.corpus import clean
from heedful.api.model import Attention, Model, load
from heedful.api.training import pretrain, train, train_language_model

__all__ = ["Attention", "Model", "clean", "load", "pretrain", "train", "train_language_model"]
