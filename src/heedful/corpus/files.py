"""From a path or a prefix to the reader for its format."""

from pathlib import Path

from heedful.corpus.languages import DEFAULT_PAIR, Pair, find_pair, wrong_languages
from heedful.corpus.lines import uncompressed
from heedful.corpus.pairs import Corpus
from heedful.corpus.two_files import read_two_files
from heedful.errors import HeedfulError


def read_files(spec: str, pair: Pair | None, encoding: str | None) -> Corpus:
    prefix, pair = Path(spec), pair or DEFAULT_PAIR
    sides = {uncompressed(path).suffix[1:]: path for path in prefix.parent.glob(prefix.name + ".*")}
    if not sides:
        raise HeedfulError(f"There is no corpus {spec}.")
    found = find_pair(list(sides), pair, spec)
    if not found:
        raise wrong_languages(spec, list(sides), pair)
    paths = list(sides.values())
    return read_two_files(spec, pair, paths[found[0]], paths[found[1]], encoding)
