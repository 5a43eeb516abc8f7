"""Plain text and HTML, cut into the lines to translate and all that stays as it is."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import accumulate

from heedful.errors import HeedfulError

_LINE = re.compile(r"[^\r\n]+")
_UNTRANSLATED_ELEMENTS = ("script", "style", "code", "pre", "kbd", "samp", "textarea")
_VOID_ELEMENTS = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")

Span = tuple[int, int]  # The start and end of a stretch of the text.


@dataclass(frozen=True)
class Document:
    """One text of a request, and the stretches of it that are to be translated."""

    text: str
    spans: list[Span]
    is_html: bool

    @staticmethod
    def of(text: str, is_html: bool) -> "Document":
        spans = _TextFinder(text).find() if is_html else [line.span() for line in _LINE.finditer(text)]
        return Document(text, spans, is_html)

    def lines(self) -> list[str]:
        stretches = [self.text[start:end] for start, end in self.spans]
        if self.is_html:
            return [re.sub(r"[ \t\r\n\f]+", " ", html.unescape(stretch)) for stretch in stretches]
        return stretches

    def rewritten(self, translations: Iterator[str]) -> str:
        """The text, with the next of `translations` in place of each of its lines."""
        parts = []
        position = 0
        for start, end in self.spans:
            translation = next(translations)
            parts.append(self.text[position:start])
            parts.append(html.escape(translation, quote=False) if self.is_html else translation)
            position = end
        return "".join([*parts, self.text[position:]])


class _TextFinder(HTMLParser):
    """Finds where the text between tags lies, so that the tags themselves can be left exactly as they were typed."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self._source = source
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
        self._spans: list[Span] = []
        self._text_start: int | None = None
        self._untranslated: list[str] = []  # The element that is not to be translated, once for each nested like it.

    def find(self) -> list[Span]:
        try:
            self.feed(self._source)
            self.close()
        except AssertionError as error:  # How html.parser reports a declaration that it cannot read.
            raise HeedfulError(f"The HTML cannot be read ({error}). Mend it, or send it as text.") from None
        self._end_text(len(self._source))
        return self._spans

    def handle_data(self, data: str) -> None:
        if self._text_start is None and not self._untranslated:
            self._text_start = self._position()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._end_text(self._position())
        if self._untranslated:
            begins_one = tag == self._untranslated[0]
        else:
            begins_one = tag in _UNTRANSLATED_ELEMENTS or (("translate", "no") in attrs and tag not in _VOID_ELEMENTS)
        if begins_one:
            self._untranslated.append(tag)

    def handle_endtag(self, tag: str) -> None:
        self._end_text(self._position())
        if tag in self._untranslated:
            self._untranslated.pop()

    def handle_comment(self, data: str) -> None:
        self._end_text(self._position())

    def handle_decl(self, decl: str) -> None:
        self._end_text(self._position())

    handle_pi = unknown_decl = handle_comment

    def _position(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def _end_text(self, end: int) -> None:
        """Note the text that ends here, without the spaces around it."""
        start = self._text_start
        self._text_start = None
        if start is None:
            return
        stretch = self._source[start:end]
        if stretch.strip():
            first = start + len(stretch) - len(stretch.lstrip())
            self._spans.append((first, start + len(stretch.rstrip())))
