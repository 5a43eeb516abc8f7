"""A whole study: choose the data, run each claim's experiments, judge the claims, and write the report."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from heedful.backend import Backend
from heedful.config import Runtime
from heedful.data.datasets.download import CorpusUnavailable, supplied
from heedful.data.reading import read_corpus
from heedful.errors import HeedfulError, log, one_of
from heedful.reproduce import experiments
from heedful.reproduce.claims import CLAIMS, Claim, InQuickStudy
from heedful.reproduce.claims.shared_runs import main_run
from heedful.reproduce.evidence import Evidence
from heedful.reproduce.jobs import Jobs, run_side_by_side
from heedful.reproduce.recipes import Recipe
from heedful.reproduce.report import write_reports
from heedful.reproduce.results import Results, read_results, write_results
from heedful.reproduce.store import BUDGETS, ExperimentStore
from heedful.reproduce.verdicts import judge, stored_runs
from heedful.runs.folder import BUNDLED, Run
from heedful.runs.safe_writes import locked


def reproduce(
    folder: Path, budget: str, only: Sequence[str], runtime: Runtime, redraw: bool = False, jobs: Jobs | None = None
) -> Results:
    """Start or resume the study in `folder`, and return what its results.json now holds.

    `only` names the claims whose experiments may run. With `redraw` nothing runs, and the study keeps its own budget.
    """
    budget = one_of("--budget", budget, BUDGETS)
    chosen = _chosen_claims(budget, only)
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise HeedfulError("A study runs in one process. Start it without torchrun.")
    if runtime.parts:
        raise HeedfulError("A study tests the paper's own model. Leave out --part, or train with it and use `compare`.")
    jobs = jobs or Jobs()
    runtime = _with_a_share_of_the_cores(runtime, jobs.count)
    backend = Backend.start(runtime, training=True)  # Chosen once, so that rivals get the same precision.
    runtime = replace(runtime, device=str(backend.device), precision="bf16" if backend.bf16 else "fp32")
    earlier = read_results(folder)  # Someone else's folder is refused before the lock is written into it.
    if redraw and not earlier["experiments"]:
        raise HeedfulError(f"{folder} holds no results to redraw. Leave out --redraw.")
    with locked(folder):
        results = read_results(folder)
        if not redraw:
            results["budget"] = budget
            results["gpu"] = results.get("gpu") or backend.device.type == "cuda"
            results["talks"] = results.get("talks") or bool(supplied(experiments.TALKS))
            results |= _choose_corpus()
            write_results(folder, results)
        store = ExperimentStore(folder, results, runtime, Recipe.installed(), running=not redraw)
        results["bundled"] = _bundled_examples(store)
        bundled_failures = store.missing & store.entries.keys()
        to_run = [] if redraw else [claim for claim in chosen if _may_run(claim, store)]
        if jobs.count > 1:
            run_side_by_side(to_run, store, jobs)
        for claim in to_run:
            claim.gather(store, Evidence())
        # Judged only now, since an experiment that ran for a later claim may bear on an earlier one.
        _judge_all(store, bundled_failures)
        write_results(folder, results)
        write_reports(folder, results)
    return results


def _chosen_claims(budget: str, only: Sequence[str]) -> list[Claim]:
    """Those that `--only` names, or else all that the budget has time for."""
    full = BUDGETS[budget].full
    possible = [claim for claim in CLAIMS if full or claim.quick != InQuickStudy.LEFT_OUT]
    if not only:
        return [claim for claim in possible if full or claim.quick != InQuickStudy.TRIED_ON_REQUEST]
    chosen = []
    for name in map(str.lower, only):
        if named := [claim for claim in possible if name and name in (claim.name, claim.part_of)]:
            chosen += named
        elif any(claim.name == name for claim in CLAIMS):
            raise HeedfulError(f"--only cannot be {name!r}. It needs --budget full.")
        else:
            raise HeedfulError(f"--only cannot be {name!r}. Choose from: {', '.join(each.name for each in possible)}.")
    return chosen


def _with_a_share_of_the_cores(runtime: Runtime, jobs: int) -> Runtime:
    """Jobs that competed for a core would spoil the runs that are timed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not 1 <= jobs <= cores:
        raise HeedfulError(f"--jobs must be from 1 to {cores}, the number of cores, not {jobs}.")
    if jobs == 1:
        return runtime
    share = cores // jobs
    if runtime.threads is None:
        return replace(runtime, threads=share)
    if runtime.threads > share:
        raise HeedfulError(
            f"{cores} cores are too few for {jobs} jobs of {runtime.threads} threads. Lower one of them."
        )
    return runtime


def _choose_corpus() -> dict[str, str]:
    """The corpus, and under "data" either its credit or why Multi30k is not to be had."""
    try:
        splits = [read_corpus(f"multi30k:{split}") for split in ("train", "val", "test")]
    except CorpusUnavailable as error:
        log.warning("Multi30k cannot be had, so this study runs on the made-up corpus `grammar`. %s", error)
        return {"corpus": "grammar", "data": str(error)}
    return {"corpus": "multi30k", "data": splits[0].credit}


def _may_run(claim: Claim, store: ExperimentStore) -> bool:
    """A claim that is complete under an earlier recipe is left alone. Any other runs under the installed one."""
    stored, _ = stored_runs(claim, store)
    if stored.recipe.name == store.recipe.name:
        return True  # Even a complete one may gain an experiment that needs a download or a GPU.
    if stored.missing:
        log.warning(
            "The claim %s was begun with other presets (%s), and runs with different presets cannot be compared. "
            "All of its experiments now run with the installed ones. The earlier results stay in results.json.",
            claim.name,
            stored.recipe.name,
        )
    return bool(stored.missing)


def _judge_all(store: ExperimentStore, failures: set[str]) -> None:
    """Put each claim's entry into the results, with the machines and the failures of the experiments behind them."""
    results = store.results
    results["claims"] = []
    used = set(failures)
    for claim in CLAIMS:
        verdict, keys = judge(claim, store)
        results["claims"].append(verdict)
        used |= keys
    entries = {key: store.entries[key] for key in sorted(used & store.entries.keys())}
    results["machines"] = sorted({entry["machine"] for entry in entries.values()})
    results["failed"] = {key: entry["error"] for key, entry in entries.items() if "error" in entry}
    bleu_runs, _ = stored_runs(CLAIMS[0], store)
    results["model"] = main_run(bleu_runs).folder


def _bundled_examples(store: ExperimentStore) -> dict[str, Any]:
    """Translations and pictures from the bundled model, with words that say which release's model that was."""
    installed = Run.named(BUNDLED).weights_digest()

    def stored_by_weights() -> dict[str, dict[str, Any]]:
        prefix = f"attention_examples run={BUNDLED} weights="
        names = {entry.get("name", key): entry for key, entry in store.entries.items() if "result" in entry}
        return {name.removeprefix(prefix): entry for name, entry in names.items() if name.startswith(prefix)}

    if installed not in stored_by_weights():
        store.measure(experiments.attention_examples, run=BUNDLED, weights=installed)
    if not (stored := stored_by_weights()):
        return {"translations": [], "pictures": [], "weights": "", "model": ""}
    shown = installed if installed in stored else list(stored)[-1]
    entry = stored[shown]
    origin = "the model that comes with the package" if shown == installed else "a model from another release"
    model = entry.get("model") or f"{origin}, which was trained on {entry['result']['trained_on']}"
    return entry["result"] | {"weights": shown, "model": model}
