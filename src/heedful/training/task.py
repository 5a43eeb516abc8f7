"""All that the training loop knows of what it trains."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from torch import Tensor, nn

Pass = TypeVar("Pass")


class Update(NamedTuple, Generic[Pass]):
    """The data for one change of the weights."""

    passes: list[Pass]  # Each goes through the model once, and their gradients add up.
    tokens: int  # Real target tokens in them all.
    epochs: float  # How much of the corpus has been seen before it.
    following: tuple[int, int]  # Where to go on: the epoch, and the batch within it.


class Task(nn.Module, ABC, Generic[Pass]):
    model: nn.Module

    @abstractmethod
    def forward(self, data: Pass) -> tuple[Tensor, Tensor]:
        """The loss to minimise and the negative log-likelihood, each summed over the tokens."""

    @abstractmethod
    def updates(self, position: tuple[int, int], workers: int) -> Iterator[Update[Pass]]:
        """Without end, and the same from any position. Each has passes for all `workers`, if it has rows enough."""

    @abstractmethod
    def validate(self, tokens: float) -> dict[str, float]:
        """Scores on at most about this many held-out tokens, by their names in the metrics."""
