"""What each part of the model and of its training is worth, as in the paper's Table 3: change it, and compare BLEU."""

from typing import Any

from heedful.reproduce import experiments
from heedful.reproduce.claims.shared_runs import by_amount_of_data, main_run
from heedful.reproduce.evidence import Evidence
from heedful.reproduce.findings import by_verdict, sentence
from heedful.reproduce.store import ExperimentStore

_TABLE_3 = "Table 3, on newstest2013"
# The paper's recipe, on a schedule that fits a short run.
_SHORT_RECIPE: dict[str, Any] = {
    "preset": "paper-small",
    "train.schedule": "linear",
    "train.learning_rate": 0.002,
    "train.warmup_share": 0.2,
    "train.average_checkpoints": 1,
}


def head_count(store: ExperimentStore, evidence: Evidence) -> None:
    changes: dict[str, dict[str, int]] = {
        "1 head": {"model.heads": 1},
        "2 heads": {"model.heads": 2},
        "4 heads": {},  # The preset's own number, so that other claims share this run.
        "8 heads": {"model.heads": 8},
    }
    runs = store.variants(changes, unchecked="2 heads", steps=store.budget.steps)
    checks = {name: evidence.check_beats(runs, name, "1 head") for name in ("4 heads", "8 heads")}
    evidence.finding = sentence(
        by_verdict(
            checks,
            met="BLEU is higher than one head's with {}",
            not_met="BLEU is lower than one head's with {}",
            undecided="the gain in BLEU over one head cannot be told from noise with {}",
        )
    )
    evidence.table_of_runs("Heads", runs, "Validation NLL", extra={_TABLE_3: ["24.9", "", "25.5", "25.8"]})


def positions(store: ExperimentStore, evidence: Evidence) -> None:
    changes = {"none": {"model.positions": "none"}, "sinusoidal": {}}
    if store.budget.full:
        changes["learned"] = {"model.positions": "learned"}
        runs = store.variants(changes, steps=store.budget.steps)
    else:
        runs = store.variants(changes, minutes=store.budget.minutes)
    checks = {f"{name} positions": evidence.check_beats(runs, name, "none") for name in runs if name != "none"}
    evidence.finding = sentence(
        by_verdict(
            checks,
            met="against a model without positions, BLEU is higher with {}",
            not_met="against a model without positions, BLEU is lower with {}",
            undecided="the gain in BLEU cannot be told from noise with {}",
        )
    )
    published = {"sinusoidal": "25.8", "learned": "25.7"}
    evidence.table_of_runs(
        "Positions", runs, "Validation NLL", extra={_TABLE_3: [published.get(name, "") for name in runs]}
    )


def recipe(store: ExperimentStore, evidence: Evidence) -> None:
    changes: dict[str, dict[str, Any]] = {
        "the recipe": {},
        "no warm-up": {"train.warmup_share": 0},
        "no smoothing": {"train.label_smoothing": 0},
        "no √d scale": {"model.scale_scores": False},
        "pre-norm": {"model.norm": "pre"},
    }
    runs = store.variants(changes, unchecked="pre-norm", steps=store.budget.steps, **_SHORT_RECIPE)
    checks = {
        "warm-up": evidence.check_beats(runs, "the recipe", "no warm-up"),
        "label smoothing": evidence.check_beats(runs, "the recipe", "no smoothing"),
        "the √d scale": evidence.check_beats(runs, "the recipe", "no √d scale"),
    }
    clauses = by_verdict(
        checks, met="BLEU gains from {}", not_met="BLEU loses by {}", undecided="no effect shows for {}"
    )
    evidence.finding = f"In runs of {store.budget.steps} updates, {'; '.join(clauses)}."
    evidence.table_of_runs("Post-norm, Adam", runs, "Validation NLL")
    evidence.learning_curves(runs, "The NLL of the training batches, for the first seed. Each line changes one thing.")


def gap(store: ExperimentStore, evidence: Evidence) -> None:
    """Why scores here and in the paper differ: the amount of data, the time, the starting weights and the text."""
    by_size = by_amount_of_data(store)
    by_time = {f"{60 * minutes:g} s": store.translator(minutes=minutes) for minutes in map(store.minutes, (0.25, 0.75))}
    shorter = list(by_time)[-1]
    longest = f"{60 * store.budget.minutes:g} s"
    by_time[longest] = main_run(store)
    starts = {"Glorot": {}, "σ = 0.02": {"model.init": "small"}, "PyTorch's defaults": {"model.init": "torch"}}
    by_start = store.variants(starts, unchecked="σ = 0.02", steps=store.budget.steps, **_SHORT_RECIPE)
    checks = {
        "all pairs in place of 5,000": evidence.check_beats(by_size, "all pairs", "5,000 pairs"),
        f"{longest} in place of {shorter}": evidence.check_beats(by_time, longest, shorter),
        "Glorot's starting weights in place of PyTorch's": evidence.check_beats(
            by_start, "Glorot", "PyTorch's defaults"
        ),
    }
    evidence.finding = sentence(
        by_verdict(checks, met="BLEU rises with {}", not_met="BLEU falls with {}", undecided="no effect shows for {}")
    )
    for heading, runs in (("Data", by_size), ("Training time", by_time), ("Starting weights", by_start)):
        evidence.table_of_runs(heading, runs, "Training NLL", "Updates")
    _add_difficulty(store, evidence)


def _add_difficulty(store: ExperimentStore, evidence: Evidence) -> None:
    corpora = [store.corpus, experiments.TALKS] if store.has_talks else [store.corpus]
    results = {corpus: store.measure(experiments.difficulty, corpus=corpus) for corpus in corpora}
    results = {corpus: result for corpus, result in results.items() if result}
    cells = {"Words a sentence": "{length:.1f}", "Different words": "{words:,.0f}", "Test 4-grams seen": "{seen:.0%}"}
    columns = {heading: [cell.format_map(result) for result in results.values()] for heading, cell in cells.items()}
    evidence.table("German of up to 29,000 pairs", results, columns)
