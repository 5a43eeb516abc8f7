"""The text of a segment of TMX or XLIFF, without the codes that stand for the original document's formatting."""

import re
from collections.abc import Iterator

from heedful.data.formats.markup import Element, name_of, too_long
from heedful.data.lines import is_too_long
from heedful.errors import HeedfulError

# These come in twos around some text, like <b> and </b>, and often begin or end in the middle of a word.
_PAIRED_CODES = frozenset({"bpt", "ept", "it", "bx", "ex", "sc", "ec"})
# These stand for something of their own, such as a tab, a picture or a variable.
_STANDALONE_CODES = frozenset({"ph", "x", "ut"})
_BREAK_TYPES = frozenset({"lb", "pb", "xlf:lb", "xlf:pb", "x-br", "x-tab"})
_BREAK_MARKUP = re.compile(r"</?(br|tab|p|div|li|td|th|tr|h\d)\b|\\(tab|line|par|cell)\b", re.IGNORECASE)

_GAP = "\ud800"  # Where a standalone code was. XML cannot hold a surrogate.
_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u2e80-\u9fff\uff00-\uffef"  # Thai, Lao, Chinese and Japanese.
_END_OF_A_WORD = rf"[^\s(\[{{\"'„“‘’«/\-{_GAP}{_UNSPACED_SCRIPTS}]"
_START_OF_A_WORD = rf"[^\W{_UNSPACED_SCRIPTS}]"
_GAP_BETWEEN_WORDS = re.compile(f"(?<={_END_OF_A_WORD}){_GAP}++(?={_START_OF_A_WORD})")


def text_of(element: Element | None, name: str) -> str:
    """The text, without white space around it. A code that alone kept two words apart leaves a space."""
    if element is None:
        return ""
    text = element.text or ""
    if len(element):
        text = "".join(_texts(element, name))
        text = _GAP_BETWEEN_WORDS.sub(" ", text).replace(_GAP, "")
        text = re.sub("  +", " ", text)
    if is_too_long(text):
        raise too_long(f"{name}, line {element.sourceline:,}")
    return text.strip(" \t\r\n")


def _texts(element: Element, name: str) -> Iterator[str]:
    """The element's text in order, with a space for each break and _GAP for each standalone code."""
    yield element.text or ""
    for inline in element:
        if not isinstance(inline.tag, str):
            raise HeedfulError(
                f"{name}, line {element.sourceline:,}: the entity {inline.text} is not expanded, for safety. "
                "Write the text that it stands for."
            )
        kind = name_of(inline)
        if kind == "cp":
            yield _code_point(inline, name)
        elif kind not in _PAIRED_CODES and kind not in _STANDALONE_CODES:
            yield from _texts(inline, name)
        elif _is_a_break(inline):
            yield " "
        elif kind in _STANDALONE_CODES:
            yield _GAP
        yield inline.tail or ""


def _is_a_break(code: Element) -> bool:
    """Whether a code says, by its type or its content, that it stands for a line break or a tab."""
    return bool(_BREAK_TYPES.intersection(code.attrib.values()) or _BREAK_MARKUP.match(code.text or ""))


def _code_point(element: Element, name: str) -> str:
    """XLIFF 2.0 writes the characters that XML forbids as <cp hex="000C"/>."""
    try:
        character = chr(int(element.get("hex", ""), 16))
        character.encode()  # A surrogate fails here.
    except (ValueError, OverflowError):
        raise HeedfulError(f"{name}, line {element.sourceline:,}: <cp> names no character. Mend its hex.") from None
    return character
