"""heedful attention"""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.cli.loading import typed_text
from heedful.errors import HeedfulError

if TYPE_CHECKING:
    from heedful.attention_maps import Head

log = logging.getLogger(__name__)


def attention(
    text: Annotated[str, Argument(help="One sentence, in quotes.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the figures, explorer.html and attention.npz.")],
    model: options.Model = "bundled",
    target: Annotated[str | None, Option(metavar="TEXT", help="Show this translation, not the model's own.")] = None,
    heads: Annotated[
        list[str] | None,
        Option("--head", metavar="cross:1.0", help="Kind, layer and head for the highlights figure. Repeat for more."),
    ] = None,
    words: Annotated[bool, Option("--words", help="Merge pieces into words in the figures of every head.")] = False,
    formats: Annotated[str, Option("--format", metavar="LIST", help="Any of png, svg and pdf.")] = "png,svg",
    encoding: options.Encoding = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Draw what every head does on one sentence, and print the translation."""
    from heedful.analysis.roles import head_roles
    from heedful.inspection import attention_maps
    from heedful.runtime import Runtime
    from heedful.trained import Trained
    from heedful.views.attention_files import write_attention_files

    chosen = [_head(name) for name in heads or ()]
    trained = Trained.load(model, Runtime(threads, device, precision))
    forced = None if target is None else typed_text(target, encoding)
    maps = attention_maps(trained, typed_text(text, encoding), forced)
    roles = head_roles(trained, maps)
    suffixes = [suffix.strip() for suffix in formats.lower().split(",")]
    written = write_attention_files(maps, out, roles, formats=suffixes, heads=chosen, by_word=words)
    if maps.cross.size:
        print(maps.target)
    log.info("Wrote %d files. Open %s in a browser.", len(written), written[0])


def _head(name: str) -> "Head":
    from heedful.attention_maps import KINDS, Head

    for kind in KINDS:
        if match := re.fullmatch(rf"{kind}:(\d{{1,4}})\.(\d{{1,4}})", name.lower()):
            return Head(kind, int(match[1]), int(match[2]))
    raise HeedfulError(
        f"--head cannot be {name!r}. Give a kind ({', '.join(KINDS)}), a layer and a head, as in cross:1.0."
    )
