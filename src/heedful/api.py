"""The public Python API. `docs/translating.md` describes it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from heedful.atomic import write_whole
from heedful.attention_maps import AttentionMaps
from heedful.backend import Backend
from heedful.config import Changes, Config, Runtime, asked_changes, override
from heedful.corpus import Corpus, read_training_data
from heedful.errors import HeedfulError, log
from heedful.inspection import attention_maps
from heedful.presets import LANGUAGE_MODEL, PRETRAINING, preset_settings
from heedful.run import BUNDLED, Run
from heedful.trained import Trained
from heedful.translator import Translator

if TYPE_CHECKING:
    from heedful.training.task import Course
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
        self, corpus: str | Path, *, beam: int | None = None, pair: str | None = None, encoding: str | None = None
    ) -> dict[str, float | str]:
        """`bleu`, `chrf`, `signature` and `nll` on a corpus, and how many `pairs` were scored."""
        from heedful.metrics import Scorer

        whole = self._translator.read(_spec(corpus), pair, encoding)
        scored = whole.without_empty_sides()
        if len(scored) < len(whole):
            log.warning("Left out %d of %d pairs, for an empty side.", len(whole) - len(scored), len(whole))
        scorer = Scorer(scored.targets, scored.pair[1], scored.tokenised)
        scores = scorer.scores(self.translate(scored.sources, beam))
        return scores | {"nll": self._translator.nll(scored), "pairs": len(scored)}

    def attention(self, text: str, target: str | None = None) -> Attention:
        """What every head does on `text` and its translation, or on a `target` of your own."""
        from heedful.analysis.roles import head_roles

        maps = attention_maps(self._translator, text, target)
        return Attention(**vars(maps), roles=head_roles(self._translator, maps))

    def __repr__(self) -> str:
        description = self._translator.description
        return f"Model({'→'.join(description.pair)}, trained on {description.inputs['corpus']})"


def load(
    run: str | Path = BUNDLED, *, threads: int | None = None, device: str = "auto", precision: str = "auto"
) -> Model:
    """Open a run folder, or the English→German model inside the package."""
    return Model(Translator.load(run, Runtime(threads, device, precision)))


def train(
    corpus: str | Path,
    out: str | Path,
    *,
    dev: str | Path | None = None,
    pair: str | None = None,
    preset: str = "quick",
    arch: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    init: str | Path | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Model | None:
    """Train, or resume, as `heedful train` does. Under torchrun only the first rank gets the model back."""
    from heedful.training.translation import ParallelText, resolve_config

    changes = asked_changes(config, settings, minutes, steps, seed) | ({} if arch is None else {"model.arch": arch})
    runtime = Runtime(threads, device, precision)
    start = None if init is None else Trained.load(init, Runtime(device="cpu"))
    recipe = resolve_config(preset, changes, start)
    if pair is None and start and start.description.kind == "translation":
        pair = "-".join(start.description.pair)
    data = read_training_data(_spec(corpus), dev=None if dev is None else _spec(dev), pair=pair, encoding=encoding)
    if data.train.credit:
        log.info("Data: %s.", data.train.credit)
    run, task = _run_job(ParallelText(data, start), recipe, preset, changes, out, runtime)
    if not run.finished:
        return None
    translator = Translator.load(run.folder, runtime)
    if task:
        _leave_samples(run, translator, task.dev)
    return Model(translator)


def pretrain(
    files: list[Path], out: str | Path, preset: str, changes: Changes, encoding: str | None, runtime: Runtime
) -> None:
    """Internal: `heedful pretrain`."""
    from heedful.training.pretraining import Pretraining

    recipe = _fixed(preset_settings(preset) | PRETRAINING, changes, "model.decoder_layers", "pretraining")
    _run_job(Pretraining.read(files, encoding), recipe, preset, changes, out, runtime)


def train_language_model(
    file: Path, out: str | Path, dev: Path | None, changes: Changes, encoding: str | None, runtime: Runtime
) -> None:
    """Internal: `heedful lm train`."""
    from heedful.training.language import RunningText

    recipe = _fixed(LANGUAGE_MODEL, changes, "model.encoder_layers", "a language model")
    if not recipe.model.decoder_layers:
        raise HeedfulError("model.decoder_layers must be at least 1.")
    _run_job(RunningText.read(file, dev, encoding), recipe, "lm", changes, out, runtime)


def _fixed(base: Changes, changes: Changes, absent_stack: str, job: str) -> Config:
    for key in changes:
        if key in ("model.arch", absent_stack, "train.split_pieces", "train.agreement") or key.startswith("search."):
            raise HeedfulError(f"{key} has no effect on {job}. Leave it out.")
    return override(base, changes)


def _run_job(
    course: "Course", recipe: Config, preset: str, changes: Changes, out: str | Path, runtime: Runtime
) -> tuple[Run, Any]:
    from heedful.training.job import Job

    if out == BUNDLED:
        raise HeedfulError(f"'{BUNDLED}' names the model inside the package. Choose another --out, or ./{BUNDLED}.")
    run = Run.named(out)
    request = json.dumps([preset.lower(), {key: str(value) for key, value in changes.items()}], sort_keys=True)
    if task := Job(course, recipe, request, run, Backend.start(runtime, training=True)).train():
        from heedful.views.charts import learning_charts, picture

        write_whole(run.curve, picture(learning_charts(run.metrics())))
        log.info("Saved %s, with its learning curve in %s.", run.folder, run.curve)
    return run, task


def _spec(corpus: str | Path) -> str:
    """A Path is always a file, even if it is spelled like a named corpus."""
    return f"./{corpus}" if isinstance(corpus, Path) and len(corpus.parts) == 1 else str(corpus)


def _leave_samples(run: Run, translator: Translator, dev: Corpus) -> None:
    shown = dev.select(sorted(range(len(dev)), key=lambda index: len(dev.sources[index]) > 200)[:3])
    rows = zip(shown.sources, translator.translate(shown.sources), shown.targets, strict=True)
    samples = "\n".join(
        f"source     {source}\nmodel      {ours}\nreference  {target}\n" for source, ours, target in rows
    )
    write_whole(run.samples, samples.encode())
    log.info("\n%s", samples)
