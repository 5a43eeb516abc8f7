"""XLIFF 1.2, where a pair is a <trans-unit>, and 2.0, where it is a <segment>."""

from collections.abc import Iterator
from pathlib import Path

from heedful.data.corpus import Corpus
from heedful.data.formats.direction import UNKNOWN
from heedful.data.formats.entries import FUZZY, NOT_FOR_TRANSLATION, UNTRANSLATED, Entry, collect_by_languages
from heedful.data.formats.inline import text_of
from heedful.data.formats.markup import Element, child, read_units
from heedful.data.languages import Pair
from heedful.data.limits import survey_markup

_UNITS = ("trans-unit", "segment")
_UNTRANSLATED_STATES = ("new", "needs-translation", "initial")
_FINISHED_STATES = ("translated", "reviewed", "final", "signed-off")
# A target that a tool proposed, or that a person turned down, has a state-qualifier that starts with one of these.
_DOUBTFUL_QUALIFIERS = ("fuzzy-match", "leveraged-mt", "mt-suggestion", "tm-suggestion", "rejected-")
_UNCONFIRMED_IN_TRADOS = ("Draft", "RejectedTranslation", "RejectedSignOff")


def read_xliff(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    """Read the finished translations. Each <file> of XLIFF 1.2 has languages of its own."""
    survey_markup(path, b"</trans-unit>", b"</segment>")
    units = read_units(path, encoding, _UNITS)
    return collect_by_languages(path, pair, (entry for unit in units for entry in _entries(unit, str(path))))


def _entries(unit: Element, name: str) -> list[Entry]:
    """The unit as one pair. If only some of its sentences are translated, each sentence is a pair instead."""
    source = text_of(child(unit, "source"), name)
    target = text_of(child(unit, "target"), name)
    whole = Entry(unit.sourceline, source, target, _why_left_out(unit), _languages(unit))
    if whole.left_out:
        return [whole]
    sentences = list(_sentences(unit, whole, name))
    is_unfinished = any(sentence.left_out or (sentence.source and not sentence.target) for sentence in sentences)
    return sentences if is_unfinished else [whole]


def _sentences(unit: Element, whole: Entry, name: str) -> Iterator[Entry]:
    """XLIFF 1.2 marks each sentence of <seg-source> and of <target> with <mrk mtype="seg" mid="…">."""
    targets = _marked_sentences(child(unit, "target"))
    if not targets:
        return
    unconfirmed = {note.get("id") for note in unit.iter("{*}seg") if note.get("conf") in _UNCONFIRMED_IN_TRADOS}
    for key, source in _marked_sentences(child(unit, "seg-source")).items():
        left_out = FUZZY if key in unconfirmed else ""
        yield whole._replace(source=text_of(source, name), target=text_of(targets.get(key), name), left_out=left_out)


def _marked_sentences(side: Element | None) -> dict[str, Element]:
    """A side's <mrk> elements for sentences, by the id that joins each to the other side's."""
    if side is None:
        return {}
    marks = [mark for mark in side.iter("{*}mrk") if mark.get("mtype") == "seg"]
    return {mark.get("mid", str(position)): mark for position, mark in enumerate(marks)}


def _why_left_out(unit: Element) -> str:
    """What the file itself says against a unit, or ''. A unit that has no state counts as translated."""
    if not _is_for_translation(unit):
        return NOT_FOR_TRANSLATION
    target = child(unit, "target")
    marks = {} if target is None else target.attrib
    state = marks.get("state") or unit.get("state", "")  # XLIFF 2.0 has it on the segment.
    if state in _FINISHED_STATES or unit.get("approved") == "yes":
        return ""
    if state in _UNTRANSLATED_STATES:
        return UNTRANSLATED
    if state.startswith("needs-") or marks.get("state-qualifier", "").startswith(_DOUBTFUL_QUALIFIERS):
        return FUZZY
    return ""


def _is_for_translation(unit: Element) -> bool:
    """The nearest `translate` attribute decides. A PO file's header, turned into a unit, is no text either."""
    if unit.get("restype") == "x-gettext-domain-header":
        return False
    choices = (element.get("translate") for element in (unit, *unit.iterancestors()))
    return next(filter(None, choices), "yes") != "no"


def _languages(unit: Element) -> Pair:
    """Those of the unit's <file> in XLIFF 1.2, or of the root in 2.0."""
    for ancestor in unit.iterancestors("{*}file", "{*}xliff"):
        source = ancestor.get("source-language") or ancestor.get("srcLang", "")
        target = ancestor.get("target-language") or ancestor.get("trgLang", "")
        if source or target:
            return source, target
    return UNKNOWN
