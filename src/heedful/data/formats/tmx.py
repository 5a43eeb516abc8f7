"""TMX translation memories, in which a unit may have any number of languages."""

from collections.abc import Iterator
from pathlib import Path

from heedful.data.corpus import Corpus, Row, collect
from heedful.data.formats.direction import default_pair
from heedful.data.formats.markup import Element, child, read_units, text_of
from heedful.data.languages import Pair, answers_to, find_label, wrong_languages
from heedful.data.limits import survey_markup

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_tmx(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    survey_markup(path, b"</tu>")
    pair = pair or default_pair(_all_labels(path, encoding), str(path))
    return collect(str(path), pair, _rows(path, pair, encoding))


def _rows(path: Path, pair: Pair, encoding: str | None) -> Iterator[Row]:
    seen: dict[str, None] = {}
    for unit in read_units(path, encoding, ["tu"]):
        variants = _variants(unit)
        seen.update(dict.fromkeys(variants))
        labels = list(variants)
        found = [find_label(labels, language, f"{path}, line {unit.sourceline:,}") for language in pair]
        if found[0] != found[1]:
            source, target = ("" if at is None else text_of(variants[labels[at]], str(path)) for at in found)
            yield unit.sourceline, source, target
    if len(seen) > 1 and not all(any(answers_to(label, language) for label in seen) for language in pair):
        raise wrong_languages(str(path), list(seen), pair)


def _all_labels(path: Path, encoding: str | None) -> list[str]:
    return list(dict.fromkeys(label for unit in read_units(path, encoding, ["tu"]) for label in _variants(unit)))


def _variants(unit: Element) -> dict[str, Element | None]:
    """The segment of each language; of two in one language, the first. Before TMX 1.4 the attribute was `lang`."""
    variants: dict[str, Element | None] = {}
    for variant in unit.iterchildren("{*}tuv"):
        if label := variant.get(_XML_LANG) or variant.get("lang"):
            variants.setdefault(label, child(variant, "seg"))
    return variants
