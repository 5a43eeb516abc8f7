"""Hypotheses that are fit to show, from any searcher: one that loops or has no words is searched for again."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

from heedful.text.decoding import Sampling
from heedful.text.pauses import search_with_pauses
from heedful.text.searcher import Hypothesis, Search, Searcher

_SPARE_HYPOTHESES = 2
_DOUBLED_PUNCTUATION = re.compile(r"([.,;:!?…。])(?: ?[.,;:!?…。])+|([^\w\s])(?: ?\2)+")

Sources = Sequence[list[int]]


def best(searcher: Searcher, sources: Sources, beam: int, batch_tokens: int | None = None) -> list[list[Hypothesis]]:
    """The best hypothesis for each source, as a list of one.

    A beam of 1 may loop: it stays plain greedy search, so that it can be held against other programs.
    """
    search = Search(beam, 1, batch_tokens)
    return _with_failures_replaced(searcher, sources, search_with_pauses(searcher, sources, search), search)


def alternatives(
    searcher: Searcher, sources: Sources, beam: int, count: int, batch_tokens: int | None = None
) -> list[list[Hypothesis]]:
    """About `count` hypotheses for each source, best first, without any that have no words."""

    def identity(pieces: list[int]) -> str:
        return without_doubled_punctuation(searcher.text(pieces))

    # A beam no wider than the list would fill up with the best few, and then with nonsense added to their ends.
    search = Search(2 * beam, count + _SPARE_HYPOTHESES, batch_tokens, identity=identity)
    found = _with_failures_replaced(searcher, sources, search_with_pauses(searcher, sources, search), search)
    return [
        [each for each in hypotheses if not _has_lost_its_words(searcher, source, each)]
        for source, hypotheses in zip(sources, found, strict=True)
    ]


def best_and_alternatives(
    searcher: Searcher, source: list[int], beam: int, side_by_side: bool = False
) -> list[Hypothesis]:
    """Up to `beam` hypotheses for one source, best first. That takes two searches."""
    with ThreadPoolExecutor(1) as other_thread:
        begun = other_thread.submit(alternatives, searcher, [source], beam, beam) if side_by_side else None
        [first] = best(searcher, [source], beam)
        [others] = begun.result() if begun else alternatives(searcher, [source], beam, beam)
    return listed(searcher, first, others)[:beam]


def listed(searcher: Searcher, first: list[Hypothesis], others: list[Hypothesis]) -> list[Hypothesis]:
    """What `best` found, then the others that may follow it. A text stands once, whatever pieces spell it."""
    distinct: dict[str, Hypothesis] = {}
    for hypothesis in first + [each for each in others if first and ranks_below(each, first[0])]:
        distinct.setdefault(without_doubled_punctuation(searcher.text(hypothesis.tokens)), hypothesis)
    return list(distinct.values())


def samples(
    searcher: Searcher, sources: Sources, seeds: Sequence[Sequence[int]], sampling: Sampling, batch_tokens: int | None
) -> list[list[Hypothesis]]:
    """A random hypothesis for each source, as a list of one."""
    found = searcher.samples(sources, seeds, sampling, batch_tokens)
    return _with_failures_replaced(searcher, sources, found, Search(1, 1, batch_tokens))


def ranks_below(alternative: Hypothesis, best: Hypothesis) -> bool:
    """Whether a hypothesis may follow `best` in an n-best list.

    The search for a list prunes less, and now and then finds one that the plain search missed. That one is left out,
    so that a list always starts with the translation that the user would get alone.
    """
    return alternative.score <= best.score


def without_doubled_punctuation(text: str) -> str:
    """What is the same in "rennt." and "rennt..", which an n-best list should not both hold."""
    return _DOUBLED_PUNCTUATION.sub(lambda run: run[0][0], text)


def loops(source: Sequence[int], translation: Sequence[int]) -> bool:
    """Whether the translation repeats itself much more than its source does."""
    return _repeats(translation) > 2 * _repeats(source) + len(source) // 4


def _with_failures_replaced(
    searcher: Searcher, sources: Sources, found: list[list[Hypothesis]], search: Search
) -> list[list[Hypothesis]]:
    """Search again where need be, with repeated pairs of pieces forbidden, and then with a word to start."""

    def has_failed(row: int, may_loop: bool) -> bool:
        first = found[row][0]
        is_loop = not may_loop and loops(sources[row], first.tokens)
        return is_loop or _has_lost_its_words(searcher, sources[row], first)

    failed = [row for row in range(len(sources)) if found[row] and has_failed(row, may_loop=search.beam == 1)]
    for start_with_a_word in (False, True):
        if not failed:
            break
        stricter = replace(search, forbid_repeats=True, start_with_a_word=start_with_a_word)
        again = search_with_pauses(searcher, [sources[row] for row in failed], stricter)
        for row, hypotheses in zip(failed, again, strict=True):
            found[row] = hypotheses or found[row]
        failed = [row for row in failed if has_failed(row, may_loop=True)]
    return found


def _has_lost_its_words(searcher: Searcher, source: list[int], hypothesis: Hypothesis) -> bool:
    return not has_words(searcher.text(hypothesis.tokens)) and has_words(searcher.text(source, "source"))


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _repeats(pieces: Sequence[int]) -> int:
    bigrams = list(pairwise(pieces))
    distinct = {(first, second) for first, second in bigrams if first != second}
    return len(bigrams) - len(distinct)
