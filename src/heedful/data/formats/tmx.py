"""TMX translation memories, in which a unit may have any number of languages."""

from collections.abc import Iterator
from pathlib import Path

from heedful.data.corpus import Corpus
from heedful.data.formats.direction import default_pair
from heedful.data.formats.entries import OTHER_LANGUAGES, Entry, collect
from heedful.data.formats.inline import text_of
from heedful.data.formats.markup import Element, child, read_units
from heedful.data.languages import Pair, answers_to, find_label, wrong_languages
from heedful.data.limits import survey_markup

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_ANY_LANGUAGE = "*all*"


def read_tmx(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    """Read the units that have the pair's languages."""
    survey_markup(path, b"</tu>")
    pair = pair or _declared_pair(path, encoding)
    return collect(str(path), pair, _entries(path, pair, encoding))


def _declared_pair(path: Path, encoding: str | None) -> Pair:
    """The file's languages, with the one that `srclang` names as the source."""
    labels: dict[str, None] = {}
    source = ""
    for element in read_units(path, encoding, ["header", "tu"]):
        labels.update(dict.fromkeys(_variants(element)))
        if not source and element.get("srclang") != _ANY_LANGUAGE:
            source = element.get("srclang", "")
    return default_pair(list(labels), str(path), source)


def _entries(path: Path, pair: Pair, encoding: str | None) -> Iterator[Entry]:
    """An entry for each unit. A file that never has both languages is refused at its end."""
    seen: dict[str, None] = {}
    for unit in read_units(path, encoding, ["tu"]):
        variants = _variants(unit)
        seen.update(dict.fromkeys(variants))
        segments = list(variants.values())
        found = [find_label(list(variants), language, f"{path}, line {unit.sourceline:,}") for language in pair]
        if found[0] == found[1]:
            yield Entry(unit.sourceline, "", "", OTHER_LANGUAGES)
            continue
        source, target = ("" if index is None else text_of(segments[index], str(path)) for index in found)
        yield Entry(unit.sourceline, source, target)
    has_both = all(any(answers_to(label, language) for label in seen) for language in pair)
    if len(seen) > 1 and not has_both:
        raise wrong_languages(str(path), list(seen), pair)


def _variants(unit: Element) -> dict[str, Element | None]:
    """The segment of each language; of two in one language, the first. Before TMX 1.4 the attribute was `lang`."""
    variants: dict[str, Element | None] = {}
    for variant in unit.iterchildren("{*}tuv"):
        if label := variant.get(_XML_LANG) or variant.get("lang"):
            variants.setdefault(label, child(variant, "seg"))
    return variants
