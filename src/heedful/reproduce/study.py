"""`heedful reproduce`: choose the data, gather the evidence for each claim, and write the report."""

import json
import os
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from heedful.backend import Backend
from heedful.config import Runtime
from heedful.data.datasets.download import CorpusUnavailable, supplied
from heedful.data.reading import read_corpus
from heedful.errors import HeedfulError, log, one_of
from heedful.reproduce import ablations, claims, experiments
from heedful.reproduce.evidence import Evidence
from heedful.reproduce.report import write_reports
from heedful.reproduce.store import BUDGETS, ExperimentStore
from heedful.runs.folder import BUNDLED
from heedful.runs.safe_writes import holds_nothing, locked, write_whole
from heedful.views.charts import picture

Gatherer = Callable[[ExperimentStore, Evidence], None]
FORMAT = "heedful reproduce 1"
_QUICK: dict[str, Gatherer] = {
    "bleu": claims.bleu,
    "loss": claims.loss,
    "architectures": claims.architectures,
    "speed": claims.training_speed,
    "head-roles": claims.head_roles,
}
_FULL = _QUICK | {
    "head-count": ablations.head_count,
    "positions": ablations.positions,
    "recipe": ablations.recipe,
    "gap": ablations.gap,
    "base-model": ablations.base_model,
    "transformer-xl": ablations.transformer_xl,
    "pretraining": ablations.pretraining,
}


def reproduce(folder: Path, budget: str, only: Sequence[str], runtime: Runtime, redraw: bool = False) -> dict[str, Any]:
    """The results as they are stored. With `redraw`, the stored study's own setting holds, and nothing runs."""
    budget, only = one_of("--budget", budget, BUDGETS), [name.lower() for name in only]
    for name in set(only) - set(_claims(budget)):
        mend = "It needs --budget full" if name in _FULL else f"Choose from: {', '.join(_claims(budget))}"
        raise HeedfulError(f"--only cannot be {name!r}. {mend}.")
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise HeedfulError("A study runs in one process. Start it without torchrun.")
    backend = Backend.start(runtime, training=True)  # Chosen once, so that rivals get the same precision.
    runtime = replace(runtime, device=str(backend.device), precision="bf16" if backend.bf16 else "fp32")
    if not _stored(folder)["experiments"] and redraw:  # Someone else's folder is refused before it is written to.
        raise HeedfulError(f"{folder} holds no results to redraw. Leave out --redraw.")
    with locked(folder):
        results = _stored(folder)
        if not redraw:
            gpu = results.get("gpu") or backend.device.type == "cuda"
            talks = results.get("talks") or bool(supplied(experiments.TALKS))
            results |= {"budget": budget, "gpu": gpu, "talks": talks, **_data()}
        save, gatherers = partial(_save, folder, results), _claims(results["budget"])
        save()
        setting = {key: results[key] for key in ("corpus", "talks", "gpu")}
        store = ExperimentStore(folder, BUDGETS[results["budget"]], runtime, results["experiments"], save, **setting)
        store.running = not redraw
        results["bundled"] = {"translations": [], "pictures": []} | store.measure(experiments.showing, run=BUNDLED)
        for name in [] if redraw else only or gatherers:
            gatherers[name](store, Evidence())
        # Judged only now, since an experiment that ran for a later claim may bear on an earlier one.
        store.running = False
        results["claims"] = [_judged(name, gather, store) for name, gather in gatherers.items()]
        entries = {name: store.stored[name] for name in sorted(set(store.used) & store.stored.keys())}
        results["machines"] = sorted({entry["machine"] for entry in entries.values()})
        results["failed"] = {name: entry["error"] for name, entry in entries.items() if "error" in entry}
        save()
        write_reports(folder, results)
    return results


def _save(folder: Path, results: dict[str, Any]) -> None:
    # A line for each experiment keeps the file small, and its changes readable.
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in results["experiments"].items())
    rest = json.dumps({key: value for key, value in results.items() if key != "experiments"}, ensure_ascii=False)
    write_whole(folder / "results.json", f'{rest[:-1]},\n"experiments": {{\n{lines}\n}}}}\n'.encode())


def _claims(budget: str) -> dict[str, Gatherer]:
    return _FULL if BUDGETS[budget].full else _QUICK


def _stored(folder: Path) -> dict[str, Any]:
    path = folder / "results.json"
    if not path.exists():
        if not holds_nothing(folder):
            raise HeedfulError(f"{folder} holds something that is not a report. Choose a new or empty --out.")
        return {"format": FORMAT, "experiments": {}, "claims": []}
    try:
        results = dict(json.loads(path.read_bytes()))
        if results["format"] == FORMAT and isinstance(results["experiments"], dict):
            return results
    except (ValueError, TypeError, KeyError):
        pass
    raise HeedfulError(f"{path} is damaged, or not from this version's `reproduce`. Choose another --out.")


def _data() -> dict[str, str]:
    try:
        credit, *_ = [read_corpus(f"multi30k:{split}").credit for split in ("train", "val", "test")]
    except CorpusUnavailable as error:
        log.warning("Multi30k cannot be had, so this study runs on the made-up corpus `grammar`. %s", error)
        return {"corpus": "grammar", "data": str(error)}
    return {"corpus": "multi30k", "data": credit}


def _judged(name: str, gather: Gatherer, store: ExperimentStore) -> dict[str, Any]:
    before, evidence = len(store.used), Evidence()
    gather(store, evidence)
    used = set(store.used[before:])
    figures = {f"{name}-{number}.png": charts for number, charts in enumerate(evidence.charts, 1)}
    missing = sorted({each for each in used if "result" not in store.stored.get(each, {})})
    if len(missing) == len(used):
        evidence, figures = Evidence(), {}
    (store.folder / "figures").mkdir(exist_ok=True)
    for file, charts in figures.items():
        write_whole(store.folder / "figures" / file, picture(charts))
    failed = [f"Failed: `{each}`." for each in missing if each in store.stored]
    waiting = [f"Not run yet: {len(missing) - len(failed)} experiment(s)."] * (len(missing) > len(failed))
    if len({store.stored[each]["machine"] for each in used & store.stored.keys()}) > 1:
        evidence.notes.append("These runs were not all on one machine and setting, so their times may not compare.")
    return {
        "name": name,
        **tomllib.loads((files("heedful.reproduce") / "claims.toml").read_text("utf-8"))[name],
        "verdict": evidence.verdict,
        "unfinished": bool(waiting),
        "synthetic": store.corpus == "grammar" and name != "transformer-xl",
        "checks": [check.row() for check in evidence.checks],
        "tables": [table for table in evidence.tables if len(table) > 1],
        "pictures": [*figures, *evidence.pictures],
        "notes": [*evidence.notes, *failed, *waiting],
    }
