"""Two files, a language each, whose lines translate each other."""

from pathlib import Path

from heedful.corpus.languages import Pair
from heedful.corpus.lines import read_lines
from heedful.corpus.pairs import Corpus
from heedful.errors import HeedfulError


def read_two_files(name: str, pair: Pair, source: Path, target: Path, encoding: str | None) -> Corpus:
    sources, targets = list(read_lines(source, encoding)), list(read_lines(target, encoding))
    if len(sources) != len(targets):
        raise HeedfulError(f"{source} has {len(sources):,} lines but {target} has {len(targets):,}.")
    return Corpus(name, pair, sources, targets)
