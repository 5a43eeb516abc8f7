"""Bytes to lines: the one place that decompresses, decodes and decides where a line ends."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from heedful.errors import HeedfulError

MAX_LINE_BYTES = 2**20
MAX_FILE_BYTES = 8 * 2**30
_READ_BYTES = 2**18
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_INVISIBLE = _SPACES + "\0\u00ad\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"

# Bad bytes decode to a lone surrogate, which no real text holds, so that their line is known in any encoding.
_BAD_BYTES = "\ud800"
codecs.register_error("heedful.mark", lambda error: (_BAD_BYTES, error.end))
# A stray NUL is text like any other. But UTF-16 can pass for UTF-8, with a NUL beside each letter.
_ALTERNATING_NULS = re.compile(r"\0[^\0]\0")


def is_blank(text: str) -> bool:
    """Whether there is nothing to see: only spaces and zero-width characters."""
    # The first character nearly always settles it, and is much quicker to look at.
    return text[:1] in _INVISIBLE and not text.strip(_INVISIBLE)


def uncompressed(path: Path) -> Path:
    """The path without its .gz, .bz2 or .xz."""
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """Open a file for reading, decompressed if its suffix says so."""
    try:
        stream = _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb")
    except OSError as error:
        raise HeedfulError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    with stream:
        yield stream


def read_chunks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """Whatever has arrived, a read at a time, up to the size limit."""
    read = getattr(stream, "read1", stream.read)
    total = 0
    try:
        while chunk := read(_READ_BYTES):
            total += len(chunk)
            check_size(total, name)
            yield chunk
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise HeedfulError(
            f"Cannot read {name}: {error}. It is damaged, cut short or not what its suffix says: get it again."
        ) from None


def check_size(size: int, name: str) -> None:
    """Refuse a file of more than MAX_FILE_BYTES."""
    if size > MAX_FILE_BYTES:
        raise HeedfulError(f"{name} holds more than the limit of 8 GiB of text. Use a part of it.")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, without their ends."""
    with open_binary(path) as stream:
        yield from stream_lines(stream, str(path), encoding)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Running text, whose lines may be of any length. CRLF becomes LF, and so does CR in a file that has no LF."""
    with open_binary(path) as stream:
        check_size(path.stat().st_size, str(path))
        text = "".join(decode(stream, str(path), encoding or "UTF-8"))
    text = text.replace("\r\n" if "\n" in text else "\r", "\n")
    if _is_garbled(text):
        for number, line in enumerate(text.split("\n"), 1):
            if _is_garbled(line):
                raise _refusal(line, f"{path}, line {number:,}", encoding or "UTF-8")
    if is_blank(text):
        raise HeedfulError(f"{path} holds no text. Check the path.")
    return text


def stream_lines(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[str]:
    """Each line as soon as it has arrived."""
    return chain.from_iterable(stream_line_groups(stream, name, encoding))


def stream_line_groups(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[list[str]]:
    """All the complete lines that each read brings: many from a file, and one at once from a slow pipe."""
    count = 0
    for lines in _split(decode(stream, name, encoding or "UTF-8")):
        if _is_faulty("".join(lines)):  # One look at the whole group is much quicker than one at each line.
            for index, line in enumerate(lines):
                if _is_faulty(line):
                    if index:
                        yield lines[:index]
                    raise _refusal(line, f"{name}, line {count + index + 1:,}", encoding or "UTF-8")
        count += len(lines)
        yield lines


def check_encoding(encoding: str) -> None:
    """Refuse an --encoding that Python does not know."""
    if not is_encoding(encoding):
        raise HeedfulError(f"--encoding {encoding} is not a text encoding. Try utf-8, utf-16 or cp1252.")


def is_encoding(name: str) -> bool:
    """Whether Python can read text in it. 'base64' and the like are codecs, but not of text."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True


def decode(stream: BinaryIO, name: str, encoding: str) -> Iterator[str]:
    """The text of each read, without a byte order mark, and with a lone surrogate in place of bytes that are wrong."""
    check_encoding(encoding)
    texts = codecs.iterdecode(read_chunks(stream, name), encoding, errors="heedful.mark")
    try:
        yield next(texts, "").removeprefix("\ufeff")
        yield from texts
    except UnicodeError:  # UTF-16 without its byte order mark does not go through the error handler.
        yield _BAD_BYTES


def is_too_long(line: str) -> bool:
    """Whether it is over MAX_LINE_BYTES in UTF-8, where a character takes four bytes at most."""
    return len(line) > MAX_LINE_BYTES // 4 and len(line.encode(errors="replace")) > MAX_LINE_BYTES


def has_surrogate(text: str) -> bool:
    """Whether it holds half of a UTF-16 pair, which is no character and cannot be written to a file."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def wrong_encoding(place: str, encoding: str) -> HeedfulError:
    """The error for bytes that the encoding does not allow."""
    return HeedfulError(
        f"{place}: these bytes are not {encoding} text. Save the file as UTF-8, "
        "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
    )


def _split(texts: Iterator[str]) -> Iterator[list[str]]:
    """Lines end at LF. They end at CR only if the whole text, or its first MiB, has no LF."""
    line_end = ""
    rest = ""
    for text in texts:
        rest += text
        if not line_end and ("\n" in text or is_too_long(rest)):
            line_end = "\n" if "\n" in text else "\r"
        if not line_end:
            continue
        *lines, rest = rest.split(line_end)
        if is_too_long(rest.rstrip("\r")) or len(rest) > 2 * MAX_LINE_BYTES:
            lines.append(rest)  # To be refused now, before more of it is held.
        if lines:
            yield [line.rstrip("\r") for line in lines]
    if rest:
        yield [rest.rstrip("\r")] if line_end else rest.removesuffix("\r").split("\r")


def _is_garbled(text: str) -> bool:
    """Whether it was decoded in the wrong encoding."""
    return has_surrogate(text) or ("\0" in text and bool(_ALTERNATING_NULS.search(text)))


def _is_faulty(text: str) -> bool:
    return _is_garbled(text) or is_too_long(text)


def _refusal(line: str, place: str, encoding: str) -> HeedfulError:
    """The error that says what is wrong with a faulty line."""
    if has_surrogate(line):
        return wrong_encoding(place, encoding)
    if _is_garbled(line):
        return HeedfulError(
            f"{place}: every other byte is a NUL, as in UTF-16. Save the file as UTF-8, "
            "or name its encoding, as in --encoding utf-16-le or --encoding utf-16-be."
        )
    return HeedfulError(f"{place}: the line is longer than the limit of 1 MiB. Put one sentence on each line.")
