"""Training from Python, and the entry points that the training commands call."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import nn

from heedful.api.model import Model
from heedful.backend import Backend
from heedful.config import Changes, Config, Runtime, asked_changes, override
from heedful.config.presets import LANGUAGE_MODEL, PRETRAINING, preset_settings
from heedful.data.corpus import Corpus
from heedful.data.in_memory import Corpora
from heedful.data.mixing import Weights
from heedful.data.reading import read_training_data
from heedful.errors import HeedfulError, log
from heedful.inference.translator import Translator
from heedful.runs.folder import BUNDLED, Run
from heedful.runs.loaded import LoadedModel
from heedful.runs.safe_writes import write_whole

if TYPE_CHECKING:
    from heedful.training.task import TaskData


def train(
    corpus: Corpora,
    out: str | Path,
    *,
    dev: Corpora | None = None,
    weights: Weights | None = None,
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
    parts: Mapping[str, type[nn.Module]] | None = None,
) -> Model | None:
    """Train, or resume, as `heedful train` does. Under torchrun only the first rank gets the model back."""
    from heedful.training.translation import ParallelText, resolve_config

    changes = asked_changes(config, settings, minutes, steps, seed) | ({} if arch is None else {"model.arch": arch})
    runtime = Runtime(threads, device, precision, parts)
    start = None if init is None else LoadedModel.load(init, Runtime(device="cpu"))
    recipe = resolve_config(preset, changes, start)
    if pair is None and start and start.description.kind == "translation":
        pair = "-".join(start.description.pair)
    data = read_training_data(corpus, dev=dev, weights=weights, pair=pair, encoding=encoding)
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
    for_translators = ("model.arch", "train.bpe_dropout", "train.r_drop", "train.copy_rate", "train.casual_rate")
    for key in changes:
        if key in (*for_translators, absent_stack) or key.startswith("search."):
            raise HeedfulError(f"{key} has no effect on {job}. Leave it out.")
    return override(base, changes)


def _run_job(
    task_data: "TaskData", recipe: Config, preset: str, changes: Changes, out: str | Path, runtime: Runtime
) -> tuple[Run, Any]:
    from heedful.training.job import Job

    if out == BUNDLED:
        raise HeedfulError(f"'{BUNDLED}' names the model inside the package. Choose another --out, or ./{BUNDLED}.")
    run = Run.named(out)
    request = json.dumps([preset.lower(), {key: str(value) for key, value in changes.items()}], sort_keys=True)
    if task := Job(task_data, recipe, request, run, Backend.start(runtime, training=True)).train():
        from heedful.views.charts import learning_charts, picture

        write_whole(run.curve, picture(learning_charts(run.metrics())))
        log.info("Saved %s, with its learning curve in %s.", run.folder, run.curve)
    return run, task


def _leave_samples(run: Run, translator: Translator, dev: Corpus) -> None:
    shown = dev.select(sorted(range(len(dev)), key=lambda index: len(dev.sources[index]) > 200)[:3])
    rows = zip(shown.sources, translator.translate(shown.sources), shown.targets, strict=True)
    samples = "\n".join(
        f"source     {source}\nmodel      {ours}\nreference  {target}\n" for source, ours, target in rows
    )
    write_whole(run.samples, samples.encode())
    log.info("\n%s", samples)
