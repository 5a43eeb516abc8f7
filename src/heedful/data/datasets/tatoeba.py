"""Tatoeba: everyday sentences, written and translated by volunteers."""

import zipfile
import zlib
from functools import lru_cache
from pathlib import Path

from heedful.data.corpus import Corpus
from heedful.data.datasets.download import published
from heedful.data.languages import DEFAULT_PAIR, Pair
from heedful.data.leaks import match_keys, without_held_out
from heedful.data.lines import read_lines
from heedful.errors import HeedfulError

CREDIT = "Tatoeba (its contributors, by way of manythings.org/anki; test set by Tiedemann, 2020), CC BY 2.0 FR"
SPLITS = ("train", "val", "test")
_TEST_SET = "tatoeba/tatoeba-test-v2021-08-07"
_VALIDATE_ON_ONE_IN = 75


def read(split: str, pair: Pair) -> Corpus:
    """The test set is the Tatoeba Challenge's. No two splits share a sentence, in either language."""
    test_files = published(f"{_TEST_SET}.eng"), published(f"{_TEST_SET}.deu")
    if split == "test":
        return _read_test(*test_files).in_direction(pair)
    return _split_archive(published("tatoeba/deu-eng.zip"), *test_files)[split].in_direction(pair)


def _read_test(english: Path, german: Path) -> Corpus:
    sources = list(read_lines(english))
    targets = list(read_lines(german))
    if len(sources) != len(targets):
        raise HeedfulError(f"{english} has {len(sources):,} lines but {german} has {len(targets):,}. Get them again.")
    return Corpus("tatoeba", DEFAULT_PAIR, sources, targets)


@lru_cache(maxsize=1)  # Training asks for both splits, one after the other.
def _split_archive(archive: Path, english_test: Path, german_test: Path) -> dict[str, Corpus]:
    """The archive's pairs as a 'train' and a 'val' split."""
    # About a third of the test pairs are also in the archive.
    pairs = without_held_out(_read_archive(archive), [_read_test(english_test, german_test)])
    # An English sentence often has several translations. Its checksum sends them all to the same split.
    checksums = (zlib.crc32(key.encode()) for key in match_keys(pairs.sources))
    val = pairs.select([index for index, checksum in enumerate(checksums) if checksum % _VALIDATE_ON_ONE_IN == 0])
    return {"train": without_held_out(pairs, [val]), "val": val}


def _read_archive(archive: Path) -> Corpus:
    """Each line of its deu.txt is English, a tab and German."""
    try:
        with zipfile.ZipFile(archive) as members:
            text = members.read("deu.txt").decode()
        rows = [line.rstrip("\r").split("\t") for line in text.split("\n") if line]
        return Corpus("tatoeba", DEFAULT_PAIR, [row[0] for row in rows], [row[1] for row in rows])
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, LookupError, UnicodeDecodeError) as error:
        raise HeedfulError(f"Cannot read {archive}: {error}. Delete it, and it will be downloaded again.") from None
