"""gettext catalogues."""

import gettext
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from heedful.data.corpus import Corpus
from heedful.data.formats.direction import orient
from heedful.data.formats.entries import FUZZY, Entry, collect
from heedful.data.formats.po_syntax import Message, read_messages
from heedful.data.languages import Pair
from heedful.data.limits import survey_lines
from heedful.data.lines import is_encoding, open_binary, read_chunks, read_lines
from heedful.errors import HeedfulError

# A template says CHARSET, and UTF-8 reads all that ASCII does.
_READ_AS_UTF_8 = ("", "CHARSET", "ASCII", "US-ASCII")
_READS_FOR_THE_HEADER = 8


def read_po(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    """Read the translated entries. Fuzzy ones are a tool's guesses: like gettext, this leaves them out."""
    encoding = encoding or _declared_charset(path)
    survey_lines(path, encoding, _count_messages, headers=1)
    messages = read_messages(read_lines(path, encoding), str(path), encoding)
    first = next(messages, Message())
    header = _header(first)
    declared = (header.get("x-source-language", ""), header.get("language", ""))
    pair, is_turned = orient(declared, pair, path)
    entries = _entries(chain([first], messages), header.get("plural-forms", ""))
    return collect(str(path), pair, map(Entry.turned, entries) if is_turned else entries)


def _count_messages(lines: list[str]) -> int:
    return sum(line.startswith("msgid ") for line in lines)


def _is_text(message: Message) -> bool:
    """The entry with an empty msgid is the header."""
    return bool(message.texts.get("msgid") or "msgctxt" in message.texts)


def _header(message: Message) -> dict[str, str]:
    """The header's fields, by their names in lower case. Empty if this entry is not the header."""
    if _is_text(message):
        return {}
    fields = (line.partition(":") for line in message.texts.get("msgstr", "").split("\n"))
    return {name.strip().lower(): value.strip() for name, _, value in fields}


def _declared_charset(path: Path) -> str:
    """The encoding that the header names. The name itself is ASCII, so it can be read before it is known."""
    if not path.is_file():
        return "UTF-8"  # A pipe can be read only once.
    with open_binary(path) as stream:
        head = b"".join(islice(read_chunks(stream, str(path)), _READS_FOR_THE_HEADER))
    lines = (line.decode("ascii", errors="replace") for line in head.splitlines())
    try:
        header = _header(next(read_messages(lines, str(path), "latin-1"), Message()))
    except HeedfulError:  # A byte order mark, which overrules the header, or a fault that is reported later.
        return "UTF-8"
    charset = header.get("content-type", "").upper().partition("CHARSET=")[2].partition(";")[0].strip()
    if charset in _READ_AS_UTF_8:
        return "UTF-8"
    if not is_encoding(charset):
        raise HeedfulError(f"{path}: the header names the charset {charset}, which is unknown. Give --encoding.")
    return charset


def _entries(messages: Iterable[Message], plural_rule: str) -> Iterator[Entry]:
    """A message with a plural gives two pairs, if the language has a form for each."""
    one, several = _plural_forms(plural_rule)
    for message in filter(_is_text, messages):
        texts = message.texts
        left_out = FUZZY if "fuzzy" in message.flags else ""
        yield Entry(message.line, texts["msgid"], texts.get(one, texts.get("msgstr", "")), left_out)
        if texts.get("msgid_plural") and several != one:
            yield Entry(message.line, texts["msgid_plural"], texts.get(several, ""), left_out)


def _plural_forms(rule: str) -> tuple[str, str]:
    """Which msgstr is for one thing, and which for three. In Arabic the first is for none."""
    expression = rule.partition("plural=")[2].partition(";")[0]
    try:
        form_for = gettext.c2py(expression)
        return f"msgstr[{form_for(1):d}]", f"msgstr[{form_for(3):d}]"
    except (ValueError, ArithmeticError, SyntaxError):  # A template has no rule yet.
        return "msgstr[0]", "msgstr[1]"
