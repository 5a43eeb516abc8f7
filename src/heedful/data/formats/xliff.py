"""XLIFF 1.2, where a pair is a <trans-unit>, and 2.0, where it is a <segment>."""

from collections.abc import Iterator
from pathlib import Path

from heedful.data.corpus import Corpus, Row, collect
from heedful.data.formats.direction import UNKNOWN, fits, orient
from heedful.data.formats.markup import Element, child, read_units, text_of
from heedful.data.languages import Pair, as_pair, wrong_languages
from heedful.data.limits import survey_markup
from heedful.errors import HeedfulError

_UNITS = ("trans-unit", "segment")


def read_xliff(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    survey_markup(path, b"</trans-unit>", b"</segment>")
    first = next((_languages(unit) for unit in read_units(path, encoding, _UNITS)), UNKNOWN)
    return collect(str(path), pair or orient(first, None, path)[0], _rows(path, first, pair, encoding))


def _rows(path: Path, first: Pair, pair: Pair | None, encoding: str | None) -> Iterator[Row]:
    """Each <file> of XLIFF 1.2 has languages of its own. Those that are not the pair's are passed over."""
    turned: dict[Pair, bool | None] = {}
    for unit in read_units(path, encoding, _UNITS):
        if (declared := _languages(unit)) not in turned:
            if pair is None and as_pair(*declared) != as_pair(*first):
                raise HeedfulError(
                    f"{path}, line {unit.sourceline:,}: the languages change from {' to '.join(first)} "
                    f"into {' to '.join(declared)}. Choose the source and the target with --pair."
                )
            wanted = pair is None or fits(declared, pair) or fits(declared[::-1], pair)
            turned[declared] = orient(declared, pair, path)[1] if wanted else None
        if turned[declared] is not None:
            source, target = (text_of(child(unit, side), str(path)) for side in ("source", "target"))
            yield (unit.sourceline, target, source) if turned[declared] else (unit.sourceline, source, target)
    if pair and set(turned.values()) == {None}:
        raise wrong_languages(str(path), list(dict.fromkeys(label for both in turned for label in both if label)), pair)


def _languages(unit: Element) -> Pair:
    for ancestor in unit.iterancestors("{*}file", "{*}xliff"):
        source = ancestor.get("source-language") or ancestor.get("srcLang", "")
        target = ancestor.get("target-language") or ancestor.get("trgLang", "")
        if source or target:
            return source, target
    return UNKNOWN
