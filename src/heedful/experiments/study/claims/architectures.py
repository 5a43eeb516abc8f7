"""Whether a Transformer translates as well as a recurrent or a convolutional model."""

from collections.abc import Mapping
from typing import Any

from heedful.experiments.study.claims.shared_runs import (
    DROPOUTS,
    RATES,
    Tuned,
    at_equal_time,
    at_equal_tokens,
    by_time,
    kinds_of_text,
    rivals,
    trained_to_the_end,
    tuned,
)
from heedful.experiments.study.evidence import Check, Evidence, Runs, weakest
from heedful.experiments.study.findings import listed, standing
from heedful.experiments.study.rivals import ARCHITECTURES, CONVOLUTIONAL, FUSED, STEP_BY_STEP, TRANSFORMER
from heedful.experiments.study.store import StudyStore
from heedful.views.charts import Chart
from heedful.views.reports import shown

Contest = dict[str, Runs]  # The runs of each architecture. The Transformer's come first.

_AS_GOOD = -1.0  # A Transformer whose lead in BLEU is at least this can replace its rival.
_JOINED = 4  # Sentences in a long input.


def architectures(store: StudyStore, evidence: Evidence) -> None:
    """Models that were trained to the end decide. Short runs show who learns first."""
    trained, levelled_off = _add_trained(store, evidence) if store.budget.full else ({}, False)
    updates, short = _add_short_runs(store, evidence)
    lstm = weakest([short[STEP_BY_STEP], short[FUSED]])
    leads = {text: weakest(checks.values()) for text, checks in trained.items()}
    if measured := [(text, lead) for text, lead in leads.items() if lead.has_figures]:
        (text, lead), *others = measured
        clauses = [f"{standing(lead)} its best rival on {text}"]
        clauses += [f"{standing(lead, unit='')} it on {text}" for text, lead in others]
        how = "fully" if levelled_off else "long"
        evidence.finding = f"trained {how}, the Transformer is {listed(clauses)} (one behind passes)"
        if lstm.has_figures:
            evidence.finding += f". Briefly trained, it is {standing(lstm, unit='')} an LSTM"
    else:
        evidence.finding = (
            f"in short runs of {updates} updates the Transformer is {standing(lstm)} the best recurrent model, and "
            f"{standing(short[CONVOLUTIONAL])} the convolutional one"
        )


def _add_contest(evidence: Evidence, terms: str, runs: Contest, column: str, **flags: bool) -> dict[str, Check]:
    """Add its table, and a check for each rival."""
    (_, transformer), *others = runs.items()
    evidence.table_of_runs(f"{terms[0].upper()}{terms[1:]}", runs, "Validation loss", column)
    return {
        name: evidence.check(
            f"BLEU over the {name}: {terms}", transformer.lead_over(rival), "≥", _AS_GOOD, "+.1f", **flags
        )
        for name, rival in others
    }


def _trained(store: StudyStore) -> tuple[dict[str, Tuned], dict[str, Contest]]:
    tunings = {name: tuned(store, name) for name in ARCHITECTURES}
    contests = {
        text: {name: trained_to_the_end(store, name, corpus) for name in ARCHITECTURES}
        for text, corpus in kinds_of_text(store).items()
    }
    return tunings, contests


def _add_trained(store: StudyStore, evidence: Evidence) -> tuple[dict[str, dict[str, Check]], bool]:
    """Return the checks by text and rival, and whether every run ended because validation stopped improving."""
    tunings, contests = store.together(_trained, goes_on=True)
    checks = {}
    levelled_off = True
    for text, runs in contests.items():
        finished = [(name, seed) for name, each in runs.items() for seed in each.seeds if seed]
        corpora = sorted({seed["corpus"] for _, seed in finished})
        evidence.notes += [f"The {text} came from `{corpus}`." for corpus in corpora]
        if at_the_limit := [f"the {name}" for name, seed in finished if not seed["levelled_off"]]:
            levelled_off = False
            evidence.notes.append(
                f"On {text}, {len(at_the_limit)} of {len(finished)} runs reached the limit on updates while still "
                f"improving. This affects {listed(dict.fromkeys(at_the_limit))}."
            )

        terms = f"trained {'for long' if at_the_limit else 'to the end'} on {text}"
        # Part of the news is optional, and runs with and without it cannot be compared.
        checks[text] = _add_contest(evidence, terms, runs, "Updates", partial=len(corpora) > 1)
        lines = {name: _in_millions(each.seeds[0].series("dev_bleu_by_token")) for name, each in runs.items()}
        evidence.figure(
            Chart("millions of tokens read", "validation BLEU", lines, from_zero=False),
            f"The first seed on {text}. The last rise comes as the learning rate falls.",
        )
    _add_tuning(evidence, tunings)
    return checks, levelled_off


def _add_tuning(evidence: Evidence, tunings: Mapping[str, Tuned]) -> None:
    trials = tunings.values()
    by_rate = {f"Rate × {rate}": [shown(each.by_rate[rate]["dev_nll"], ".3f") for each in trials] for rate in RATES}
    evidence.table("Tuning: validation loss of short runs", tunings, by_rate)
    by_dropout = {
        f"Dropout {rate}": [shown(each.by_dropout[rate]["dev_nll"], ".3f") for each in trials] for rate in DROPOUTS
    }
    sizes = {"Parameters": [shown(each.by_rate[1]["parameters"], ",.0f") for each in trials]}
    evidence.table("Tuning: validation loss of whole runs", tunings, by_dropout | sizes)


def _in_millions(by_token: Mapping[float, float]) -> dict[float, float]:
    return {tokens / 1e6: bleu for tokens, bleu in by_token.items()}


def _short_runs(store: StudyStore) -> tuple[Contest, Contest, list[Contest]]:
    return at_equal_time(store), at_equal_tokens(store), by_time(store)


def _further_short_runs(store: StudyStore) -> dict[str, Contest]:
    """The two LSTMs score alike, so only the faster one has the longer runs."""

    def contest(names: tuple[str, ...], times: int, **shared: Any) -> Contest:
        steps = times * store.budget.steps
        return {name: store.translator(steps=steps, **shared, **own) for name, own in rivals(store, names).items()}

    everyone = tuple(ARCHITECTURES)
    two = (TRANSFORMER, FUSED)
    on_tatoeba = {"short runs on Tatoeba": contest(everyone, 1, corpus="tatoeba")} if store.has_real_text else {}
    return on_tatoeba | {
        "short runs on long inputs": contest(everyone, 2, joined=_JOINED),
        "four times the short runs": contest(two, 4),
        "four times the short runs on long inputs": contest(two, 8, joined=_JOINED),
    }


def _add_short_runs(store: StudyStore, evidence: Evidence) -> tuple[str, dict[str, Check]]:
    """Return the number of updates in the contest at equal tokens, and its checks."""
    equal_time, equal_tokens, timed = store.together(_short_runs)
    checks = _add_contest(evidence, "short runs of equal tokens", equal_tokens, "Parameters", counts=False)
    others = {"short runs of equal time": equal_time}
    if store.budget.full:
        others |= store.together(_further_short_runs)
    contests = [checks]
    contests += [_add_contest(evidence, terms, runs, "Updates", counts=False) for terms, runs in others.items()]
    leads = [lead for each in contests for name, lead in each.items() if name != CONVOLUTIONAL and lead.has_figures]
    if leads := sorted(leads, key=lambda lead: lead.measured.value):
        evidence.notes.append(
            f"Over all the short runs, the Transformer's lead over an LSTM is from {leads[0].figure} to "
            f"{leads[-1].figure} BLEU."
        )
    lines = {
        name: _in_millions({runs[name].mean("tokens"): runs[name].mean("bleu") for runs in [*timed, equal_tokens]})
        for name in ARCHITECTURES
    }
    evidence.figure(
        Chart("millions of tokens read", "test BLEU", lines, from_zero=False),
        "Short runs, which do not decide the claim. Each point is a finished run, or the mean of its seeds.",
    )
    return shown(equal_tokens[TRANSFORMER].mean("steps"), ",.0f"), checks
