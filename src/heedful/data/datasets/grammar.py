"""A made-up English→German corpus with its own trees, the same on every machine.

A translator has to learn gender, three cases, verbs that agree with a subject past other nouns, and verb-final clauses.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar

from heedful.data.corpus import Corpus
from heedful.data.languages import Pair

SPLITS = {"train": slice(1_000, 21_000), "val": slice(500, 1_000), "test": slice(0, 500)}


def _table(text: str) -> list[list[str]]:
    return [entry.split() for entry in text.split(",")]


# Each noun is singular and plural in English and in German. The three lists are the three genders.
_NOUNS = [
    _table("dog dogs Hund Hunde, man men Mann Männer, bird birds Vogel Vögel, teacher teachers Lehrer Lehrer, "
           "cook cooks Koch Köche, king kings König Könige, fox foxes Fuchs Füchse, guest guests Gast Gäste"),
    _table("cat cats Katze Katzen, woman women Frau Frauen, goat goats Ziege Ziegen, mouse mice Maus Mäuse, "
           "cow cows Kuh Kühe, duck ducks Ente Enten, aunt aunts Tante Tanten, owl owls Eule Eulen"),
    _table("child children Kind Kinder, horse horses Pferd Pferde, girl girls Mädchen Mädchen, "
           "pig pigs Schwein Schweine, lamb lambs Lamm Lämmer, camel camels Kamel Kamele"),
]  # fmt: skip
_ADJECTIVES = _table("small klein, big groß, old alt, young jung, fast schnell, clever klug, wild wild, tired müd")
_PREPOSITIONS = _table("beside neben, behind hinter, with mit")  # Here all take the dative.
# Each verb is singular and plural in English and in German, with the case of its object.
_VERBS = _table("sees see sieht sehen acc, hears hear hört hören acc, finds find findet finden acc, "
                "loves love liebt lieben acc, helps help hilft helfen dat, follows follow folgt folgen dat, "
                "thanks thank dankt danken dat, sleeps sleep schläft schlafen -, sings sing singt singen -, "
                "waits wait wartet warten -")  # fmt: skip
_CONJUNCTIONS = _table("because weil, although obwohl, while während")
# Masculine, feminine, neuter, plural.
_ARTICLES = {
    "nom": ("der", "die", "das", "die"),
    "acc": ("den", "die", "das", "die"),
    "dat": ("dem", "der", "dem", "den"),
}
_PLURAL = 3
Item = TypeVar("Item")


@dataclass(eq=False)
class Word:
    text: str
    relation: str = "root"
    governor: "Word | None" = None


class Phrase(NamedTuple):
    english: list[Word]
    german: list[str]


class _Writer(random.Random):
    """Only random() is promised to give the same numbers in every version of Python."""

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.random() * len(items))]

    def sentence(self) -> Phrase:
        verb = Word("")
        english, german = self.clause(verb, verb_last=False)
        if self.random() < 0.3:
            (ours, theirs), inner = self.pick(_CONJUNCTIONS), Word("", "advcl", verb)
            clause = self.clause(inner, verb_last=True)
            english += [Word(ours, "mark", inner), *clause.english]
            german += [",", theirs, *clause.german]
        english[0].text, german[0] = english[0].text.capitalize(), german[0].capitalize()
        return Phrase(english, german)

    def clause(self, verb: Word, verb_last: bool) -> Phrase:
        plural = self.random() < 0.5
        subject = self.noun_phrase(Word("", "nsubj", verb), "nom", plural, depth=0)
        return self.predicate(subject, verb, plural, verb_last, depth=1)

    def predicate(self, subject: Phrase, verb: Word, plural: bool, verb_last: bool, depth: int) -> Phrase:
        *forms, case = self.pick(_VERBS)
        verb.text, theirs = forms[plural], forms[2 + plural]
        rest = (
            Phrase([], []) if case == "-" else self.noun_phrase(Word("", "obj", verb), case, self.random() < 0.5, depth)
        )
        german = [*rest.german, theirs] if verb_last else [theirs, *rest.german]
        return Phrase([*subject.english, verb, *rest.english], subject.german + german)

    def noun_phrase(self, noun: Word, case: str, plural: bool, depth: int) -> Phrase:
        gender = self.pick(range(3))
        forms, column = self.pick(_NOUNS[gender]), _PLURAL if plural else gender
        noun.text, theirs = forms[plural], forms[2 + plural]
        english, german = [Word("the", "det", noun)], [_ARTICLES[case][column]]
        if self.random() < 0.4:
            ours, stem = self.pick(_ADJECTIVES)
            english.append(Word(ours, "amod", noun))
            german.append(stem + ("e" if not plural and german[0] == _ARTICLES["nom"][gender] else "en"))
        english.append(noun)
        german.append(theirs + "n" * (plural and case == "dat" and not theirs.endswith("n")))
        added = self.random() * (1 + depth) ** 2  # Deeper phrases grow less often.
        if added < 0.35 and depth < 2:
            (ours, theirs), other = self.pick(_PREPOSITIONS), Word("", "nmod", noun)
            inner = self.noun_phrase(other, "dat", self.random() < 0.5, depth + 1)
            return Phrase([*english, Word(ours, "case", other), *inner.english], [*german, theirs, *inner.german])
        if added < 0.6 and depth < 2:
            verb = Word("", "acl", noun)
            pronoun = Phrase([Word("that", "nsubj", verb)], [",", _ARTICLES["nom"][column]])
            inner = self.predicate(pronoun, verb, plural, verb_last=True, depth=2)
            return Phrase(english + inner.english, [*german, *inner.german, ","])
        return Phrase(english, german)


@cache
def sentences(split: str) -> dict[str, Phrase]:
    """By their English text. None occurs twice, in any split."""
    writer, distinct = _Writer(0), dict[str, Phrase]()
    while len(distinct) < SPLITS[split].stop:
        phrase = writer.sentence()
        distinct.setdefault(" ".join(word.text for word in phrase.english) + ".", phrase)
    return dict(list(distinct.items())[SPLITS[split]])


def read(split: str, pair: Pair) -> Corpus:
    german = [re.sub("( ,)+", ",", " ".join(phrase.german)).rstrip(",") + "." for phrase in sentences(split).values()]
    sides = {"en": list(sentences(split)), "de": german}
    return Corpus("grammar", pair, sides[pair[0]], sides[pair[1]])
