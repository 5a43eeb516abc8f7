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
from heedful.data.languages import DEFAULT_PAIR, Pair

SPLITS = {"train": slice(1_000, 21_000), "val": slice(500, 1_000), "test": slice(0, 500)}


def _table(text: str) -> list[list[str]]:
    """Commas part the entries, and spaces the forms of each."""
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
    """An English word and its place in the sentence's tree."""

    text: str
    relation: str = "root"
    governor: "Word | None" = None


class Phrase(NamedTuple):
    """The same words in both languages, each in its own order."""

    english: list[Word]
    german: list[str]


class _Writer(random.Random):
    """Writes random sentences. A phrase is given its head word still blank, so that other words can point at it."""

    def pick(self, items: Sequence[Item]) -> Item:
        # Only random() is promised to give the same numbers in every version of Python.
        return items[int(self.random() * len(items))]

    def sentence(self) -> Phrase:
        """A main clause, and sometimes a clause with 'because' or the like."""
        verb = Word("")
        english, german = self.clause(verb, verb_last=False)
        if self.random() < 0.3:
            english_conjunction, german_conjunction = self.pick(_CONJUNCTIONS)
            second_verb = Word("", "advcl", verb)
            clause = self.clause(second_verb, verb_last=True)
            english += [Word(english_conjunction, "mark", second_verb), *clause.english]
            german += [",", german_conjunction, *clause.german]
        english[0].text = english[0].text.capitalize()
        german[0] = german[0].capitalize()
        return Phrase(english, german)

    def clause(self, verb: Word, verb_last: bool) -> Phrase:
        """A subject and its predicate. German puts the verb last in a subordinate clause."""
        plural = self.random() < 0.5
        subject = self.noun_phrase(Word("", "nsubj", verb), "nom", plural, depth=0)
        return self.predicate(subject, verb, plural, verb_last, depth=1)

    def predicate(self, subject: Phrase, verb: Word, plural: bool, verb_last: bool, depth: int) -> Phrase:
        """The subject, a verb that agrees with it, and an object if the verb takes one."""
        *forms, case = self.pick(_VERBS)
        verb.text = forms[plural]
        german_verb = forms[2 + plural]
        rest = Phrase([], [])
        if case != "-":
            plural_object = self.random() < 0.5
            rest = self.noun_phrase(Word("", "obj", verb), case, plural_object, depth)
        german = [*rest.german, german_verb] if verb_last else [german_verb, *rest.german]
        return Phrase([*subject.english, verb, *rest.english], subject.german + german)

    def noun_phrase(self, noun: Word, case: str, plural: bool, depth: int) -> Phrase:
        """An article, perhaps an adjective, the noun, and perhaps a preposition's phrase or a relative clause."""
        gender = self.pick(range(3))
        forms = self.pick(_NOUNS[gender])
        column = _PLURAL if plural else gender
        noun.text = forms[plural]
        german_noun = forms[2 + plural]
        if plural and case == "dat" and not german_noun.endswith("n"):
            german_noun += "n"
        article = _ARTICLES[case][column]
        english = [Word("the", "det", noun)]
        german = [article]
        if self.random() < 0.4:
            adjective, german_stem = self.pick(_ADJECTIVES)
            ending = "e" if not plural and article == _ARTICLES["nom"][gender] else "en"
            english.append(Word(adjective, "amod", noun))
            german.append(german_stem + ending)
        english.append(noun)
        german.append(german_noun)

        draw = self.random() * (1 + depth) ** 2  # Deeper phrases grow less often.
        if draw < 0.35 and depth < 2:
            preposition, german_preposition = self.pick(_PREPOSITIONS)
            other_noun = Word("", "nmod", noun)
            other_plural = self.random() < 0.5
            inner = self.noun_phrase(other_noun, "dat", other_plural, depth + 1)
            english += [Word(preposition, "case", other_noun), *inner.english]
            german += [german_preposition, *inner.german]
        elif draw < 0.6 and depth < 2:
            verb = Word("", "acl", noun)
            pronoun = Phrase([Word("that", "nsubj", verb)], [",", _ARTICLES["nom"][column]])
            inner = self.predicate(pronoun, verb, plural, verb_last=True, depth=2)
            english += inner.english
            german += [*inner.german, ","]
        return Phrase(english, german)


@cache
def sentences(split: str) -> dict[str, Phrase]:
    """A split's sentences, by their English text. None occurs twice, in any split."""
    writer = _Writer(0)
    distinct: dict[str, Phrase] = {}
    while len(distinct) < SPLITS[split].stop:
        phrase = writer.sentence()
        text = " ".join(word.text for word in phrase.english) + "."
        distinct.setdefault(text, phrase)
    return dict(list(distinct.items())[SPLITS[split]])


def read(split: str, pair: Pair) -> Corpus:
    """One split as a corpus."""
    phrases = sentences(split)
    german = [_punctuated(phrase.german) for phrase in phrases.values()]
    return Corpus("grammar", DEFAULT_PAIR, list(phrases), german).in_direction(pair)


def _punctuated(words: list[str]) -> str:
    """Clauses that end together share one comma, and the last gives way to the full stop."""
    return re.sub("( ,)+", ",", " ".join(words)).rstrip(",") + "."
