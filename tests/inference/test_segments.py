import random

import pytest

from heedful.data.vocabulary import Vocabulary, normalise
from heedful.inference.segments import segments


@pytest.fixture(scope="module")
def cut():
    vocabulary = Vocabulary.learn([["A dog runs in the park.", "The cat sleeps. NASA"] * 9], 330)

    def texts(line, language="en"):
        found = segments(normalise(line), vocabulary, language, longest=64)
        return [(part.kept,) if part.kept else vocabulary.decode(part.pieces) for part in found]

    return texts


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A dog runs. Dr. Lee sleeps!", ["A dog runs.", "Dr. Lee sleeps!"]),
        ('"A dog runs. The cat sleeps. It rains."', ['"A dog runs.', "The cat sleeps.", 'It rains."']),
        ("(A dog runs. It rains.)", ["(A dog runs.", "It rains.)"]),
        ("1. A dog runs. 😀", [("1.",), "A dog runs.", ("😀",)]),
        ("A dog runs. \u200b", ["A dog runs."]),
        ("1. 2. 3", ["1. 2. 3"]),
        ("狗在跑。猫在睡。", ["狗在跑。", "猫在睡。"]),
        ("THE DOG RUNS IN THE PARK.", ["The dog runs in the park."]),
        ("NASA", ["NASA"]),
    ],
)
def test_a_line_is_cut_into_what_a_model_knows(cut, line, expected):
    assert cut(line) == expected


def test_a_language_without_rules_of_its_own_is_still_split(cut):
    assert cut("Mbwa anakimbia. Paka analala.", "xx") == ["Mbwa anakimbia.", "Paka analala."]


@pytest.mark.parametrize("language", ["en", "de", "zh", "fr"])
def test_cutting_any_line_loses_nothing_visible(cut, language):
    generator = random.Random(0)
    parts = ["Plan", "B", "é", "dog", "Ü", "语", "😀", "1", *"....!?。…\"'“”()«»,-", *"    \xa0\u2009\u3000"]
    for line in ["Plan B\xa0. A dog runs.", *("x" + "".join(generator.choices(parts, k=14)) for _ in range(1_500))]:
        whole = "".join("".join(part) for part in cut(line, language))
        assert "".join(whole.lower().split()) == "".join(line.lower().split())
