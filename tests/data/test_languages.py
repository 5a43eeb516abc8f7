import subprocess
import sys

import pytest
from corpus_samples import PAIRS, pairs_in, save, save_as, table

from heedful.data.languages import is_language, language_of, parse_pair


@pytest.mark.parametrize(
    ("code", "labels"),
    [
        ("de", ["DE", "de-AT", "deu", "ger", "German", "Deutsch", "allemand", "alemán", "deu_Latn", "German (Swiss)"]),
        ("zh", ["zho", "chi", "cmn", "Mandarin", "中文", "汉语", "zh-Hant-TW"]),
        ("hi", ["hin", "हिन्दी"]),
        ("sw", ["swa", "swh", "Kiswahili"]),
        ("tl", ["tgl", "Tagalog"]),
        ("wo", ["wol", "Wolof"]),
    ],
)
def test_codes_and_names_stand_for_their_language(code, labels):
    assert {(language_of(label), is_language(label)) for label in labels} == {(code, True)}


@pytest.mark.parametrize("word", ["src", "the", "label", "index", "male", "Germany", "to", "Nr", "xx", "", "a\udcffb"])
def test_ordinary_words_are_not_languages(word):
    assert not is_language(word)


def test_related_languages_stay_apart():
    assert [parse_pair("swa-swc"), parse_pair("en-US-pt-BR")] == [("swa", "swc"), ("en_US", "pt_BR")]


def test_the_word_to_in_a_files_name_is_not_tongan(tmp_path):
    assert pairs_in(save(tmp_path, "de-to-en.tsv", table(PAIRS, "\t")), pair="en-to") == PAIRS


def test_two_letter_codes_need_no_language_data(tmp_path):
    program = (
        "import sys; from heedful.data.reading import read_corpus; "
        "read_corpus(sys.argv[1]); assert 'langcodes' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, save_as(tmp_path, "plain", PAIRS)], check=True)
