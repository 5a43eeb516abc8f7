import bz2
import gzip
import lzma
import random
import re

import pytest
from corpus_samples import FORMATS, PAIRS, TURNED, pairs_in, save, save_as

from heedful.data.reading import read_corpus, read_training_data
from heedful.errors import HeedfulError

pytestmark = pytest.mark.parametrize("form", FORMATS)

AWKWARD = [*"ab ,;|\"'\\<>&#{}ßй日😀ʃ\u00a0\u0085\u2028\u2029\r", "e\u0301", "]]>", "&amp;", "null"]
ONE_LINE_A_PAIR = ("plain", "train.tags.en-de", "raw.tsv")
XML = ("talks", "memory.tmx", "old.xlf", "new.xliff")


def random_text(generator, form, breaks):
    alphabet = AWKWARD + breaks * (form not in ONE_LINE_A_PAIR) + ["\f", "\v"] * (form not in XML)
    inside = re.sub("\r+\n", "\n", "".join(generator.choices(alphabet, k=generator.randrange(12))))
    return generator.choice('a"日') + inside + generator.choice("z." if form == "raw.tsv" else 'z."')


@pytest.mark.parametrize("seed", range(5))
def test_any_pairs_read_back_the_same(tmp_path, form, seed):
    generator = random.Random(seed)
    # A TSV row with both would look like two rows with a stray quotation mark each.
    breaks = [["\n"], ["\t"]][seed % 2] if form == "quoted.tsv" else ["\n", "\t"]
    pairs = [(random_text(generator, form, breaks), random_text(generator, form, breaks)) for _ in range(150)]
    assert pairs_in(save_as(tmp_path, form, pairs)) == pairs


def test_the_opposite_pair_turns_a_corpus_round(tmp_path, form):
    assert pairs_in(save_as(tmp_path, form, PAIRS), pair="de-en") == TURNED


def test_a_pair_that_is_not_there_is_refused_naming_the_flag(tmp_path, form):
    with pytest.raises(HeedfulError, match="--pair"):
        pairs_in(save_as(tmp_path, form, PAIRS), pair="en-fr")


@pytest.mark.parametrize(("suffix", "library"), [(".gz", gzip), (".bz2", bz2), (".XZ", lzma)])
def test_compressed_files_read_the_same(tmp_path, form, suffix, library):
    assert pairs_in(save_as(tmp_path, form, PAIRS, lambda text: library.compress(text.encode()), suffix)) == PAIRS


def test_a_compressed_file_cut_short_is_refused(tmp_path, form):
    with pytest.raises(HeedfulError, match="cut short"):
        pairs_in(save_as(tmp_path, form, PAIRS, lambda text: gzip.compress(text.encode())[:-12], ".gz"))


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_bom_and_other_line_ends_change_nothing(tmp_path, form, line_end):
    assert (
        pairs_in(save_as(tmp_path, form, PAIRS, lambda text: re.sub("\r?\n", line_end, text).encode("utf-8-sig")))
        == PAIRS
    )


def test_bytes_that_are_not_utf8_are_refused_with_file_line_and_flag(tmp_path, form):
    name, text = list(FORMATS[form](PAIRS).items())[-1]
    line = text[: text.index("ä")].count("\n") + 1
    with pytest.raises(HeedfulError, match=f"{name}, line {line}: .*--encoding"):
        pairs_in(save_as(tmp_path, form, PAIRS, lambda text: text.encode("cp1252")))


def test_bytes_that_the_named_encoding_lacks_are_refused(tmp_path, form):
    with pytest.raises(HeedfulError, match="not ascii text"):
        pairs_in(save_as(tmp_path, form, PAIRS), encoding="ascii")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "mac_roman"])
def test_a_named_encoding_is_read(tmp_path, form, encoding):
    assert pairs_in(save_as(tmp_path, form, PAIRS, lambda text: text.encode(encoding)), encoding=encoding) == PAIRS


@pytest.mark.parametrize("blank", ["", "  ", "\u200b"])
def test_a_blank_side_is_dropped_and_counted_and_the_rest_stay_aligned(tmp_path, form, blank):
    spec = str(save_as(tmp_path, form, [PAIRS[0], ("No answer.", blank), *PAIRS[1:]]))
    assert pairs_in(spec) == PAIRS
    assert read_training_data(spec).left_out == {"with an empty side": 1}


def test_each_pair_knows_its_line(tmp_path, form):
    text = next(iter(FORMATS[form](PAIRS).values()))
    expected = [text[: text.index(source)].count("\n") + 1 for source, _ in PAIRS]
    corpus = read_corpus(str(save_as(tmp_path, form, PAIRS)))
    assert [corpus.line_number(index) for index in range(3)] == expected


def test_upper_case_suffixes_are_understood(tmp_path, form):
    files = FORMATS[form](PAIRS)
    paths = [save(tmp_path, name.upper(), text) for name, text in files.items()]
    assert pairs_in(paths[0] if len(paths) == 1 else tmp_path / form.upper()) == PAIRS


def test_a_file_with_no_pairs_is_refused(tmp_path, form):
    with pytest.raises(HeedfulError, match="no translations"):
        pairs_in(save_as(tmp_path, form, []))


def test_a_sentence_over_a_mebibyte_is_refused_with_its_line(tmp_path, form):
    with pytest.raises(HeedfulError, match=r"line \d+: .*1 MiB"):
        pairs_in(save_as(tmp_path, form, [*PAIRS, ("ä" * (2**19 + 1), "b")]))


def test_the_limit_on_pairs_is_exact(tmp_path, form, monkeypatch):
    monkeypatch.setattr("heedful.data.limits.MAX_PAIRS", 3)
    assert pairs_in(save_as(tmp_path, form, PAIRS)) == PAIRS
    with pytest.raises(HeedfulError, match="10 million pairs"):
        pairs_in(save_as(tmp_path, form, [*PAIRS, ("One more.", "Noch eins.")]))


def test_the_limit_on_size_counts_decompressed_bytes(tmp_path, form, monkeypatch):
    monkeypatch.setattr("heedful.data.lines.MAX_FILE_BYTES", 5_000)
    with pytest.raises(HeedfulError, match="8 GiB"):
        pairs_in(save_as(tmp_path, form, PAIRS * 200, lambda text: gzip.compress(text.encode()), ".gz"))
