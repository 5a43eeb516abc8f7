"""heedful train, and heedful pretrain"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from heedful.cli import options
from heedful.config import Changes, Runtime


def train(
    runtime: Runtime,
    changes: Changes,
    corpus: options.Corpus,
    out: options.Out,
    dev: options.Dev = None,
    pair: options.Pair = None,
    preset: options.Preset = "quick",
    arch: Annotated[str | None, Option(help="transformer, lstm or convs2s.", show_default="transformer")] = None,
    init: Annotated[str | None, Option(metavar="RUN", help="Go on from this translator or pretrained encoder.")] = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a translator, or resume training."""
    from heedful import api

    data: dict[str, Any] = {"dev": dev, "pair": pair, "encoding": encoding}
    api.train(corpus, out, preset=preset, arch=arch, init=init, settings=changes, **data, **vars(runtime))


def pretrain(
    runtime: Runtime,
    changes: Changes,
    files: Annotated[list[Path], Argument(metavar="TEXTFILE...", help="A sentence a line, in both languages.")],
    out: options.Out,
    preset: options.Preset = "quick",
    encoding: options.Encoding = None,
) -> None:
    """Teach an encoder to restore masked words, for `train --init` to start from."""
    from heedful import api

    api.pretrain(files, out, preset, changes, encoding, runtime)
