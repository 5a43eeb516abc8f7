"""heedful train, and heedful pretrain"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.config import asked_changes


def train(
    corpus: Annotated[str, Argument(help="A name such as multi30k or copy, a prefix of two files, or one file.")],
    out: options.Out,
    dev: options.Dev = None,
    pair: options.Pair = None,
    preset: options.Preset = "quick",
    arch: Annotated[str | None, Option(help="transformer, lstm or convs2s.", show_default="transformer")] = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    init: Annotated[str | None, Option(metavar="RUN", help="Go on from this translator or pretrained encoder.")] = None,
    config: options.Config = None,
    changes: options.Set = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train a translator, or resume training."""
    settings = options.settings(changes)
    from heedful import api

    api.train(
        corpus, out, dev=dev, pair=pair, preset=preset, arch=arch, minutes=minutes, steps=steps, seed=seed, init=init,
        config=config, settings=settings, encoding=encoding, threads=threads, device=device, precision=precision,
    )  # fmt: skip


def pretrain(
    files: Annotated[list[Path], Argument(metavar="TEXTFILE...", help="A sentence a line, in both languages.")],
    out: options.Out,
    preset: options.Preset = "quick",
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    config: options.Config = None,
    changes: options.Set = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Teach an encoder to restore masked words, for `train --init` to start from."""
    asked = asked_changes(config, options.settings(changes), minutes, steps, seed)
    from heedful import api
    from heedful.runtime import Runtime

    api.pretrain(files, out, preset, asked, encoding, Runtime(threads, device, precision))
