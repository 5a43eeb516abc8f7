"""What a reader finds in a file, entry by entry, and the corpus that is made of it."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from heedful.data.corpus import Corpus, Row
from heedful.data.formats.direction import UNKNOWN, fits, orient
from heedful.data.languages import Pair, as_pair, wrong_languages
from heedful.data.limits import check_count
from heedful.errors import HeedfulError

# Why an entry is not used. Each reads on from 'pairs'.
FUZZY = "marked fuzzy"
UNTRANSLATED = "marked untranslated"
NOT_FOR_TRANSLATION = "marked not to translate"
OTHER_LANGUAGES = "in other languages"


class Entry(NamedTuple):
    """A row of a table, a unit of TMX or XLIFF, or a message of a PO file."""

    line: int  # Where it starts in the file, from 1.
    source: str
    target: str
    left_out: str = ""  # Why it must not be trained on, if the file says so.
    languages: Pair = UNKNOWN  # In a file where each entry names its own.

    def turned(self) -> "Entry":
        """With its source and its target swapped."""
        return self._replace(source=self.target, target=self.source)


def collect(name: str, pair: Pair, entries: Iterable[Entry]) -> Corpus:
    """Gather the entries, setting aside those that are left out."""
    sources: list[str] = []
    targets: list[str] = []
    line_numbers = array("q")
    left_out: dict[str, list[Row]] = defaultdict(list)
    for count, entry in enumerate(entries, 1):
        check_count(count, name)
        if entry.left_out:
            left_out[entry.left_out].append((entry.line, entry.source, entry.target))
            continue
        line_numbers.append(entry.line)
        sources.append(entry.source)
        targets.append(entry.target)
    counts = {reason: len(rows) for reason, rows in left_out.items()}
    return Corpus(
        name, pair, sources, targets, line_numbers=line_numbers, left_out=counts, left_out_rows=dict(left_out)
    )


def collect_by_languages(path: Path, asked: Pair | None, entries: Iterable[Entry]) -> Corpus:
    """Gather entries that name their own languages.

    Those that go the opposite way to the pair are turned round, and those in other languages are left out.
    Without --pair, the first entry gives the direction, and other languages are refused.
    """
    chooser = _Chooser(path, asked)
    corpus = collect(str(path), UNKNOWN, map(chooser.place, entries))
    if asked and set(chooser.turns.values()) == {None}:
        labels = dict.fromkeys(label for languages in chooser.turns for label in languages if label)
        raise wrong_languages(str(path), list(labels), asked)
    return replace(corpus, pair=chooser.pair or UNKNOWN)


class _Chooser:
    """Decides once for each two labels what becomes of the entries that carry them."""

    def __init__(self, path: Path, asked: Pair | None) -> None:
        self.path = path
        self.asked = asked
        self.pair = asked
        self.turns: dict[Pair, bool | None] = {}  # None stands for other languages.

    def place(self, entry: Entry) -> Entry:
        """The entry in the pair's direction, or marked as left out."""
        if entry.languages not in self.turns:
            self.turns[entry.languages] = self._is_turned(entry)
        is_turned = self.turns[entry.languages]
        if is_turned is None:
            return entry._replace(left_out=OTHER_LANGUAGES)
        return entry.turned() if is_turned else entry

    def _is_turned(self, entry: Entry) -> bool | None:
        """Whether entries with these languages go the opposite way to the pair. None if they are in others."""
        declared = entry.languages
        if self.pair is None:
            self.pair, is_turned = orient(declared, None, self.path)
            return is_turned
        if self.asked:
            is_wanted = fits(declared, self.asked) or fits(declared[::-1], self.asked)
            return orient(declared, self.asked, self.path)[1] if is_wanted else None
        for is_turned, pair in (False, self.pair), (True, self.pair[::-1]):
            sides = zip(pair, as_pair(*declared), strict=True)
            if all(ours == theirs for ours, theirs in sides if ours and theirs):
                return is_turned
        before = " to ".join(label or "?" for label in self.pair)
        after = " to ".join(label or "?" for label in declared)
        raise HeedfulError(
            f"{self.path}, line {entry.line:,}: the languages change here. They were {before}, and are now {after}. "
            "Choose the source and the target with --pair."
        )
