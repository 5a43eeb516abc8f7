"""A trained translator, as Python users meet it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, overload

from heedful.attention.inspector import Inspector
from heedful.attention.maps import AttentionMaps
from heedful.config import Runtime
from heedful.data.in_memory import CorpusLike
from heedful.errors import log
from heedful.inference.translator import Translator
from heedful.runs.folder import BUNDLED

if TYPE_CHECKING:
    from heedful.views.labels import Roles


@dataclass(frozen=True, repr=False)
class Attention(AttentionMaps):
    """Every head's weights on one sentence pair. In a notebook it shows itself as the explorer."""

    roles: "Roles | None" = field(default=None)

    def save(self, folder: str | Path) -> list[Path]:
        """Write the figures, explorer.html and attention.npz."""
        from heedful.views.attention_files import write_attention_files

        return write_attention_files(self, folder, self.roles)

    def _repr_html_(self) -> str:
        from heedful.views.explorer import notebook_html

        return notebook_html(self, self.roles)

    def __repr__(self) -> str:
        return f"Attention({self.source!r} → {self.target!r})"


class Model:
    """A trained translator. Get one from `load` or `train`."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._inspector = Inspector(translator)

    @overload
    def translate(self, lines: str, beam: int | None = None) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, lines: Iterable[str], beam: int | None = None) -> list[str]: ...
    def translate(self, lines: str | Iterable[str], beam: int | None = None) -> str | list[str]:
        """One translation for each line, or for a single string."""
        if isinstance(lines, str):
            return self._translator.translate([lines], beam)[0]
        return self._translator.translate(list(lines), beam)

    def n_best(self, lines: Iterable[str], count: int, beam: int | None = None) -> list[list[str]]:
        """`count` translations for each line, best first."""
        return self._translator.n_best([lines] if isinstance(lines, str) else list(lines), beam, count)

    def evaluate(
        self, corpus: CorpusLike, *, beam: int | None = None, pair: str | None = None, encoding: str | None = None
    ) -> dict[str, float | str]:
        """`bleu`, `chrf`, `signature` and `nll` on a corpus, and how many `pairs` were scored."""
        from heedful.inference.metrics import Scorer

        whole = self._translator.read(corpus, pair, encoding)
        scored = whole.without_empty_sides()
        if len(scored) < len(whole):
            log.warning("Left out %d of %d pairs, for an empty side.", len(whole) - len(scored), len(whole))
        scorer = Scorer(scored.targets, scored.pair[1], scored.tokenised)
        scores = scorer.scores(self.translate(scored.sources, beam))
        return scores | {"nll": self._translator.nll(scored), "pairs": len(scored)}

    def attention(self, text: str, target: str | None = None) -> Attention:
        """What every head does on `text` and its translation, or on a `target` of your own."""
        found = self._inspector.inspect(text, target)
        for warning in found.warnings:
            log.warning("%s", warning)
        return Attention(**vars(found.maps), roles=found.roles)

    def __repr__(self) -> str:
        description = self._translator.description
        return f"Model({'→'.join(description.pair)}, trained on {description.inputs['corpus']})"


def load(
    run: str | Path = BUNDLED, *, threads: int | None = None, device: str = "auto", precision: str = "auto"
) -> Model:
    """Open a run folder, or the English→German model inside the package."""
    return Model(Translator.load(run, Runtime(threads, device, precision)))
