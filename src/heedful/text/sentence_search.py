"""Translate sentences in shared batches, going round again with those that lost an item, a bracket or a quotation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from heedful.errors import HeedfulError
from heedful.text import hypotheses
from heedful.text.asides import Apart, has_open_end, set_apart
from heedful.text.decoding import Decoding
from heedful.text.guard import Attempt, Restored, attempts
from heedful.text.hypotheses import ranks_below, without_doubled_punctuation
from heedful.text.marks import keeps_the_marks
from heedful.text.searcher import Hypothesis, Searcher
from heedful.text.segments import Segment

Place = tuple[int, int]  # Which line, and which of its segments.

_SECOND_LOOKS = 2  # Wordings of a sentence. With all of them, a poor model takes twice as long.
_MOST_FAULTS_MENDED = 2  # The next best translations differ from the best in a word or two.


class Candidate(NamedTuple):
    """One translation of one sentence."""

    attempt: Attempt
    source: list[int]
    hypothesis: Hypothesis
    restored: Restored

    @property
    def keeps_the_marks(self) -> bool:
        return keeps_the_marks(self.attempt.segment.with_items, self.restored.text)


@dataclass
class _Job:
    """One sentence to translate, or one of several samples of it."""

    seed: tuple[int, int, int]  # Its place, and which sample.
    segment: Segment
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def closest(self) -> list[Candidate]:
        """Those with the fewest faults first, and of these the likeliest."""
        return sorted(self.candidates, key=lambda each: (each.restored.faults, -each.hypothesis.score))

    @property
    def best(self) -> Candidate:
        """The first that holds every item, or else the closest."""
        return next((each for each in self.candidates if not each.restored.faults), None) or self.closest[0]

    @property
    def near_misses(self) -> list[Candidate]:
        """Those whose next best translations are worth a search. There are none if the job is done."""
        closest = self.closest[:_SECOND_LOOKS] if self.best.restored.faults else []
        return [each for each in closest if each.restored.faults <= _MOST_FAULTS_MENDED]


class _Try(NamedTuple):
    """A job in one of its wordings."""

    job: _Job
    attempt: Attempt
    source: list[int]


@dataclass(frozen=True)
class SentenceSearch:
    searcher: Searcher
    decoding: Decoding
    translate_asides: Callable[[list[str]], list[str]]  # An aside is a line of its own, and may hold sentences.

    def candidates(self, sentences: dict[Place, Segment]) -> dict[Place, list[Candidate]]:
        """Up to `decoding.count` for each sentence: samples, or the best followed by its alternatives."""
        decoding = self.decoding
        samples = decoding.count if decoding.sampling else 1
        jobs = {
            place: [_Job((*place, sample), segment) for sample in range(samples)]
            for place, segment in sentences.items()
        }
        self._run([job for own in jobs.values() for job in own])
        candidates = {place: [job.best for job in own] for place, own in jobs.items()}
        if decoding.count == samples:
            return candidates
        bests = [own[0] for own in candidates.values()]
        found = self._alternatives([best.source for best in bests], decoding.count)
        return {
            place: self._with_alternatives(best, others)
            for place, best, others in zip(candidates, bests, found, strict=True)
        }

    def _run(self, jobs: list[_Job]) -> None:
        """A sentence is translated whole. If that loses its marks, what they enclose is translated apart."""
        guard = self.decoding.guard
        self._run_guarded([job for job in jobs if not (guard and has_open_end(job.segment))])
        failed = [job for job in jobs if guard and not (job.candidates and job.best.keeps_the_marks)]
        if not failed:
            return
        aparts = [set_apart(job.segment) for job in failed]
        translated = iter(self.translate_asides([aside for apart in aparts for aside in apart.asides]))
        for job, apart in zip(failed, aparts, strict=True):
            job.segment = self._with_asides(apart, translated)
            job.candidates = []
        self._run_guarded(failed)

    def _with_asides(self, apart: Apart, translated: Iterator[str]) -> Segment:
        return apart.filled([next(translated) for _ in apart.asides], self.searcher.encode)

    def _run_guarded(self, jobs: list[_Job]) -> None:
        """Translate all the jobs in batches. Those that lost an item go round again, in their next wording.

        A list of the next best translations costs several searches and helps less often, so it comes last.
        """
        traits = self.searcher.traits
        waiting = [(job, attempts(job.segment, traits.pair, self.decoding.guard)) for job in jobs]
        while tries := [(job, attempt, later) for job, later in waiting if (attempt := next(later, None))]:
            self._try(self._worth_trying([(job, attempt) for job, attempt, _ in tries]), is_second_look=False)
            waiting = [(job, later) for job, _, later in tries if job.best.restored.faults]
        near_misses = [_Try(job, each.attempt, each.source) for job in jobs for each in job.near_misses]
        self._try(near_misses, is_second_look=True)

    def _worth_trying(self, wordings: list[tuple[_Job, Attempt]]) -> list[_Try]:
        """A wording with a long link spelled out is no use, unless it is the only one."""
        room = 2 * self.searcher.traits.longest_source
        tries = [_Try(job, attempt, self.searcher.encode(attempt.source)) for job, attempt in wordings]
        return [each for each in tries if len(each.source) <= room or not each.job.candidates]

    def _try(self, tries: list[_Try], is_second_look: bool) -> None:
        """Add what the model makes of each wording to its job's candidates."""
        found = self._hypotheses([each.source for each in tries], [each.job.seed for each in tries], is_second_look)
        for (job, attempt, source), own in zip(tries, found, strict=True):
            job.candidates += [self._candidate(attempt, source, each) for each in own]
            if not job.candidates:
                raise HeedfulError("The model's probabilities are not numbers (NaN). Train it again.")

    def _hypotheses(
        self, sources: list[list[int]], seeds: Sequence[Sequence[int]], is_second_look: bool
    ) -> list[list[Hypothesis]]:
        """The first look gives one hypothesis for each source. The second gives the next best, or another sample."""
        decoding = self.decoding
        if not sources:
            return []
        if decoding.sampling:
            own_seeds = [(*seed, is_second_look) for seed in seeds]
            return hypotheses.samples(self.searcher, sources, own_seeds, decoding.sampling, decoding.batch_tokens)
        if not is_second_look:
            return hypotheses.best(self.searcher, sources, self._beam, decoding.batch_tokens)
        return self._alternatives(sources, self._beam) if self._beam > 1 else [[] for _ in sources]

    def _alternatives(self, sources: list[list[int]], count: int) -> list[list[Hypothesis]]:
        return hypotheses.alternatives(self.searcher, sources, self._beam, count, self.decoding.batch_tokens)

    @property
    def _beam(self) -> int:
        return int(max(self.decoding.beam or self.searcher.traits.beam, self.decoding.count))

    def _candidate(self, attempt: Attempt, source: list[int], hypothesis: Hypothesis) -> Candidate:
        return Candidate(attempt, source, hypothesis, attempt.restore(self.searcher.text(hypothesis.tokens)))

    def _with_alternatives(self, best: Candidate, found: list[Hypothesis]) -> list[Candidate]:
        """`best`, and the likeliest others that differ from it. Those that hold every item are taken first."""
        lower = [each for each in found if ranks_below(each, best.hypothesis)]
        others = [self._candidate(best.attempt, best.source, each) for each in lower]
        others = [each for each in others if each.keeps_the_marks or not self.decoding.guard]
        distinct: dict[str, Candidate] = {}
        for candidate in [best, *sorted(others, key=lambda other: other.restored.faults)]:
            distinct.setdefault(without_doubled_punctuation(candidate.restored.text), candidate)
        return sorted(list(distinct.values())[: self.decoding.count], key=lambda each: -each.hypothesis.score)
