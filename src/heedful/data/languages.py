"""Which label in a file (a column's name, a suffix, a tag) stands for which side of --pair."""

import re
from collections.abc import Sequence
from functools import lru_cache

from heedful.errors import HeedfulError

Pair = tuple[str, str]
DEFAULT_PAIR: Pair = ("en", "de")

# A language's name is understood in that language itself and in these. Among the names in all languages, too many
# are ordinary words: 'male' is Malay somewhere.
_LANGUAGES_OF_NAMES = ("en", "de", "fr", "es", "zh")
# Labels in common use that langcodes writes another way, or gives to another code.
_OTHER_NAMES = {
    "bengali": "bn",
    "bokmål": "nb",
    "cmn": "zh",
    "farsi": "fa",
    "mandarin": "zh",
    "pes": "fa",
    "slovene": "sl",
    "swh": "sw",
    "tgl": "tl",
    "汉语": "zh",
    "英文": "en",
}
# These codes are far more often words, as in en-to-de.tsv or a column 'Nr'. They are languages only in --pair.
_ORDINARY_WORDS = frozenset({"an", "as", "be", "nr", "or", "to", "ts", "geo", "per", "run"})

_TAG = r"[^\W_]++(?:_[^\W_]++)*+"
_TAG_WITH_REGION = r"[a-z]{2,3}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2}|-\d{3})?"
_LABEL = re.compile(r"(?P<language>[^\s\-_(.]++)([-_][^\W_]{2,4}){0,2}( ?\(.*\))?")


def parse_pair(text: str) -> Pair:
    """'en-de' as ('en', 'de'). Regions stay, as in 'en-pt_BR' or 'en-US-pt-BR'."""
    match = re.fullmatch(f"({_TAG})-({_TAG})", text)
    match = match or re.fullmatch(f"({_TAG_WITH_REGION})-({_TAG_WITH_REGION})", text)
    if not match or is_same_label(match[1], match[2]):
        raise HeedfulError(f"--pair {text} must name two different languages, source first, as in en-de or en-pt_BR.")
    return _tidy_tag(match[1]), _tidy_tag(match[2])


def language_of(label: str) -> str:
    """'en' for 'EN-us', 'eng' and 'English (UK)'. For an unknown label, its first word."""
    return _parts(label)[0]


def is_language(label: str) -> bool:
    """Whether a label is the code or name of a known language, with at most a region or a script after it."""
    match = _LABEL.fullmatch(label.strip().lower())
    if not match or match["language"] in _ORDINARY_WORDS:
        return False
    return _two_letter_code(match["language"]) is not None


def is_same_label(label: str, other: str) -> bool:
    """Whether two labels name the same language and the same region, as 'English (US)' and 'en_US' do."""
    return _parts(label) == _parts(other)


def answers_to(label: str, language: str) -> bool:
    """'en-US' answers to 'en' and 'en' to 'en_US', but 'en-GB' does not answer to 'en_US'."""
    return all(ours == theirs for ours, theirs in zip(_parts(language), _parts(label), strict=False))


def find_label(labels: Sequence[str], language: str, place: str) -> int | None:
    """The index of the label that answers to a language, if there is one. Two that answer equally well are refused."""
    exact = [index for index, label in enumerate(labels) if is_same_label(label, language)]
    found = exact or [index for index, label in enumerate(labels) if answers_to(label, language)]
    if len(found) > 1:
        rivals = " and ".join(repr(labels[index]) for index in found[:10])
        raise HeedfulError(
            f"{place}: both {rivals} could be '{language}'. Keep one, or name its region in --pair, as in en-pt_BR."
        )
    return found[0] if found else None


def find_pair(labels: Sequence[str], pair: Pair, place: str) -> tuple[int, int] | None:
    """The indices of the source's label and the target's, if both are there."""
    source = find_label(labels, pair[0], place)
    target = find_label(labels, pair[1], place)
    if source is None or target is None or source == target:
        return None
    return source, target


def wrong_languages(place: str, labels: Sequence[str], pair: Pair) -> HeedfulError:
    """The error for a corpus that has these labels, and not the pair that was asked for."""
    languages = list(dict.fromkeys(language_of(label) for label in labels if is_language(label)))
    example = f", as in --pair {languages[0]}-{languages[1]}" if len(languages) > 1 else ""
    return HeedfulError(
        f"{place} has {', '.join(labels[:30]) or 'no languages'}, but the pair is {'-'.join(pair)}. "
        f"Name the source and the target with --pair{example}."
    )


def as_pair(source: str, target: str) -> Pair:
    """Two labels as a pair. Regions are kept only where they are all that tells the two apart."""
    if source and language_of(source) == language_of(target):
        return "_".join(_parts(source)), "_".join(_parts(target))
    return language_of(source), language_of(target)


def _tidy_tag(tag: str) -> str:
    """'PT-BR' as 'pt_BR'."""
    language, *others = re.split("[-_]", tag)
    return "_".join([language.lower(), *others])


@lru_cache(maxsize=1024)
def _parts(label: str) -> tuple[str, ...]:
    """A label as its language and whatever narrows it down: ('en', 'uk') for 'English (UK)'."""
    language, *others = re.findall(r"[^\s\-_()@.]+", label.lower()) or [""]
    if len(language) > 2 or not language.isascii():  # Two letters stand for themselves, with nothing to look up.
        language = _two_letter_code(language) or language
    return (language, *others)


@lru_cache(maxsize=1024)
def _two_letter_code(word: str) -> str | None:
    """The ISO 639-1 code of the language that a lower-case code or name stands for.

    Languages without such a code are not guessed, since nearly any three letters are the code of one.
    """
    if word in DEFAULT_PAIR:
        return word
    if word in _OTHER_NAMES:
        return _OTHER_NAMES[word]
    if not word.isprintable():
        return None

    import langcodes

    if re.fullmatch("[a-z]{2}", word):
        return word if langcodes.tag_is_valid(word) else None
    is_code = bool(re.fullmatch("[a-z]{3}", word))
    try:
        language = langcodes.get(word) if is_code else langcodes.find(word)
    except LookupError:
        return None
    code = language.language
    if code is None or len(code) != 2:
        return None
    # Both look-ups are generous: `get` merges related languages, and `find` takes 'Germany' for German.
    if is_code:
        return code if word in (language.to_alpha3("T"), language.to_alpha3("B")) else None
    names = (language.language_name(written_in).lower() for written_in in (code, *_LANGUAGES_OF_NAMES))
    return code if word in names else None
