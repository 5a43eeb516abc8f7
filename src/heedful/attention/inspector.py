"""Open any `--model`, and ask what it does with a text. The commands and the server use nothing else.

inspector = Inspector.open("bundled", Runtime())
found = inspector.inspect("A dog runs.", heads_off=["cross:1.0"])
found.translation, found.maps.cross, found.steps[0].likeliest, found.alternatives, found.roles, found.warnings
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from heedful.attention.corpus_weights import kinds_of
from heedful.attention.hooks import attention_layers, gate
from heedful.attention.maps import Head, Kind, Reading
from heedful.attention.roles import head_roles, knows_examples
from heedful.attention.sentence import attention_maps, read_sentence
from heedful.config import Runtime
from heedful.errors import HeedfulError
from heedful.inference.translator import Translator
from heedful.runs.loaded import LoadedModel

Roles = Mapping[Kind, list[list[str]]]  # [layer][head] -> what the head was measured to do.


@dataclass(frozen=True)
class Inspection(Reading):
    """A `Reading`, with what is known of the heads."""

    translation: str | None  # The target that the maps show: the one given, or the model's own. None if it has none.
    roles: Roles
    roles_note: str  # A sentence that says what the roles were measured on.


class Inspector:
    """One open model. Several threads may use it at once."""

    def __init__(self, loaded: LoadedModel, name: str = "") -> None:
        self.loaded = loaded
        self.name = name

    @staticmethod
    def open(name: str | Path, runtime: Runtime) -> "Inspector":
        """`name` is anything that `--model` takes."""
        return Inspector(LoadedModel.load(name, runtime), str(name))

    @property
    def translates(self) -> bool:
        return self.loaded.description.kind == "translation"

    @property
    def pair(self) -> tuple[str, str]:
        """The source and target language, or empty strings where they are not known."""
        return self.loaded.description.pair

    @property
    def shape(self) -> dict[Kind, tuple[int, int]]:
        """For each kind of attention that the model has: its layers, and the heads in each."""
        heads = self.loaded.config.model.heads
        return {kind: (len(attention_layers(self.loaded.model, kind)), heads) for kind in kinds_of(self.loaded)}

    def translate(self, lines: Sequence[str]) -> list[str]:
        """As `heedful translate` does, in batches."""
        return Translator.of(self.loaded).translate(lines)

    def n_best(self, lines: Sequence[str], count: int) -> list[list[str]]:
        """`count` translations of each line, best first."""
        return Translator.of(self.loaded).n_best(lines, count=count)

    def inspect(
        self, text: str, target: str | None = None, heads_off: Iterable[str] = (), with_roles: bool = True
    ) -> Inspection:
        """Translate and observe `text`, with the output of the heads named like `cross:1.0` set to zero.

        A head that is off still computes its weights, so it is still in the maps. Roles are those of the whole model.
        The first call measures them, which takes a moment. A mistake in the input raises HeedfulError.
        """
        scales = {kind: torch.ones(size) for kind, size in self.shape.items()}
        for head in map(Head.named, heads_off):
            layers, heads = self.shape.get(head.kind, (0, 0))
            if head.layer >= layers or head.head >= heads:
                raise HeedfulError(f"This model has no head {head.name}. Layers and heads count from 0.")
            scales[head.kind][head.layer, head.head] = 0
        with gate(self.loaded.model, {kind: scale for kind, scale in scales.items() if not scale.all()}):
            reading = read_sentence(self.loaded, text, target)
        roles: Roles
        if not with_roles:
            roles, note = {}, ""
        elif self.translates and knows_examples(Translator.of(self.loaded)):
            roles, note = self._roles, "Roles were measured on built-in English sentences, not on this one."
        else:
            roles, note = head_roles(self.loaded, reading.maps), "Roles were measured on this sentence alone."
        translation = reading.maps.target if self.translates else None
        return Inspection(**vars(reading), translation=translation, roles=roles, roles_note=note)

    @cached_property
    def _roles(self) -> Roles:
        return head_roles(self.loaded, attention_maps(self.loaded, "A"))
