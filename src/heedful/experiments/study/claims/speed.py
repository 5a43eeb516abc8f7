"""Whether a Transformer trains about three times as fast as a recurrent model."""

import math
import statistics
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from heedful.experiments.store import Result
from heedful.experiments.study.claims.shared_runs import by_time, kinds_of_text, trained_to_the_end
from heedful.experiments.study.evidence import MISSING, Check, Evidence, Runs
from heedful.experiments.study.findings import listed
from heedful.experiments.study.rivals import ARCHITECTURES, FUSED, STEP_BY_STEP, TRANSFORMER
from heedful.experiments.study.store import StudyStore
from heedful.experiments.study.timing import AS_TRAINED, speed, text_speed
from heedful.scoring.significance import Estimate
from heedful.views.charts import Chart, Target
from heedful.views.reports import shown

_ABOUT_THREE = 2.5
_UNSTEADY = 1.3  # The speed of one model's fastest run over that of its slowest.
_LSTMS = (STEP_BY_STEP, FUSED)  # The first decides the claim.
_UNKNOWN = Estimate(math.nan, math.nan, math.nan)

Timings = dict[tuple[int, int], Result]  # By width and length.


def against_recurrence(store: StudyStore, evidence: Evidence) -> None:
    """Real text decides, on a GPU if the study has had one. Random tokens and short runs are further rows."""
    *others, device = ["cpu", "cuda"] if store.has_gpu else ["cpu"]
    on_text = _add_real_text(store, evidence, device, counts=True)
    on_random_tokens = _add_random_tokens(store, evidence, device)
    for other in others:
        _add_real_text(store, evidence, other, counts=False)
        _add_random_tokens(store, evidence, other)
    _add_short_runs(store, evidence)
    _add_operation_counts(store, evidence)
    evidence.finding = on_random_tokens if MISSING in on_text else on_text


def _check(evidence: Evidence, what: str, ratio: Estimate, counts: bool) -> Check:
    return evidence.check(what, ratio, "≥", _ABOUT_THREE, ".2f", counts=counts)


def _ratio(ours: Sequence[float] | float, theirs: Sequence[float] | float) -> Estimate:
    """That of the median speeds, which a reader can divide, and the least and the most in any round."""
    each = np.divide(ours, theirs)
    return Estimate(float(np.median(ours) / np.median(theirs)), float(np.min(each)), float(np.max(each)))


def _name_of(device: str) -> str:
    return "GPU" if device == "cuda" else "CPU"


# Real text


def _add_real_text(store: StudyStore, evidence: Evidence, device: str, counts: bool) -> str:
    """Add the checks of tokens a second and of the time to the LSTM's best BLEU. Return a finding."""

    def timings(view: StudyStore) -> dict[str, Result]:
        arguments = {"gpu": device == "cuda", "everyone": view.budget.full}
        kinds = kinds_of_text(view).items()
        return {text: view.on(device).measure(text_speed, corpus=corpus, **arguments) for text, corpus in kinds}

    by_text = store.together(timings)
    checks: dict[str, dict[str, Check]] = {rival: {} for rival in _LSTMS}
    for text, timing in by_text.items():
        batches = {name: _fastest(by_batch) for name, by_batch in timing.items()}
        rounds = Result({name: timing[name][batch] for name, batch in batches.items()})
        where = f"{text}, with a {_name_of(device)}"
        for rival in _LSTMS:
            what = f"Times the tokens a second of the {rival}: {where}"
            ratio = _ratio(rounds[TRANSFORMER], rounds[rival])
            checks[rival][text] = _check(evidence, what, ratio, counts and rival == STEP_BY_STEP)
        speeds = [f"{statistics.median(each):,.0f}" for each in rounds.values()]
        evidence.table(f"On {where}", rounds, {"Tokens a second": speeds, "Batches": batches.values()})
    if all(check.has_figures for check in checks[FUSED].values()):
        evidence.notes.append(f"On a {_name_of(device)} {_how_fast(f'the {FUSED}', checks[FUSED])}.")
    finding = f"on a {_name_of(device)} {_how_fast('a step-by-step LSTM', checks[STEP_BY_STEP])}"
    if not store.budget.full:
        return f"{finding}, against a target of {_ABOUT_THREE}"
    soon = _add_time_to_best(store, evidence, next(iter(by_text.values())), device, counts)
    if not soon.has_figures:
        return f"{finding}, against a target of {_ABOUT_THREE}"
    if not soon.measured.value:
        return f"{finding}, but mostly falls short of the LSTM's best score"
    return f"{finding}. It reaches the LSTM's best score {soon.figure} times as fast"


def _how_fast(rival: str, by_text: Mapping[str, Check]) -> str:
    """As in "the Transformer trains 1.10 times as fast as an LSTM on captions and 2.20 on news"."""
    (text, check), *others = by_text.items()
    first = f"the Transformer trains {check.figure} times as fast as {rival} on {text}"
    return listed([first, *(f"{check.figure} on {text}" for text, check in others)])


def _fastest(by_batch: Mapping[str, Sequence[float]]) -> str:
    return max(by_batch, key=lambda batch: statistics.median(by_batch[batch]))


def _add_time_to_best(store: StudyStore, evidence: Evidence, timing: Result, device: str, counts: bool) -> Check:
    """Long runs may be spread over several machines, so their tokens are turned into time by the timed rounds."""

    def runs_of(view: StudyStore) -> dict[str, Runs]:
        return {name: trained_to_the_end(view, name, view.corpus) for name in (TRANSFORMER, *_LSTMS)}

    runs = store.together(runs_of, goes_on=True)
    speeds = Result({name: statistics.median(by_batch[AS_TRAINED]) for name, by_batch in timing.items()})
    checks = []
    for rival in _LSTMS:
        ratio = sooner_to_best(runs[TRANSFORMER], runs[rival], speeds[TRANSFORMER] / speeds[rival])
        what = f"Times as fast to the best BLEU of the {rival}, on a {_name_of(device)}"
        checks.append(_check(evidence, what, ratio, counts and rival == STEP_BY_STEP))
    if any(check.measured.low == 0 for check in checks):
        evidence.notes.append("A ratio of 0 means that the Transformer never reached that BLEU.")
    return checks[0]


def sooner_to_best(ours: Runs, theirs: Runs, speed_ratio: float) -> Estimate:
    """How many times as fast ours reaches their best validation BLEU: the median seed, the least and the most."""
    if not all([*ours.seeds, *theirs.seeds]):
        return _UNKNOWN
    ratios = []
    for our_run, their_run in zip(ours.seeds, theirs.seeds, strict=True):
        their_tokens, best = max(their_run["dev_bleu_by_token"], key=lambda point: point[1])
        our_tokens = min((tokens for tokens, bleu in our_run["dev_bleu_by_token"] if bleu >= best), default=math.inf)
        ratios.append(speed_ratio * their_tokens / our_tokens)
    return Estimate(statistics.median(ratios), min(ratios), max(ratios))


# Random tokens


def _timings(store: StudyStore, device: str) -> Timings:
    budget = store.budget
    shapes = [(budget.widths[0], length) for length in budget.lengths]
    shapes += [(width, budget.lengths[0]) for width in budget.widths[1:]]
    timed = partial(store.on(device).measure, speed, gpu=device == "cuda")
    return {(width, length): timed(width=width, length=length) for width, length in shapes}


def _add_random_tokens(store: StudyStore, evidence: Evidence, device: str) -> str:
    """Add the tables and the figure of the speed by length and by width. Return a finding."""
    asked = store.if_full_or_stored(partial(_timings, device=device))
    timings = {shape: timing for shape, timing in asked.items() if timing}
    if not timings:
        return MISSING
    rivals = [name for name in ARCHITECTURES if name != TRANSFORMER]
    ratios = {
        rival: {shape: _ratio(timing[TRANSFORMER], timing[rival]) for shape, timing in timings.items()}
        for rival in rivals
    }
    shapes = [f"{length} tokens long, {width} wide" for width, length in timings]
    columns = {f"÷ {rival}": [f"{ratio.value:.2f}" for ratio in ratios[rival].values()] for rival in rivals}
    evidence.table(f"The Transformer's speed on random tokens, on a {_name_of(device)}", shapes, columns)
    speeds = [f"{statistics.median(timing[TRANSFORMER]):,.0f}" for timing in timings.values()]
    evidence.table("The Transformer on random tokens", shapes, {"Tokens a second": speeds})

    narrowest = min(width for width, _ in timings)
    lengths = [length for width, length in timings if width == narrowest]
    by_length = {f"against the {rival}": {x: ratios[rival][narrowest, x] for x in lengths} for rival in rivals}
    evidence.figure(
        _ratio_chart(by_length),
        f"Random sentences on a {_name_of(device)}. Above 1 the Transformer is the faster. A caption has about 16 "
        "tokens. The shading spans the rounds.",
    )
    shortest, longest = (ratios[STEP_BY_STEP][narrowest, length].value for length in (lengths[0], lengths[-1]))
    return (
        f"the Transformer trains {shortest:.2f} times as fast on short random sentences, and {longest:.2f} times on "
        f"very long ones. The target is {_ABOUT_THREE}"
    )


def _ratio_chart(ratios: Mapping[str, Mapping[int, Estimate]]) -> Chart:
    lines = {name: {float(x): ratio.value for x, ratio in own.items()} for name, own in ratios.items()}
    intervals = {name: {float(x): (ratio.low, ratio.high) for x, ratio in own.items()} for name, own in ratios.items()}
    target = Target(_ABOUT_THREE, f"target: {_ABOUT_THREE}")
    return Chart("tokens a sentence", "times as fast", lines, log_x=True, target=target, intervals=intervals)


def _add_operation_counts(store: StudyStore, evidence: Evidence) -> None:
    """The formulas of the paper's Table 1, at the lengths that a full study times."""
    width = store.budget.widths[0]
    lengths = store.budget.lengths
    columns = {
        "Self-attention: n²·d, in 1 step": [f"{length**2 * width:,}" for length in lengths],
        "Recurrence: n·d², in n steps": [f"{length * width**2:,}" for length in lengths],
    }
    heading = f"A layer's operations by the paper's formulas, with width d = {width}"
    evidence.table(heading, [f"n = {length} tokens" for length in lengths], columns)


# Short runs


def sooner(ours: Sequence[Runs], theirs: Sequence[Runs]) -> tuple[float, Estimate]:
    """A BLEU that two architectures both reach, and how many times sooner ours does.

    Each comes as finished runs of several lengths. The BLEU is the middle of the range that both cover, and the time
    to it is interpolated between two runs, never beyond them.
    """
    our_times, our_scores = _scores_by_time(ours)
    their_times, their_scores = _scores_by_time(theirs)
    lowest = np.maximum(our_scores[0, 0], their_scores[0, 0])
    highest = np.minimum(our_scores[0, -1], their_scores[0, -1])
    if not lowest < highest:
        return math.nan, _UNKNOWN
    bleu = float(lowest + highest) / 2
    our_logs = [np.interp(bleu, scores, np.log(our_times)) for scores in our_scores]
    their_logs = [np.interp(bleu, scores, np.log(their_times)) for scores in their_scores]
    measured, *resampled = np.exp(np.subtract(their_logs, our_logs)).tolist()
    return bleu, Estimate.of(measured, resampled)


def _scores_by_time(runs: Sequence[Runs]) -> tuple[list[float], np.typing.NDArray[np.float64]]:
    """The runs' seconds in order, and the best BLEU so far as [draw, run]. Draw 0 is the test set itself."""
    ordered = sorted(runs, key=lambda run: run.mean("seconds"))
    scores = np.array([[run.bleu.value, *run.bleu.resampled] for run in ordered]).T
    return [run.mean("seconds") for run in ordered], np.maximum.accumulate(scores, axis=1)


def _add_short_runs(store: StudyStore, evidence: Evidence) -> None:
    """How soon short runs reach a BLEU, and their cost. A quick study uses those of `--only architectures`."""
    by_budget = store.if_full_or_stored(by_time)
    runs = {name: [each[name] for each in by_budget] for name in ARCHITECTURES}
    if not all(all(run.seeds) for own in runs.values() for run in own):
        return
    clauses = []
    for rival in _LSTMS:
        bleu, ratio = sooner(runs[TRANSFORMER], runs[rival])
        what = f"Times as fast as the {rival} to {shown(bleu)} BLEU, in short runs"
        if (check := _check(evidence, what, ratio, counts=False)).has_figures:
            clauses.append(f"{check.figure} times as fast as the {rival}")
    if clauses:
        evidence.notes.append(f"In short runs, the Transformer reaches a given BLEU {listed(clauses)}.")
    lines = {name: {run.mean("seconds"): run.mean("bleu") for run in own} for name, own in runs.items()}
    chart = Chart("seconds of training", "test BLEU", lines, log_x=True, from_zero=False)
    evidence.figure(chart, "Short runs, which do not decide the claim. Each point is a finished run.")

    # A weight is multiplied and added once a token on the way forward, and twice on the way back.
    operations = [6 * each.mean("parameters") * each.mean("tokens") for each in by_budget[-1].values()]
    column = {"Operations, in 10¹² (estimated)": [shown(count / 1e12) for count in operations]}
    evidence.table_of_runs("Short runs of equal time", by_budget[-1], "Updates", extra=column)
    speeds = np.array([[run.mean("tokens") / run.mean("seconds") for run in own] for own in runs.values()])
    if (drift := (speeds.max(axis=1) / speeds.min(axis=1)).max()) > _UNSTEADY:
        evidence.notes.append(
            f"The machine was unsteady: one model's short runs differ {drift:.1f}-fold in tokens a second, which their "
            "spreads leave out. The timed rounds suffer less."
        )
