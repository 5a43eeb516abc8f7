"""heedful attention, and heedful align: what the model attended to in one sentence pair."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.config import Runtime
from heedful.errors import log


def attention(
    runtime: Runtime,
    text: Annotated[str, Argument(help="One sentence, in quotes.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the figures, explorer.html and attention.npz.")],
    model: options.AnyModel = "bundled",
    target: Annotated[str | None, Option(metavar="TEXT", help="Show this translation, not the model's own.")] = None,
    heads: Annotated[
        list[str] | None,
        Option("--head", metavar="cross:1.0", help="Kind, layer and head for the highlights figure. Repeat for more."),
    ] = None,
    heads_off: Annotated[
        list[str] | None, Option("--head-off", metavar="cross:1.0", help="Switch this head off. Repeat for more.")
    ] = None,
    words: Annotated[bool, Option("--words", help="Merge pieces into words in the figures of every head.")] = False,
    formats: Annotated[str, Option("--format", metavar="LIST", help="Any of png, svg and pdf.")] = "png,svg",
    encoding: options.Encoding = None,
) -> None:
    """Draw what every head does on one sentence, and print the translation."""
    from heedful.analysis.inspector import Inspector
    from heedful.attention.maps import Head
    from heedful.views.attention_files import write_attention_files
    from heedful.views.explorer import Details

    highlighted = [Head.named(name) for name in heads or ()]
    inspector = Inspector.open(model, runtime)
    given = None if target is None else options.typed_text(target, encoding)
    found = inspector.inspect(options.typed_text(text, encoding), given, heads_off or ())
    for warning in found.warnings:
        log.warning("%s", warning)
    details = Details.of(found, given, heads_off or ())
    written = write_attention_files(
        found.maps, out, found.roles, formats=formats.split(","), heads=highlighted, by_word=words, details=details
    )
    if found.translation is not None:
        print(found.translation)
    log.info("Wrote %d files. Open %s in a browser.", len(written), written[0])


def align(
    runtime: Runtime,
    corpus: options.Corpus,
    model: options.AnyModel = "bundled",
    pair: options.Pair = None,
    layer: Annotated[int | None, Option(help="Read only this decoder layer.", show_default="all")] = None,
    step: Annotated[
        str | None,
        Option(
            help="Read one layer as it is, where the target word is the 'input' or the 'output'.",
            show_default="both, weighed by head",
        ),
    ] = None,
    encoding: options.Encoding = None,
) -> None:
    """Print i-j links from source word i to target word j, a line a pair."""
    from heedful.analysis import alignment
    from heedful.attention.any_model import open_model

    opened = open_model(model, runtime)
    for links in alignment.align(opened, opened.read_corpus(corpus, pair, encoding), layer, step):
        print(" ".join(f"{i}-{j}" for i, j in sorted(links)))
