"""WMT's English–German news test sets. The paper validated on 2013 and tested on 2014 (sections 6.2 and 6.1)."""

from heedful.data.corpus import Corpus
from heedful.data.datasets.download import published, supplied, warn_if_changed
from heedful.data.languages import DEFAULT_PAIR, Pair
from heedful.data.leaks import without_held_out
from heedful.data.lines import read_lines
from heedful.errors import HeedfulError

CREDIT = "WMT's news test sets (the Workshop on Statistical Machine Translation, 2008 to 2014), for research"
SPLITS = {"train": (2008, 2009, 2010, 2011, 2012), "val": (2013,), "test": (2014,)}


def read(split: str, pair: Pair) -> Corpus:
    """The earlier years serve as a small training set, less the pairs that share a side with the paper's sets."""
    if split == "train":
        return without_held_out(_read_split("train"), map(_read_split, ["val", "test"])).in_direction(pair)
    return _read_split(split).in_direction(pair)


def _read_split(split: str) -> Corpus:
    sources: list[str] = []
    targets: list[str] = []
    for year in SPLITS[split]:
        english, german = _read_year(year)
        sources += english
        targets += german
    return Corpus("wmt-news", DEFAULT_PAIR, sources, targets)


def _read_year(year: int) -> tuple[list[str], list[str]]:
    """It is published as a file for each language. $HEEDFUL_DATA may hold the two as one table."""
    stem = f"wmt/newstest{year}"
    if table := supplied(f"{stem}.en-de.tsv.gz"):
        rows = [line.partition("\t") for line in read_lines(table)]
        english = [row[0] for row in rows]
        german = [row[2] for row in rows]
        warn_if_changed(table, {f"{stem}.eng": english, f"{stem}.deu": german})
        return english, german
    english = list(read_lines(published(f"{stem}.eng")))
    german = list(read_lines(published(f"{stem}.deu")))
    if len(english) != len(german):
        raise HeedfulError(f"{stem}.eng has {len(english):,} lines but {stem}.deu has {len(german):,}. Get them again.")
    return english, german
