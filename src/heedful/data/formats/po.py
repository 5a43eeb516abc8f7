"""gettext catalogues."""

import gettext
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from heedful.data.corpus import Corpus, Row, collect
from heedful.data.formats.direction import orient
from heedful.data.languages import Pair
from heedful.data.limits import survey_lines
from heedful.data.lines import read_lines
from heedful.errors import HeedfulError


def read_po(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    """Fuzzy entries are a tool's guesses and obsolete ones are comments. Like gettext, this uses neither."""
    survey_lines(path, encoding, lambda lines: "\n".join(["", *lines]).count("\nmsgid "), headers=1)
    catalogue = _parse(path, encoding)
    header = catalogue.metadata
    pair, turned = orient((header.get("X-Source-Language", ""), header.get("Language", "")), pair, path)
    entries = [entry for entry in catalogue if not entry.obsolete]
    fuzzy = sum(entry.fuzzy for entry in entries)
    rows = _rows((entry for entry in entries if not entry.fuzzy), _plural_forms(header.get("Plural-Forms", "")))
    corpus = collect(str(path), pair, ((line, target, source) for line, source, target in rows) if turned else rows)
    return replace(corpus, left_out={"marked fuzzy": fuzzy} if fuzzy else {})


def _parse(path: Path, encoding: str | None) -> Any:
    import polib

    # Given a string, polib would end lines at U+2028 and form feeds too. It reads a file's lines as they are.
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain.po")
        with plain.open("w", encoding="utf-8") as file:
            file.writelines(line.replace("\r", "\\r") + "\n" for line in read_lines(path, encoding))
        try:
            return polib.pofile(str(plain), encoding="utf-8")
        except OSError as error:
            line = re.search(r"\(line (\d+)\)", str(error))
            raise HeedfulError(
                f"{path}, line {int(line[1]) if line else 1:,}: this is not valid in a PO file. "
                'Look there for a misspelt keyword, or a quotation mark that should be \\".'
            ) from None


def _plural_forms(rule: str) -> tuple[int, int]:
    """Which msgstr is for one thing, and which for three. In Arabic the first is for none."""
    try:
        form = gettext.c2py(rule.partition("plural=")[2].partition(";")[0])
        return form(1), form(3)
    except (ValueError, ArithmeticError):  # A template has no rule yet.
        return 0, 1


def _rows(entries: Iterable[Any], forms: tuple[int, int]) -> Iterator[Row]:
    one, several = forms
    for entry in entries:
        line = max(entry.linenum, 1)
        yield line, entry.msgid, entry.msgstr_plural.get(one, entry.msgstr)
        if entry.msgid_plural and several != one:
            yield line, entry.msgid_plural, entry.msgstr_plural.get(several, "")
