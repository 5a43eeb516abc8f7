"""Sentences a second at beam 4, for trained models of one size."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from heedful.runs.folder import Run

from . import ours
from .bench import Bench, BenchmarkError
from .data import bleu
from .toolkits import PEERS

EXPORTS = {"ctranslate2": (), "ctranslate2-int8": ("--quantize", "int8")}
CONTESTANTS = ("heedful", *EXPORTS, *PEERS)
_TRAINING_MINUTES = 1


def measure(bench: Bench, name: str, races: dict[str, Any]) -> dict[str, float]:
    """The time for two sentences is taken as start-up, and is subtracted."""
    translate = _translator(bench, name, races)
    translations, seconds = translate("unseen")
    few, start_up = translate("tiny")
    if seconds <= start_up:
        raise BenchmarkError(f"{name} took no longer for the whole set than for two sentences. Is the machine busy?")
    return {
        "sentences_per_second": (len(translations) - len(few)) / (seconds - start_up),
        "start_up_seconds": start_up,
        "bleu": bleu(translations, bench.data, "unseen"),
    }


def _translator(bench: Bench, name: str, races: dict[str, Any]) -> Callable[[str], tuple[list[str], float]]:
    if name == "heedful":
        return partial(ours.translate, bench, _same_size_model(bench, reuse=False))
    if name in EXPORTS:
        folder = bench.fresh_folder(f"decode-{name}")
        ours.export(bench, _same_size_model(bench, reuse=True), folder, *EXPORTS[name])
        return partial(ours.translate_exported, bench, folder)
    for race in races.values():
        if name in race and (run := bench.work / "runs" / race[name]["model"]["run"]).exists():
            return partial(PEERS[name](bench).translate, run, race[name]["model"]["step"])
    raise BenchmarkError(f"{name} has no model yet. Run `python -m benchmarks.peers race --only {name}` first.")


def _same_size_model(bench: Bench, *, reuse: bool) -> Path:
    """Heedful races with its default model, which need not be the size of the peers' models."""
    folder = bench.folder("decode-heedful")
    if not (reuse and Run(folder / "model").finished):
        ours.train(bench, bench.fresh_folder("decode-heedful"), "multi30k", ours.SAME_SIZE, minutes=_TRAINING_MINUTES)
    return folder
