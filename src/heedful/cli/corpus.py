"""heedful corpus"""

import json
import sys
from typing import Annotated

import typer

from heedful.cli import options

# JSON allows these as they are, but many programs would end a line at them.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def corpus(
    spec: Annotated[str, typer.Argument(metavar="CORPUS", help="A name, the prefix of two files, or one file.")],
    pair: options.Pair = None,
    dev: options.Dev = None,
    dump: Annotated[bool, typer.Option("--dump", help="Print the pairs as read, a JSON array a line.")] = False,
    encoding: options.Encoding = None,
) -> None:
    """Check a corpus for empty, duplicate, untranslated, mismatched and slipped pairs."""
    from heedful.data.checks.report import health_report
    from heedful.data.reading import read_corpus, read_dev

    whole = read_corpus(spec, pair=pair, encoding=encoding, split="train")
    if dump:
        full = whole.without_empty_sides()
        for sides in zip(full.sources, full.targets, strict=True):
            _write_line(json.dumps(sides, ensure_ascii=False).translate(_LINE_SEPARATORS))
    else:
        _write_line(health_report(whole, read_dev(spec, whole, dev, encoding)))
    sys.stdout.buffer.flush()


def _write_line(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="surrogateescape") + b"\n")
