"""XML as a stream of small elements. Entities are never expanded, nothing is fetched and nothing is repaired."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from heedful.data.lines import decode, open_binary, read_chunks, wrong_encoding
from heedful.errors import HeedfulError

Element = Any  # lxml has no type annotations.

MAX_DEPTH = 256
_MAX_UNIT_BYTES = 8 * 2**20


def name_of(element: Element) -> str:
    """The tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def child(element: Element, name: str) -> Element | None:
    """The first child with this tag, in any namespace."""
    return next(element.iterchildren("{*}" + name), None)


def root_name(path: Path, encoding: str | None) -> str:
    """The tag of the outermost element, which says what kind of XML the file holds."""
    with open_binary(path) as stream:
        return next(name_of(element) for _, element, _ in _events(stream, str(path), encoding))


def read_units(path: Path, encoding: str | None, names: Collection[str]) -> Iterator[Element]:
    """`stream_units` for a file."""
    with open_binary(path) as stream:
        yield from stream_units(stream, str(path), encoding, names)


def stream_units(stream: BinaryIO, name: str, encoding: str | None, names: Collection[str]) -> Iterator[Element]:
    """Each whole element with one of the names. It is freed when the next is asked for; its ancestors stay."""
    unit = None
    unit_start = 0
    depth = 0
    for event, element, position in _events(stream, name, encoding):
        depth += 1 if event == "start" else -1
        if depth > MAX_DEPTH:
            raise _too_deep(f"{name}, line {element.sourceline:,}")
        if unit is not None and position - unit_start > _MAX_UNIT_BYTES:
            raise too_long(f"{name}, line {unit.sourceline:,}")
        if event == "start":
            if unit is None and name_of(element) in names:
                unit = element
                unit_start = position
            continue
        if element is unit:
            yield unit
            unit = None
        if unit is None and depth:
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


def _events(stream: BinaryIO, name: str, encoding: str | None) -> Iterator[tuple[str, Element, int]]:
    """Each start and end of an element, with the number of bytes read so far."""
    from lxml import etree

    parser = etree.XMLPullParser(
        events=("start", "end"),
        encoding="UTF-8" if encoding else None,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        recover=False,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    # Python decodes for --encoding, since libxml2 knows encodings by other names.
    recoded = (text.encode(errors="surrogatepass") for text in decode(stream, name, encoding or "UTF-8"))
    position = 0
    try:
        for chunk in recoded if encoding else read_chunks(stream, name):
            position += len(chunk)
            parser.feed(chunk)
            yield from ((event, element, position) for event, element in parser.read_events())
            # With entities left alone, lxml stops at an undeclared one without raising.
            for fault in parser.feed_error_log.filter_from_fatals():
                raise _refusal(fault.message, f"{name}, line {fault.line:,}", encoding)
        parser.close()
        yield from ((event, element, position) for event, element in parser.read_events())
    except etree.XMLSyntaxError as error:
        raise _refusal(error.msg, f"{name}, line {max(error.lineno or 1, 1):,}", encoding) from None


def _refusal(message: str, place: str, encoding: str | None) -> HeedfulError:
    """Say in plain words what the XML parser found."""
    cause = re.sub(r", line \d+, column \d+$", "", message.strip()).strip()
    if "Char 0x0 " in cause or cause.endswith("value 0"):
        return HeedfulError(
            f"{place}: there is a NUL character, which XML forbids. Remove it or, if the file is in UTF-16, "
            "say so with --encoding utf-16-le or --encoding utf-16-be."
        )
    if re.search("encoding|UTF-8|0xD800", cause, re.IGNORECASE):
        return wrong_encoding(place, encoding or "UTF-8 or the declared encoding's")
    if "depth" in cause:
        return _too_deep(place)
    if re.search("huge|too long|too big", cause, re.IGNORECASE):
        return too_long(place)
    return HeedfulError(f"{place}: this is not well-formed XML ({cause}). Mend it there, or export the file again.")


def _too_deep(place: str) -> HeedfulError:
    return HeedfulError(f"{place}: elements are nested deeper than the limit of {MAX_DEPTH}. Export the file again.")


def too_long(place: str) -> HeedfulError:
    """The error for a segment or a unit that is over its limit."""
    return HeedfulError(
        f"{place}: the text is longer than the limit of 1 MiB a segment and 8 MiB a unit. Split it into sentences."
    )
