"""heedful attention, and heedful align: what one pass of the model attended to."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.config import Runtime
from heedful.errors import HeedfulError, log

if TYPE_CHECKING:
    from heedful.attention.maps import Head


def attention(
    runtime: Runtime,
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
) -> None:
    """Draw what every head does on one sentence, and print the translation."""
    from heedful.attention.roles import head_roles
    from heedful.attention.sentence import attention_maps
    from heedful.runs.loaded import LoadedModel
    from heedful.views.attention_files import write_attention_files

    chosen = [_head(name) for name in heads or ()]
    trained = LoadedModel.load(model, runtime)
    forced = None if target is None else options.typed_text(target, encoding)
    maps = attention_maps(trained, options.typed_text(text, encoding), forced)
    roles = head_roles(trained, maps)
    written = write_attention_files(maps, out, roles, formats=formats.split(","), heads=chosen, by_word=words)
    if maps.cross.size:
        print(maps.target)
    log.info("Wrote %d files. Open %s in a browser.", len(written), written[0])


def _head(name: str) -> "Head":
    from heedful.attention.maps import KINDS, Head

    for kind in KINDS:
        if match := re.fullmatch(rf"{kind}:(\d{{1,4}})\.(\d{{1,4}})", name.lower()):
            return Head(kind, int(match[1]), int(match[2]))
    raise HeedfulError(
        f"--head cannot be {name!r}. Give a kind ({', '.join(KINDS)}), a layer and a head, as in cross:1.0."
    )


def align(
    runtime: Runtime,
    corpus: options.Corpus,
    model: options.Model = "bundled",
    pair: options.Pair = None,
    layer: Annotated[int, Option(help="The decoder layer to read. Later ones tend to look ahead.")] = 0,
    step: Annotated[
        str, Option(help="Read where the target word is the 'input', or the 'output': for briefly trained models.")
    ] = "input",
    encoding: options.Encoding = None,
) -> None:
    """Print i-j links from source word i to target word j, a line a pair."""
    from heedful.attention import alignment
    from heedful.inference.translator import Translator

    translator = Translator.load(model, runtime)
    for links in alignment.align(translator, translator.read(corpus, pair, encoding), layer, step):
        print(" ".join(f"{i}-{j}" for i, j in sorted(links)))
