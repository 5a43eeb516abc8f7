"""The grammar of a PO file: comments, keywords and C strings, with any white space between them.

Python's PO libraries read a line at a time, and so refuse or misread spellings that gettext accepts, such as
`#,fuzzy` and `msgid "a" "b"`. Like gettext, this reads tokens.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from heedful.data.lines import MAX_LINE_BYTES, is_too_long, wrong_encoding
from heedful.errors import HeedfulError

_TOKEN = re.compile(
    r"""
      \#(?P<comment>.*)
    | (?P<keyword>msgctxt|msgid_plural|msgid|msgstr|domain)\b (?:\s*+\[\s*+(?P<form>[0-9]{1,4})\s*+\])?
    | "(?P<string>(?:[^"\\]++|\\.)*+)"
    | (?P<mistake>\S)
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"(?P<bytes>(?:\\(?:[0-3][0-7]{2}|[0-7]{1,2}|x[0-9a-fA-F]{2}))++)|\\(?P<letter>.)")
_ESCAPED_LETTERS = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_FIRST_KEYWORDS = ("msgctxt", "msgid", "domain")


@dataclass
class Message:
    """One entry of the file."""

    line: int = 0
    flags: set[str] = field(default_factory=set)
    texts: dict[str, str] = field(default_factory=dict)  # By keyword: 'msgid', 'msgstr', 'msgstr[1]' and so on.


def read_messages(lines: Iterable[str], name: str, encoding: str) -> Iterator[Message]:
    """The entries, in order. Obsolete ones are comments, and are not among them."""
    message = Message()
    for line, flags, keyword, text in _fields(lines, name, encoding):
        is_translated = any(known.startswith("msgstr") for known in message.texts)
        if is_translated and keyword in _FIRST_KEYWORDS:
            yield message
            message = Message()
        if keyword == "domain":
            continue
        if not _may_follow(keyword, message):
            raise _invalid(name, line)
        message.line = message.line or line
        message.flags |= flags
        message.texts[keyword] = text
    if any(known.startswith("msgstr") for known in message.texts):
        yield message
    elif message.texts:
        raise HeedfulError(f"{name}, line {message.line:,}: the file ends before this entry's msgstr. Get it again.")


def _may_follow(keyword: str, message: Message) -> bool:
    """Whether the keyword can come next in this entry: none comes twice, and a msgstr needs its msgid."""
    needs_msgid = keyword not in _FIRST_KEYWORDS
    return keyword not in message.texts and needs_msgid == ("msgid" in message.texts)


def _fields(lines: Iterable[str], name: str, encoding: str) -> Iterator[tuple[int, set[str], str, str]]:
    """For each keyword: its line, the flags that stand above it, the keyword, and its strings as one text."""
    start = 0
    keyword = ""
    flags: set[str] = set()
    strings: list[str] = []
    size = 0
    coming_flags: set[str] = set()
    for number, line in enumerate(lines, 1):
        for token in _TOKEN.finditer(line):
            if token["comment"] is not None:
                _note_flags(token["comment"], coming_flags)
            elif token["keyword"]:
                if keyword:
                    yield start, flags, keyword, _joined(strings, name, start, encoding)
                start = number
                keyword = f"{token['keyword']}[{int(token['form'])}]" if token["form"] else token["keyword"]
                flags = coming_flags
                coming_flags = set()
                strings = []
                size = 0
            elif token["mistake"] or not keyword:
                raise _invalid(name, number)
            else:
                strings.append(token["string"])
                size += len(token["string"])
                if size > 4 * MAX_LINE_BYTES:  # An escape takes four characters to write one byte.
                    raise _too_long(name, start)
    if keyword:
        yield start, flags, keyword, _joined(strings, name, start, encoding)


def _note_flags(comment: str, flags: set[str]) -> None:
    """Add the flags of a comment such as '#, fuzzy, c-format' to `flags`."""
    if comment.startswith((",", "!")):
        flags.update(comment[1:].replace(",", " ").split())
    elif comment.startswith("~"):
        flags.clear()  # They belonged to this obsolete entry.


def _joined(strings: list[str], name: str, line: int, encoding: str) -> str:
    """A keyword's strings as one text, with their escapes read."""

    def unescape(escape: re.Match[str]) -> str:
        if escape["bytes"]:  # Numbers stand for bytes in the file's encoding, so one letter may take several.
            return codecs.decode(escape["bytes"], "unicode_escape").encode("latin-1").decode(encoding)
        return _ESCAPED_LETTERS.get(escape["letter"], escape[0])

    if not strings:
        raise _invalid(name, line)
    try:
        text = _ESCAPE.sub(unescape, "".join(strings))
    except UnicodeError:
        raise wrong_encoding(f"{name}, line {line:,}", encoding) from None
    if is_too_long(text):
        raise _too_long(name, line)
    return text


def _invalid(name: str, line: int) -> HeedfulError:
    return HeedfulError(
        f"{name}, line {line:,}: this is not valid in a PO file. "
        'Look there for a missing or misspelt keyword, or a quotation mark that should be \\".'
    )


def _too_long(name: str, line: int) -> HeedfulError:
    return HeedfulError(f"{name}, line {line:,}: the text is longer than the limit of 1 MiB. Split it into sentences.")
