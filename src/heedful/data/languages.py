"""Which label in a file answers to which side of --pair."""

import re
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files

from heedful.errors import HeedfulError

Pair = tuple[str, str]
DEFAULT_PAIR: Pair = ("en", "de")

# The ISO 639-1 code, then the three-letter codes and the names that head columns. Any other label matches itself.
_LANGUAGES = (files(__package__) / "languages.txt").read_text("utf-8").splitlines()
_CODES = {label: labels[0] for labels in map(str.split, _LANGUAGES) for label in labels}
_TAG = r"[^\W_]+(?:_[^\W_]+)*"
_TAG_WITH_REGION = r"[a-z]{2,3}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2}|-\d{3})?"


def parse_pair(text: str) -> Pair:
    """'en-de' as ('en', 'de'). Regions stay, as in 'en-pt_BR' or 'en-US-pt-BR'."""
    match = re.fullmatch(f"({_TAG})-({_TAG})", text) or re.fullmatch(f"({_TAG_WITH_REGION})-({_TAG_WITH_REGION})", text)
    if not match or is_same_label(match[1], match[2]):
        raise HeedfulError(f"--pair {text} must name two different languages, source first, as in en-de or en-pt_BR.")
    source, target = (re.sub("^[^_]+", lambda head: head[0].lower(), tag.replace("-", "_")) for tag in match.groups())
    return source, target


def language_of(label: str) -> str:
    """'en' for 'EN-us', 'eng' and 'English (UK)'; an unknown label's first word."""
    return _words(label)[0]


def is_language(label: str) -> bool:
    """Whether a label is the code or name of a known language, with at most a region or a script after it."""
    shape = r"[^\s\-_(.]+([-_][^\W_]{2,4}){0,2}( ?\(.*\))?"
    return bool(re.fullmatch(shape, label.strip())) and language_of(label) in _CODES


def is_same_label(label: str, other: str) -> bool:
    return _words(label) == _words(other)


def find_label(labels: Sequence[str], language: str, place: str) -> int | None:
    """The index of the label that answers to a language, if there is one."""
    exact = [index for index, label in enumerate(labels) if is_same_label(label, language)]
    found = exact or [index for index, label in enumerate(labels) if answers_to(label, language)]
    if len(found) > 1:
        rivals = " and ".join(repr(labels[index]) for index in found)
        raise HeedfulError(
            f"{place}: both {rivals} could be '{language}'. Keep one, or name its region in --pair, as in en-pt_BR."
        )
    return found[0] if found else None


def find_pair(labels: Sequence[str], pair: Pair, place: str) -> tuple[int, int] | None:
    """The indices of the source's label and the target's, if both are there."""
    source, target = (find_label(labels, language, place) for language in pair)
    return None if source is None or target is None or source == target else (source, target)


def wrong_languages(place: str, labels: Sequence[str], pair: Pair) -> HeedfulError:
    languages = list(dict.fromkeys(language_of(label) for label in labels if is_language(label)))
    example = f", as in --pair {languages[0]}-{languages[1]}" if len(languages) > 1 else ""
    return HeedfulError(
        f"{place} has {', '.join(labels[:30]) or 'no languages'}, but the pair is {'-'.join(pair)}. "
        f"Name the source and the target with --pair{example}."
    )


def as_pair(source: str, target: str) -> Pair:
    """Two labels as a pair. Regions are kept only where they are all that tells the two apart."""
    if source and language_of(source) == language_of(target):
        return "_".join(_words(source)), "_".join(_words(target))
    return language_of(source), language_of(target)


@lru_cache(maxsize=1024)
def _words(label: str) -> tuple[str, ...]:
    first, *others = re.findall(r"[^\s\-_()@.]+", label.lower()) or [""]
    return (_CODES.get(first, first), *others)


def answers_to(label: str, language: str) -> bool:
    """'en-US' answers to 'en' and 'en' to 'en_US', but 'en-GB' does not answer to 'en_US'."""
    ours, theirs = _words(language), _words(label)
    shared = min(len(ours), len(theirs))
    return ours[:shared] == theirs[:shared]
