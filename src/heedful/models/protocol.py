"""All that search and training know of a model."""

from abc import ABC, abstractmethod
from typing import Generic, Protocol, Self, TypeVar

from torch import Tensor, nn


class DecodingState(Protocol):
    def select(self, rows: Tensor) -> Self:
        """The state of these rows, in this order. A row may repeat."""


State = TypeVar("State", bound=DecodingState)


class EncoderDecoder(nn.Module, ABC, Generic[State]):
    @abstractmethod
    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Hidden states [batch, position, width] for a whole target at once."""

    @abstractmethod
    def start(self, source: Tensor) -> State:
        """Read the sources [batch, position], ready for the first step."""

    @abstractmethod
    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Hidden states [batch, width] after one more token [batch]."""

    @property
    @abstractmethod
    def output_weight(self) -> Tensor:
        """[piece, width]: the matrix that turns hidden states into logits."""
