"""Invented names, numbers, placeholders, addresses and emoji: things that a translation repeats as they are."""

import random
import string
from collections.abc import Callable, Mapping, Sequence

_ONSETS = [*"bcdfghjklmnprstvwyz", "br", "ch", "dr", "gr", "kh", "kr", "ph", "qu", "sch", "sh", "st", "th", "tr", "x"]
_VOWELS = [*"aaaeeeiiiooouuy", "ai", "au", "ea", "ee", "ei", "ia", "ie", "oo", "ou", "é", "ö"]
_ENDINGS = ["", "", "", "", "", *"klmnnrrstz", "ck", "ll", "nd", "ng", "rt", "tt"]
_FIELDS = ["name", "user", "count", "file", "date", "id", "total", "city", "value", "path", "n", "item", "title"]
_NAMED_PLACEHOLDERS = ["{{{}}}", "{{{}}}", "{{{{{}}}}}", "${{{}}}", "%({})s", "%{{{}}}", "${}", "@{}", "#{}"]
_DOMAINS = ["com", "com", "org", "net", "de", "io", "edu", "co.uk"]
_EMOJI = [range(0x1F600, 0x1F650), range(0x1F300, 0x1F5FF), range(0x1F90C, 0x1F9FF), range(0x2600, 0x27BF)]


class Inventor:
    """Makes random items. The same seed and names give the same items."""

    def __init__(self, seed: int, known_names: Sequence[str] = ()) -> None:
        self.random = random.Random(seed)
        self.known_names = known_names

    def for_name(self) -> str:
        """Something to stand where a name or a noun stood."""
        return self._one_of({self.name: 11, self.stand_in: 4, self.symbol: 2, self.number: 1, self.several: 2})

    def for_number(self) -> str:
        """Something to stand where a number stood."""
        return self._one_of({self.number: 13, self.stand_in: 5, self.placeholder: 1, self.code: 1})

    def aside(self) -> str:
        """Something to stand before or after a sentence."""
        item = self._one_of({self.stand_in: 5, self.symbol: 2, self.emoji: 1, self.several: 2})
        return f"({item})" if self.random.random() < 0.1 else item

    def name(self) -> str:
        """One word, or now and then two, as in a first name and a surname."""
        words = 2 if self.random.random() < 0.15 else 1
        return " ".join(self._name_word() for _ in range(words))

    def digits(self, count: int) -> str:
        return "".join(self.random.choices(string.digits, k=count))

    def number(self) -> str:
        """From 2 up, because 1 would need the singular."""
        length = self.random.choice([1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 9])
        return str(self.random.randrange(max(2, 10 ** (length - 1)), 10**length))

    def code(self) -> str:
        """Such as an order number or a version."""
        letters = "".join(self.random.choices(string.ascii_uppercase, k=self.random.randint(1, 3)))
        return self.random.choice([letters, f"{letters}-", "#", f"{self.digits(3)}-"]) + self.number()

    def stand_in(self) -> str:
        """A numbered placeholder, such as {0}. Low numbers are the commonest."""
        return f"{{{int(self.random.expovariate(0.3))}}}"

    def placeholder(self) -> str:
        """As programs write them: %s, %1$d, {name}, ${name} and so on."""
        if self.random.random() < 0.4:
            return self.random.choice(["%", f"%{self.random.randint(1, 4)}$"]) + self.random.choice("ssd")
        return self.random.choice(_NAMED_PLACEHOLDERS).format(self.random.choice([*_FIELDS, self._word()]))

    def url(self) -> str:
        start = self.random.choice(["https://", "https://www.", "http://", "www."])
        path = self.random.choice(["", f"/{self._word()}", f"/{self._word()}/{self.number()}"])
        return start + self._host() + path

    def email(self) -> str:
        return f"{self._word()}@{self._host()}"

    def emoji(self) -> str:
        return chr(self.random.choice(self.random.choice(_EMOJI)))

    def symbol(self) -> str:
        """Something that is neither a word nor a plain number."""
        return self._one_of({self.placeholder: 4, self.url: 1, self.email: 1, self.emoji: 2, self.code: 2})

    def several(self) -> str:
        """Few sentences have many items of their own, so one place sometimes takes several."""
        first = self.stand_in()
        second = self.stand_in()
        if self.random.random() < 0.25:
            return f"{first}{self._name_word()}{second}"  # As markup stands around a word.
        more = [self.stand_in() for _ in range(self.random.choice([0, 0, 1, 2]))]
        return self.random.choice([", ", ", ", " ", " ", "/", " - ", ""]).join([first, second, *more])

    def _name_word(self) -> str:
        """A name from the corpus, the halves of two such names, or made-up syllables."""
        draw = self.random.random()
        if draw < 0.4 or len(self.known_names) < 100:
            return self._word().capitalize()
        first, second = self.random.choices(self.known_names, k=2)
        return first if draw < 0.75 else first[: (len(first) + 1) // 2] + second[len(second) // 2 :]

    def _word(self) -> str:
        """Made-up syllables, in lower case."""
        choice = self.random.choice
        syllables = [choice(_ONSETS) + choice(_VOWELS) for _ in range(choice([1, 2, 2, 2, 3]))]
        start = choice("aeiou") if self.random.random() < 0.2 else ""
        return start + "".join(syllables) + choice(_ENDINGS)

    def _host(self) -> str:
        return f"{self._word()}.{self.random.choice(_DOMAINS)}"

    def _one_of(self, weights: Mapping[Callable[[], str], int]) -> str:
        """An item from one of the makers, which is drawn by its weight."""
        [make] = self.random.choices(list(weights), list(weights.values()))
        return make()
