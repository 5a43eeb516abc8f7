import re

import pytest

from heedful.data.reading import read_corpus
from heedful.data.trees import read_held_out


@pytest.fixture(scope="module")
def german():
    corpus = read_corpus("grammar:train")
    return dict(zip(corpus.sources, corpus.targets, strict=True))


@pytest.mark.parametrize(
    ("english", "expected"),
    [
        (r"The old man \w+s\.", r"Der alte Mann \w+t\."),
        (r"The \w+ cats \w+\.", r"Die \w+en Katzen \w+en\."),
        (r"The \w+ (sees|hears|finds|loves) the \w+ (dog|man|bird|fox)\.", r"D\w+ \w+ \w+t den \w+en \w+\."),
        (r"The \w+ (sees|hears|finds|loves) the \w+ (child|girl|pig)\.", r"D\w+ \w+ \w+t das \w+e \w+\."),
        (r"The \w+ helps the children\.", r"D\w+ \w+ hilft den Kindern\."),
        (r"The \w+ follows the cat\.", r"D\w+ \w+ folgt der Katze\."),
        (r"The dog beside the \w+ \w+s\.", r"Der Hund neben de[mnr] \w+ \w+t\."),
        (r"The girl that sleeps .*", r"Das Mädchen, das schläft, .*"),
        (r".* because the \w+ sees the \w+\.", r".*, weil d\w+ \w+ d\w+ \w+ sieht\."),
    ],
)
def test_the_german_has_gender_case_agreement_and_verbs_last(german, english, expected):
    found = [german[source] for source in german if re.fullmatch(english, source) and "that" not in source[14:]]
    assert found
    assert all(re.fullmatch(expected, target) for target in found), found


def test_no_sentence_is_in_two_splits(german):
    val, test = (set(read_corpus(f"grammar:{split}").sources) for split in ("val", "test"))
    assert len(val | test | german.keys()) == 21_000


def test_by_its_trees_each_verb_agrees_with_its_subject_even_past_other_nouns():
    chosen, scored = read_held_out("grammar", None)
    assert (chosen.name, [tree.text for tree in scored.trees]) == ("grammar:dev", read_corpus("grammar").sources)
    gaps = []
    for tree in scored.trees:
        words = [tree.text[start:end] for start, end in tree.words]
        for at, verb in enumerate(tree.governors):
            if tree.relations[at] == "nsubj" and words[at] != "that":
                plural = words[at].endswith("s") or words[at] in ("men", "women", "mice", "children")
                assert words[verb].endswith("s") != plural
                gaps.append(verb - at)
    assert sum(gap > 2 for gap in gaps) > len(gaps) / 3
