"""heedful train"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.errors import HeedfulError
from heedful.presets import PRESETS


def train(
    corpus: Annotated[str, Argument(help="A name such as multi30k or copy, a prefix of two files, or one file.")],
    out: Annotated[str, Option(metavar="RUN", help="The run folder. The same command resumes it.")],
    dev: options.Dev = None,
    pair: options.Pair = None,
    preset: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(PRESETS)}.")] = "quick",
    arch: Annotated[str | None, Option(help="The architecture.", show_default="transformer")] = None,
    minutes: Annotated[float | None, Option(help="Train for this long.", show_default="3 for quick")] = None,
    steps: Annotated[int | None, Option(help="Or for this many updates: then a seed repeats a run.")] = None,
    seed: Annotated[int | None, Option(help="For the weights, the batches and dropout.", show_default="1")] = None,
    init: Annotated[str | None, Option(metavar="RUN", help="Go on from this model, or from 'bundled'.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings that replace the preset's.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting, such as model.heads=8. Repeatable.")
    ] = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train a translator, or resume training."""
    settings = dict(map(_setting, changes or []))
    from heedful import api

    api.train(
        corpus,
        out,
        dev=dev,
        pair=pair,
        preset=preset,
        arch=arch,
        minutes=minutes,
        steps=steps,
        seed=seed,
        init=init,
        config=config,
        settings=settings,
        encoding=encoding,
        threads=threads,
        device=device,
        precision=precision,
    )


def _setting(change: str) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise HeedfulError(f"--set needs KEY=VALUE, as in --set model.heads=8, not {change!r}.")
    return key.strip(), value
