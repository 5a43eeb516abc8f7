"""The health report as text."""

from collections.abc import Iterator, Sequence

import numpy as np

from heedful.data.checks.health import Overlap, examine, find_overlap
from heedful.data.checks.misalignment import Misalignment, find_misalignments
from heedful.data.corpus import Corpus

_MOST_SHOWN = 10


def health_report(corpus: Corpus, dev: Corpus | None = None) -> str:
    full, slips = corpus.without_empty_sides(), find_misalignments(corpus.sources, corpus.targets)
    empty = [corpus.line_number(index) for index in range(len(corpus)) if corpus.has_empty_side(index)]
    lines = [
        f"{corpus.name}: {_count(len(full), 'pair')}, {corpus.pair[0]} to {corpus.pair[1]}",
        *([corpus.credit] if corpus.credit else []),
        *["", *_lengths(full), ""],
        _finding("Empty side (left out)", empty),
        *(_row(f"{reason.capitalize()} (left out)", count) for reason, count in corpus.left_out.items()),
        *(_finding(fault, numbers) for fault, numbers in examine(corpus).items()),
        _row("Slips out of step", sum(bool(slip.offset) for slip in slips)),
        *(f"  {describe_misalignment(corpus, slip)}" for slip in slips[:_MOST_SHOWN]),
        *(_overlap(find_overlap(corpus, dev), dev) if dev else []),
    ]
    return "\n".join(lines)


def describe_misalignment(corpus: Corpus, slip: Misalignment) -> str:
    place = f"Near line {corpus.line_number(min(slip.index, len(corpus) - 1)):,}"
    if not slip.offset:
        return f"{place} the sides are back in step."
    distance = f"{_count(abs(slip.offset), 'line')} {'later' if slip.offset > 0 else 'earlier'}"
    return f"{place} the sides slip out of step: each translation comes {distance} than its source."


def _lengths(corpus: Corpus) -> Iterator[str]:
    yield f"{'Length':<18}{'total':>13}{'median':>8}{'95%':>8}{'longest':>9}"
    for language, texts in zip(corpus.pair, (corpus.sources, corpus.targets), strict=True):
        for unit, counts in ("words", (len(text.split()) for text in texts)), ("characters", map(len, texts)):
            lengths = np.fromiter(counts, dtype=np.int64)
            median, most = np.percentile(lengths, [50, 95])
            longest = f"{lengths.max():>9,}  line {corpus.line_number(int(lengths.argmax())):,}"
            yield f"{f'{language} {unit}':<18}{lengths.sum():>13,}{median:>8,.0f}{most:>8,.0f}{longest}"


def _overlap(overlap: Overlap, dev: Corpus) -> Iterator[str]:
    yield f"\nDev set {dev.name}: {_count(len(dev.without_empty_sides()), 'pair')}"
    yield _finding("Overlap: dev pairs", overlap.dev_pairs)
    yield _finding("  found in the corpus", overlap.pairs)
    yield _finding("Only the source is shared", overlap.sources_only)


def _finding(name: str, line_numbers: Sequence[int]) -> str:
    if not line_numbers:
        return _row(name, 0)
    # No separators in a list of numbers: 1,234 would read as two lines.
    shown = ", ".join(map(str, line_numbers[:_MOST_SHOWN]))
    more = f" and {len(line_numbers) - _MOST_SHOWN:,} more" if len(line_numbers) > _MOST_SHOWN else ""
    return f"{_row(name, len(line_numbers))}  line{'s' * (len(line_numbers) > 1)} {shown}{more}"


def _row(name: str, count: int) -> str:
    return f"{name:<26}{count:>5,}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
