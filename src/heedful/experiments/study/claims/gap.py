"""Why scores here and in the paper differ: the amount of data, the time, the starting weights and the kind of text."""

from heedful.experiments.study import experiments
from heedful.experiments.study.claims.ablations import SHORT_RECIPE
from heedful.experiments.study.claims.shared_runs import by_amount_of_data, main_run
from heedful.experiments.study.evidence import Evidence, Runs
from heedful.experiments.study.findings import more_or_less
from heedful.experiments.study.recipes import Options
from heedful.experiments.study.store import StudyStore
from heedful.views.charts import Chart, Target

_PAPERS_BLEU = 28.4
_OUTSIDE_MODEL = "google-t5/t5-small"
_TATOEBA_SUBSETS = {  # The number of pairs, or 0 for all, and the number of updates.
    "5,000 pairs of Tatoeba": (5_000, 800),
    "30,000 pairs of Tatoeba": (30_000, 2_000),
    "all of Tatoeba": (0, 6_000),
}


def gap(store: StudyStore, evidence: Evidence) -> None:
    """Vary the data, the time and the starting weights, one at a time."""
    by_size = store.together(lambda view: by_amount_of_data(view, view.recipe.plain_start()))
    by_time = store.together(_by_time)
    by_start = store.together(_by_start)
    *_, shorter, longest = by_time
    more_data = evidence.check_beats(by_size, "all pairs", "5,000 pairs")
    more_time = evidence.check_beats(by_time, longest, shorter)
    better_start = evidence.check_beats(by_start, "Glorot's weights", "PyTorch's defaults")
    evidence.finding = (
        f"more training data gives {more_or_less(more_data, 'BLEU')}, longer training {more_or_less(more_time)}, and "
        f"well-scaled starting weights {more_or_less(better_start)} than badly scaled ones"
    )
    for heading, runs in (("Data", by_size), ("Training time", by_time), ("Starting weights", by_start)):
        evidence.table_of_runs(heading, runs, "Training loss", "Updates")
    _add_difficulty(store, evidence)
    if store.has_real_text:
        _add_news(store, evidence)


def _by_time(store: StudyStore) -> dict[str, Runs]:
    runs = {minutes: store.translator(minutes=minutes) for minutes in map(store.minutes, (0.25, 0.75))}
    runs[store.budget.minutes] = main_run(store)
    return {f"{60 * minutes:g} seconds": each for minutes, each in runs.items()}


def _by_start(store: StudyStore) -> dict[str, Runs]:
    starts: dict[str, Options] = {
        "Glorot's weights": {},
        "small weights": {"model.init": "small"},
        "PyTorch's defaults": {"model.init": "torch"},
    }
    return store.variants(starts, unchecked="small weights", steps=store.budget.steps, **SHORT_RECIPE)


def _add_difficulty(store: StudyStore, evidence: Evidence) -> None:
    """Add a table of how varied each corpus is, which is why their scores do not compare."""
    corpora = [store.corpus, experiments.TALKS] if store.has_talks else [store.corpus]
    results = store.together(lambda view: {name: view.measure(experiments.difficulty, corpus=name) for name in corpora})
    results = {corpus: result for corpus, result in results.items() if result}
    cells = {
        "Words a sentence": "{length:.1f}",
        "Different words": "{words:,.0f}",
        "Four-word test phrases seen in training": "{seen:.0%}",
    }
    columns = {heading: [cell.format_map(result) for result in results.values()] for heading, cell in cells.items()}
    evidence.table("The German of up to 29,000 pairs", results, columns)


def _on_tatoeba(store: StudyStore) -> tuple[dict[str, Runs], dict[str, Runs]]:
    """The runs on each amount of Tatoeba, and their scores on the paper's own test set."""
    trained = {
        name: store.translator(corpus="tatoeba", pairs=pairs, steps=store.steps(steps))
        for name, (pairs, steps) in _TATOEBA_SUBSETS.items()
    }
    return trained, {name: Runs([store.measure(experiments.news, run=runs.folder)]) for name, runs in trained.items()}


def _add_news(store: StudyStore, evidence: Evidence) -> None:
    """Add BLEU on the paper's own test set, against the amount of training data."""
    trained, on_news = store.together(_on_tatoeba)
    least, *_, most = trained
    evidence.check_beats(on_news, most, least, "on the paper's news")

    sizes = {name: runs.mean("pairs") / 1_000 for name, runs in trained.items()}
    lines = {"quick, trained on Tatoeba": {sizes[name]: on_news[name].mean("bleu") for name in trained}}
    level = None
    # It needs an extra and a download, and no check rests on it, so a study is complete without it.
    if outside := store.aside().together(lambda view: view.measure(experiments.outside_news, model=_OUTSIDE_MODEL)):
        on_news[_OUTSIDE_MODEL] = Runs([outside])
        level = Target(outside["bleu"], f"{_OUTSIDE_MODEL}, scored by the same code")
    else:
        evidence.notes.append(f"{_OUTSIDE_MODEL} was not scored. It needs `heedful[hf]`, and a download.")
    evidence.table_of_runs("On the paper's news (newstest2014)", on_news, "chrF")
    target = Target(_PAPERS_BLEU, "the paper's big model, with 4.5 million pairs")
    evidence.figure(
        Chart(
            "thousands of training pairs", "BLEU on the paper's news", lines, log_x=True, target=target, outside=level
        ),
        "Each point is one run. The paper's BLEU is on tokenised text, which raises it somewhat.",
    )
