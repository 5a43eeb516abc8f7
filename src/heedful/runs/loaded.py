"""A model of any kind with its vocabulary, ready to compute."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from heedful.backend import Backend
from heedful.config import Config, Runtime
from heedful.data.vocabulary import Vocabulary, normalise
from heedful.errors import HeedfulError, log
from heedful.models.protocol import Network
from heedful.runs.folder import BUNDLED, KINDS, Description, Run


@dataclass(frozen=True)
class LoadedModel:
    model: Network
    vocabulary: Vocabulary
    description: Description
    backend: Backend
    kind: ClassVar[str | None] = None  # The only kind of run that a subclass loads.

    @classmethod
    def load(cls, name: str | Path, runtime: Runtime) -> Self:
        backend, run = Backend.start(runtime, training=False), Run.named(name)
        description = run.description()
        cls._check(description, name)
        vocabulary = run.vocabulary()
        model = run.model(description.config, len(vocabulary))
        if name == BUNDLED:
            log.warning("Using the bundled English→German model. It knows image captions; non-commercial use only.")
        elif not run.finished:
            log.warning("%s is unfinished: using its latest checkpoint.", name)
        return cls(model.to(backend.device).eval(), vocabulary, description, backend)

    @classmethod
    def of(cls, trained: "LoadedModel") -> Self:
        cls._check(trained.description, "The run")
        return cls(**vars(trained))

    @classmethod
    def _check(cls, description: Description, name: str | Path) -> None:
        if cls.kind not in (None, description.kind):
            held, wanted = KINDS[description.kind], KINDS[str(cls.kind)]
            raise HeedfulError(f"{name} holds {held.what}, not {wanted.what}. Use it with {held.use}.")

    @property
    def config(self) -> Config:
        return self.description.config

    def text(self, pieces: Sequence[int]) -> str:
        return normalise(self.vocabulary.decode(pieces))  # Byte pieces could spell a line break.
