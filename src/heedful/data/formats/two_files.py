"""Two files, a language each, whose lines or segments translate each other."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from heedful.data.corpus import Corpus
from heedful.data.formats.markup import stream_units, text_of
from heedful.data.languages import Pair
from heedful.data.limits import check_count, survey_lines, survey_markup
from heedful.data.lines import is_blank, open_binary, stream_lines, uncompressed
from heedful.errors import HeedfulError

_TALK_METADATA = re.compile(r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator)\b")


@dataclass(frozen=True)
class Side:
    name: str
    texts: list[str]
    line_numbers: Sequence[int]
    unit: str = "lines"


def read_two_files(name: str, pair: Pair, source: Path, target: Path, encoding: str | None) -> Corpus:
    for path in source, target:
        if _is_xml(path):
            survey_markup(path, b"</seg>")
        else:
            survey_lines(path, encoding, _count_sentences if _has_tags(path) else len)
    with open_binary(source) as sources, open_binary(target) as targets:
        return join(name, pair, read_side(sources, source, encoding), read_side(targets, target, encoding))


def read_side(stream: BinaryIO, path: Path, encoding: str | None) -> Side:
    """Plain lines, or by the file's name one of IWSLT's two forms, whose notes about each talk are dropped."""
    name, unit = str(path), "lines"
    if _is_xml(path):
        segments = stream_units(stream, name, encoding, ["seg"])
        numbered, unit = ((segment.sourceline, text_of(segment, name)) for segment in segments), "segments"
    elif _has_tags(path):
        lines = enumerate(stream_lines(stream, name, encoding), 1)
        numbered, unit = ((at, line.strip(" ")) for at, line in lines if not _TALK_METADATA.match(line)), "sentences"
    else:
        numbered = (entry for entry in enumerate(stream_lines(stream, name, encoding), 1))
    texts, line_numbers = [], array("q")
    for count, (line_number, text) in enumerate(numbered, 1):
        check_count(count, name)
        line_numbers.append(line_number)
        texts.append(text)
    return Side(name, texts, line_numbers, unit)


def join(name: str, pair: Pair, source: Side, target: Side) -> Corpus:
    """Blank lines after the end of the other side are the only surplus that cannot hide a slip."""
    count = min(len(source.texts), len(target.texts))
    if not all(map(is_blank, source.texts[count:] + target.texts[count:])):
        raise _unequal(source, target)
    return Corpus(name, pair, source.texts[:count], target.texts[:count], line_numbers=source.line_numbers[:count])


def _is_xml(path: Path) -> bool:
    return uncompressed(path).suffix.lower() == ".xml"


def _has_tags(path: Path) -> bool:
    return ".tags." in path.name.lower()


def _count_sentences(lines: list[str]) -> int:
    return sum(not _TALK_METADATA.match(line) for line in lines)


def _unequal(source: Side, target: Side) -> HeedfulError:
    from heedful.data.checks.misalignment import first_slip

    longer = max(source, target, key=lambda side: len(side.texts))
    line = longer.line_numbers[min(first_slip(source.texts, target.texts), len(longer.texts) - 1)]
    return HeedfulError(
        f"{source.name} has {len(source.texts):,} {source.unit} but {target.name} has {len(target.texts):,}. "
        f"Their lengths stop matching near line {line:,}: look there."
    )
