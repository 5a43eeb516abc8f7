"""Train, score and time the `heedful` command, for docs/performance.md. Needs Linux or macOS.

python -m benchmarks.training [NAME ...]

Without a name it measures whatever has no stored result yet.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import heedful
from benchmarks.record import RESULTS, save
from heedful.backend import machine
from heedful.data.corpus import Corpus
from heedful.data.reading import read_corpus
from heedful.inference.metrics import Scorer

Result = dict[str, Any]
HEEDFUL = [sys.executable, "-m", "heedful"]
DATA = Path(os.environ.get("HEEDFUL_DATA", "."))


def timed(*words: object, first_update: Path | None = None) -> Result:
    """Wall seconds and peak memory of a whole process."""
    started, result = time.perf_counter(), {}
    child = subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL)
    while first_update and not (first_update.exists() and first_update.stat().st_size):
        if child.poll() is not None:
            raise subprocess.CalledProcessError(child.returncode, child.args)
        time.sleep(0.05)
        result["first_update_seconds"] = round(time.perf_counter() - started, 1)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, child.args)
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return result | {"seconds": round(time.perf_counter() - started, 2), "peak_gigabytes": round(gigabytes, 2)}


def output(*words: object) -> str:
    return subprocess.run([*HEEDFUL, *map(str, words)], stdout=subprocess.PIPE, check=True, encoding="utf-8").stdout


def evaluated(corpus: object, run: object, *options: str) -> Result:
    return dict(json.loads(output("evaluate", corpus, "--model", run, "--json", *options)))


def trained(run: Path, *words: object) -> Result:
    result = timed(*HEEDFUL, "train", *words, "--out", run, first_update=run / "metrics.jsonl")
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    last = lines[-1]
    result |= {"steps": last["step"], "tokens_a_second": round(last["tokens"] / last["seconds"])}
    return result | {"first_loss": lines[0]["loss"], "last_loss": last["loss"], "dev_bleu": last["dev_bleu"]}


def written(corpus: Corpus, path: Path) -> Path:
    pairs = zip(corpus.sources, corpus.targets, strict=True)
    path.write_text("".join(json.dumps({"en": source, "de": target}) + "\n" for source, target in pairs))
    return path


def kept(name: str) -> Path:
    """A run folder that outlives this benchmark, for benchmarks.heads."""
    run = Path("runs", name)
    if run.exists():
        sys.exit(f"Move {run} away first.")
    return run


def quick(minutes: int, work: Path) -> Result:
    run = kept(f"minutes-{minutes}")
    return trained(run, "multi30k", "--minutes", minutes) | evaluated("multi30k:test2016", run)


def paper_small(work: Path) -> Result:
    run = kept("paper-small")
    result = trained(run, "multi30k", "--preset", "paper-small") | evaluated("multi30k:test2016", run)
    sample = written(read_corpus("multi30k:train").select(range(0, 29_000, 10)), work / "sample.jsonl")
    return result | {"training_nll": evaluated(sample, run, "--beam=1")["nll"]}


def copy(work: Path) -> Result:
    result, sequences = trained(work / "run", "copy", "--steps", 600), read_corpus("copy:test").sources
    copies = output("translate", *sequences, "--model", work / "run").splitlines()
    return result | {"exact": statistics.mean(a == b for a, b in zip(copies, sequences, strict=True))}


def paper(work: Path) -> Result:
    """The base model, whose memory depends on its passes. A smaller batch and warm-up let minutes show a trend."""
    dev = written(read_corpus("multi30k:val").select(range(20)), work / "dev.jsonl")
    changes = "train.batch_tokens=5000", "train.warmup_steps=400", "train.validations=1"
    words = "multi30k", "--dev", dev, "--preset=paper", "--steps=8", *(f"--set={change}" for change in changes)
    return trained(work / "run", *words)


def other_corpus(folder: str, dev: str, pair: str, work: Path) -> Result:
    result = trained(work / "run", DATA / folder / "train", "--dev", DATA / folder / dev, "--pair", pair)
    return result | evaluated(DATA / folder / "test", work / "run")


def best_tokenised(work: Path) -> Result:
    """Its run folder is kept, so that it can resume. The test is scored with the preset's and the best penalty."""
    run = Path("runs", "best-tok")
    changes = (
        "agreement=2",
        "muon_learning_rate=0.012",
        "learning_rate=0.006",
        "decay_share=0.9",
        "ramp_epochs=18",
        "clean_epochs=3",
    )
    words = "multi30k-tok", "--preset=best", "--minutes=119", *(f"--set=train.{change}" for change in changes)
    timed(*HEEDFUL, "train", *words, "--out", run)
    last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    copy = Path(shutil.copytree(run, work / "run"))

    def scored(split: str, penalty: float) -> Result:
        description = json.loads((run / "run.json").read_bytes())
        description["settings"]["search.length_penalty"] = penalty
        (copy / "run.json").write_text(json.dumps(description))
        return evaluated(f"multi30k-tok:{split}", copy, "--beam=5")

    on_validation = {penalty: scored("val", penalty) for penalty in (1.0, 1.5, 2.0)}
    penalty = max(on_validation, key=lambda penalty: on_validation[penalty]["bleu"])
    result = {"minutes": round(last["seconds"] / 60, 1), "tokens": last["tokens"], "length_penalty": penalty}
    return result | {"val": on_validation, "test2016": {each: scored("test2016", each) for each in {1.0, penalty}}}


def ten_times(work: Path) -> Result:
    """One epoch of a tenth of Multi30k, and of all of it, from the command to the saved model."""
    corpus, result = read_corpus("multi30k:train"), {}
    for pairs, steps in ((2_900, 53), (29_000, 530)):
        path = written(corpus.select(range(0, 29_000, 29_000 // pairs)), work / f"{pairs}.jsonl")
        words = path, "--dev=multi30k", f"--steps={steps}", "--set=train.validations=1"
        result[f"{pairs} pairs"] = trained(work / str(pairs), *words)
    return result


def fine_tuning(work: Path) -> Result:
    """A sentence and all its translations fall on one side of the split."""
    corpus = read_corpus(str(DATA / "formats" / "tatoeba-en-de.txt"))
    distinct = sorted(set(corpus.sources))
    held_out = set(random.Random(0).sample(distinct, len(distinct) // 5))
    rows = {side: [row for row, text in enumerate(corpus.sources) if (text in held_out) == side] for side in (0, 1)}
    train, test = (written(corpus.select(rows[side]), work / f"{side}.jsonl") for side in (0, 1))
    result: Result = {"training_pairs": len(rows[0]), "bundled": evaluated(test, "bundled")}
    for (name, init), steps in product({"from nothing": None, "fine-tuned": "bundled"}.items(), (50, 100, 200)):
        run = work / f"{name}, {steps} updates"
        heedful.train(train, run, init=init, steps=steps, settings={"train.validations": 1})
        result[run.name] = heedful.load(run).evaluate(test)
    return result


def start_up(work: Path) -> Result:
    commands = {
        "help": [*HEEDFUL, "--help"],
        "import_torch": [sys.executable, "-c", "import torch"],
        "one_sentence": [*HEEDFUL, "translate", "A dog runs."],
    }
    return {name: statistics.median(timed(*words)["seconds"] for _ in range(5)) for name, words in commands.items()}


def many_lines(work: Path) -> Result:
    lines, result = read_corpus("multi30k:val").sources[:1_000], {}
    for times in (1, 10):
        (work / "lines").write_text("\n".join(lines * times), encoding="utf-8")
        result[f"{1_000 * times} lines"] = timed(*HEEDFUL, "translate", "-i", work / "lines")
    return result


def exported(work: Path) -> Result:
    """The bundled model's greedy translations of test2016, beside those of its exports."""
    import ctranslate2
    import sentencepiece

    corpus = read_corpus("multi30k:test2016")
    ours, scorer = output("translate", "--beam=1", "--", *corpus.sources).splitlines(), Scorer(corpus.targets)
    result: Result = {"heedful": {"bleu": scorer.bleu(ours)}}
    for quantize in ("float32", "int8"):
        output("export", "bundled", "--out", work / quantize, "--quantize", quantize)
        pieces = sentencepiece.SentencePieceProcessor(str(work / quantize / "sentencepiece.model"))
        server, started = ctranslate2.Translator(str(work / quantize), intra_threads=2), time.perf_counter()
        found = server.translate_batch(pieces.encode(corpus.sources, out_type=str), beam_size=1, max_batch_size=64)
        speed = round(len(corpus) / (time.perf_counter() - started))
        theirs = [pieces.decode(each.hypotheses[0]) for each in found]
        same = sum(a == b for a, b in zip(ours, theirs, strict=True))
        result[quantize] = {"bleu": scorer.bleu(theirs), "same_lines": same, "sentences_a_second": speed}
    return result


MEASURES: dict[str, Callable[[Path], Result]] = {
    **{f"minutes-{minutes}": partial(quick, minutes) for minutes in (1, 3, 10)},
    "paper-small": paper_small,
    "copy": copy,
    "paper": paper,
    "iwslt14-sample": partial(other_corpus, "iwslt14-sample", "valid", "en-de"),
    "mafand-en-swa": partial(other_corpus, "mafand-en-swa", "dev", "en-swa"),
    "best-tok": best_tokenised,
    "ten-times": ten_times,
    "fine-tuning": fine_tuning,
    "bundled": lambda _: {split: evaluated(f"multi30k:{split}", "bundled") for split in ("val", "test2016")},
    "export": exported,
    "start-up": start_up,
    "many-lines": many_lines,
}


def stored() -> dict[str, Result]:
    path = RESULTS / "training.json"
    return dict(json.loads(path.read_text("utf-8"))) if path.exists() else {}


def main() -> None:
    names = sys.argv[1:] or [name for name in MEASURES if name not in stored()]
    if not MEASURES.keys() >= set(names):
        sys.exit(f"{__doc__}\nNames: {', '.join(MEASURES)}")
    for name in names:
        with tempfile.TemporaryDirectory() as work:
            result = MEASURES[name](Path(work)) | {"machine": machine()}
        save("training", stored() | {name: result})
        print(name, json.dumps(result, indent=2), flush=True)


if __name__ == "__main__":
    main()
