"""heedful corpus"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from heedful.cli import options
from heedful.errors import log

CleanTo = Annotated[
    Path | None,
    typer.Option(
        "--clean-to",
        metavar="FILE",
        help="Write the pairs without a fault to this .csv, .tsv or .jsonl file, and the rest beside it.",
        show_default=False,
    ),
]


def corpus(
    spec: Annotated[str, typer.Argument(metavar="CORPUS", help="A name, the prefix of two files, or one file.")],
    pair: options.Pair = None,
    dev: options.Dev = None,
    dump: Annotated[bool, typer.Option("--dump", help="Print the pairs as read, a JSON array a line.")] = False,
    clean_to: CleanTo = None,
    encoding: options.Encoding = None,
) -> None:
    """Check a corpus for empty, duplicate, untranslated, mismatched and misaligned pairs, and clean it."""
    from heedful.data.checks.cleaning import check_destination, write_cleaned
    from heedful.data.checks.report import health_report
    from heedful.data.formats.files import files_of
    from heedful.data.formats.writing import json_line
    from heedful.data.reading import read_corpus, read_dev
    from heedful.runs.safe_writes import replacing

    if clean_to:
        check_destination(clean_to, files_of([spec, dev], pair))
    whole = read_corpus(spec, pair=pair, encoding=encoding, split="train")
    needs_dev = clean_to or not dump
    held_out = read_dev(spec, whole, dev, encoding) if needs_dev else None
    # The files come first, so that closing the output early, as `| head` does, cannot keep them from being written.
    cleaned = write_cleaned(whole, held_out, clean_to, replacing) if clean_to else None
    if dump:
        full = whole.without_empty_sides()
        for sides in zip(full.sources, full.targets, strict=True):
            _write_line(json_line(sides))
    else:
        _write_line(health_report(whole, held_out))
    sys.stdout.buffer.flush()
    if cleaned:
        log.info("\n%s", cleaned)


def _write_line(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="surrogateescape") + b"\n")
