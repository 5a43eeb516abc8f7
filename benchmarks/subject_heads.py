"""What gives a model a subject–verb head, or a neighbour head? Train variants of `quick`, and score them.

HEEDFUL_DATA=FOLDER python -m benchmarks.subject_heads [NAME=RUN ...]

The variants are kept under runs/, and resume. Runs that are named are scored beside them.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.record import save
from heedful.attention.masking import spread
from heedful.attention.roles import profile_report
from heedful.attention.scorer import score_heads
from heedful.attention.syntax import observed, tree_texts
from heedful.backend import machine
from heedful.config import Runtime
from heedful.data.reading import read_corpus
from heedful.data.trees import Tree, read_held_out
from heedful.inference.translator import Translator
from heedful.runs.folder import Run
from heedful.views.head_tables import table

STEPS = 1_200
VARIANTS = {
    "6 encoder layers": ["model.encoder_layers=6"],
    "8 heads": ["model.heads=8"],
    "the paper's sinusoids": ["model.position_base=10000", "model.position_scale=1"],
    "unchanged": [],
}
COLUMNS = {
    "subject": "Subject–verb",
    "finite": "Subject–finite verb",
    "object": "Object–verb",
    "adjective": "Adjective–noun",
}


def trained(name: str) -> Path:
    run = Path("runs", "quick-" + "".join(filter(str.isalnum, name)))
    changes = [f"--set={change}" for change in ["train.validations=1", *VARIANTS[name]]]
    words = ["train", "multi30k", f"--out={run}", f"--steps={STEPS}", "--threads=1", *changes]
    subprocess.run([sys.executable, "-m", "heedful", *words], check=True)
    return run


def with_finite_verbs(tree: Tree) -> Tree:
    """In "a man is running" the trees join "man" to "running". But it is "is" that agrees with it."""
    links = list(enumerate(zip(tree.governors, tree.relations, strict=True)))
    auxiliary = {verb: word for word, (verb, relation) in reversed(links) if relation == "aux"}
    governors = [auxiliary.get(verb, verb) if relation == "nsubj" else verb for _, (verb, relation) in links]
    return replace(tree, governors=governors)


def measure(run: str, banks: list[list[Tree]]) -> dict[str, Any]:
    translator = Translator.load(run, Runtime(device="cpu"))
    plain, finite = (
        score_heads(*(observed(translator, trees, tree_texts(translator, trees)) for trees in sets))
        for sets in (banks, [list(map(with_finite_verbs, trees)) for trees in banks])
    )
    found = {"subject": plain["nsubj"], "finite": finite["nsubj"], "object": plain["obj"], "adjective": plain["amod"]}
    heads = profile_report(translator, spread(read_corpus("multi30k:val"), 250))["heads"]["encoder"]
    shape, log = translator.config.model, Run.named(run).metrics()
    return {
        "encoder": f"{shape.encoder_layers} × {shape.heads}",
        "neighbour": max((head["offset_share"] for head in heads if abs(head["offset"]) == 1), default=0.0),
        "steps": log[-1]["step"] if log else translator.config.train.steps,
        **{
            key: {"head": each.head, "accuracy": each.accuracy, "baseline": each.baseline}
            for key, each in found.items()
        },
    }


def main() -> None:
    folder = Path(os.environ["HEEDFUL_DATA"], "trees")
    files = [str(folder / f"multi30k-{split}.en.model-labelled.conllu") for split in ("test2016", "val")]
    banks = [bank.trees for bank in read_held_out(*files)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {f"quick, {name}": str(run) for name, run in zip(VARIANTS, pool.map(trained, VARIANTS), strict=True)}
    runs |= dict(argument.split("=", 1) for argument in sys.argv[1:])
    results = {name: measure(run, banks) for name, run in runs.items()}
    save("subject_heads", {"machine": machine(), "models": results})
    rows = [
        [
            name,
            result["encoder"],
            f"{result['steps']:,}",
            *(f"{result[key]['accuracy']:.1%}" for key in COLUMNS),
            f"{result['neighbour']:.1%}",
        ]
        for name, result in results.items()
    ]
    baselines = [f"{next(iter(results.values()))[key]['baseline']:.1%}" for key in COLUMNS]
    header = "Model", "Encoder layers × heads", "Updates", *COLUMNS.values(), "Neighbour"
    print(table(header, [*rows, ["Best fixed offset", "", "", *baselines, ""]]))


if __name__ == "__main__":
    main()
