import gzip
import re
import zipfile

import pytest

from heedful.data.datasets.download import published
from heedful.data.reading import read_corpus, read_training_data
from heedful.errors import HeedfulError


def plain(sentences):
    """The letters and digits of each sentence that has any, in lower case."""
    return {re.sub(r"[\W_]", "", sentence.casefold()) for sentence in sentences} - {""}


def assert_no_shared_side(*corpora):
    for index, first in enumerate(corpora):
        for second in corpora[index + 1 :]:
            assert not plain(first.sources) & plain(second.sources)
            assert not plain(first.targets) & plain(second.targets)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HEEDFUL_DATA", str(tmp_path))
    monkeypatch.setenv("HEEDFUL_OFFLINE", "1")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    (tmp_path / "wmt").mkdir()
    (tmp_path / "tatoeba").mkdir()
    (tmp_path / "tatoeba/tatoeba-test-v2021-08-07.eng").write_text("Go on!\nHe left.\n")
    (tmp_path / "tatoeba/tatoeba-test-v2021-08-07.deu").write_text("Weiter!\nEr ging.\n")
    return tmp_path


def test_tatoebas_splits_share_no_side_and_keep_a_sentences_translations_together(folder):
    rows = ["go on.\tMach weiter.", "He went.\tER GING"]
    # Each English sentence has two translations, and shares one of them with the next sentence.
    rows += [f"Sentence {number}.\tSatz {number + shift}." for number in range(600) for shift in (0, 1)]
    with zipfile.ZipFile(folder / "tatoeba/deu-eng.zip", "w") as archive:
        archive.writestr("deu.txt", "\r\n".join(rows) + "\r\n")
    data = read_training_data("tatoeba")
    assert_no_shared_side(data.train, data.dev, read_corpus("tatoeba"))
    assert len(data.dev) == 2 * len(set(data.dev.sources)) > 0
    assert len(data.train) > 1_100
    assert read_corpus("tatoeba:val", pair="de-en").sources == data.dev.targets


def test_a_damaged_tatoeba_archive_is_refused(folder):
    (folder / "tatoeba/deu-eng.zip").write_text("<html>")
    with pytest.raises(HeedfulError, match=r"Cannot read .*deu-eng.zip"):
        read_corpus("tatoeba:train")


def test_a_news_set_is_two_files_or_one_table_and_a_changed_one_is_noticed(folder, caplog):
    with pytest.raises(HeedfulError, match=r"HEEDFUL_OFFLINE.*eng-deu/newstest2013.eng"):
        read_corpus("newstest2013")
    (folder / "wmt/newstest2013.eng").write_text('"Rain\n')
    (folder / "wmt/newstest2013.deu").write_text("Regen\n")
    (folder / "wmt/newstest2014.en-de.tsv.gz").write_bytes(gzip.compress(b'"Snow\tSchnee\n'))
    assert read_corpus("newstest2013", split="val").sources == ['"Rain']
    assert read_corpus("newstest2014", pair="de-en").targets == ['"Snow']
    assert caplog.text.count("differs from the published file") == 3


def test_the_real_tatoeba_has_no_leak(data_dir, caplog):
    if not (data_dir / "tatoeba").is_dir():
        pytest.skip("needs Tatoeba under HEEDFUL_DATA")
    splits = [read_corpus(f"tatoeba:{split}") for split in ("train", "val", "test")]
    assert list(map(len, splits)) == [156_654, 2_067, 17_565]
    assert_no_shared_side(*splits)
    assert published("tatoeba/deu-eng.zip").parent == data_dir / "tatoeba"
    assert "differs" not in caplog.text


def test_the_real_news_sets_have_their_counts_and_no_leak(data_dir, caplog):
    if not (data_dir / "wmt").is_dir():
        pytest.skip("needs WMT's news sets under HEEDFUL_DATA")
    train, val, test = map(read_corpus, ["wmt-news:train", "newstest2013", "newstest2014"])
    assert [len(train), len(val), len(test)] == [13_068, 3_000, 3_003]
    assert_no_shared_side(train, val)
    assert_no_shared_side(train, test)
    assert "differs" not in caplog.text
