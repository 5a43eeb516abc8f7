"""All that the training loop and the job know of what they train."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from torch import Tensor, nn

from heedful.config import Config
from heedful.data.vocabulary import Vocabulary
from heedful.runs.folder import Description
from heedful.runs.loaded import LoadedModel

Pass = TypeVar("Pass")


class Update(NamedTuple, Generic[Pass]):
    """The data for one change of the weights."""

    passes: list[Pass]  # Each goes through the model once, and their gradients add up.
    tokens: int  # Real target tokens in them all.
    epochs: float  # How much of the corpus has been seen before it.
    following: tuple[int, int]  # Where to go on: the epoch, and the batch within it.


class Task(nn.Module, ABC, Generic[Pass]):
    summary: str  # What it trains on, for the user.

    def __init__(self, trained: LoadedModel) -> None:
        super().__init__()
        self.trained, self.model, self.recipe = trained, trained.model, trained.config.train
        self.dropouts, self.noise = [module for module in self.modules() if isinstance(module, nn.Dropout)], 1.0

    def ramp_noise(self, epochs: float) -> None:
        self.noise = self.recipe.ramp(epochs)
        for dropout in self.dropouts:
            dropout.p = self.trained.config.model.dropout * self.noise

    @abstractmethod
    def forward(self, data: Pass) -> tuple[Tensor, Tensor]:
        """The loss to minimise and the negative log-likelihood, each summed over the tokens."""

    @abstractmethod
    def updates(self, position: tuple[int, int], workers: int) -> Iterator[Update[Pass]]:
        """Without end, and the same from any position. Each has passes for all `workers`, if it has rows enough."""

    @abstractmethod
    def validate(self, tokens: float) -> dict[str, float]:
        """Scores on at most about this many held-out tokens, by their names in the metrics."""


class TaskData(ABC):
    """Text to learn from. It makes a vocabulary, and then a task for a model with that vocabulary."""

    @abstractmethod
    def describe(self, config: Config) -> Description: ...

    @abstractmethod
    def vocabulary(self, config: Config) -> Vocabulary: ...

    @abstractmethod
    def task(self, untrained: LoadedModel) -> Task[Any]: ...


def fingerprint(role: str, name: str, texts: Iterable[str]) -> dict[str, str]:
    """An entry in `Description.inputs`, by which resuming knows that the text is the same."""
    digest = hashlib.sha256()
    for text in texts:
        digest.update(f"{text}\0".encode(errors="replace"))
    return {role: name, f"{role}_digest": digest.hexdigest()}
