"""Measure heads against syntax, position, masking and gold word links, and print the tables of docs/heads.md.

HEEDFUL_DATA=FOLDER python -m benchmarks.heads bundled=bundled paper-small=runs/paper-small
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks import alignment_error
from heedful.attention import alignment
from heedful.attention.masking import Head, Trial, masking_report, spread
from heedful.attention.own_model import OwnModel
from heedful.attention.roles import profile_report
from heedful.attention.syntax import syntax_report
from heedful.config import Runtime
from heedful.data.corpus import Corpus
from heedful.data.lines import read_lines
from heedful.data.reading import read_corpus
from heedful.data.trees import read_held_out
from heedful.errors import HeedfulError
from heedful.inference.translator import Translator
from heedful.views.charts import pruning_picture
from heedful.views.head_tables import RELATION_COLUMNS, head_name, relation_rows, table

Result = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
MULTI30K, EWT = "Multi30k (model-labelled)", "English Web Treebank (gold)"
RELATIONS = ("nsubj", "obj", "amod", "det", "advmod")
SUBJECT_MARGIN, NEIGHBOUR_SHARE, DIAGONAL_SHARE = 0.15, 0.9, 0.5


class Benchmark:
    def __init__(self, data: Path, validation_pairs: int, quick: bool) -> None:
        trees = [str(data / "trees" / f"multi30k-{split}.en.model-labelled.conllu") for split in ("test2016", "val")]
        self.quick = quick
        self.trees = {MULTI30K: read_held_out(*trees)} | ({} if quick else {EWT: read_held_out("ewt", None)})
        self.validation = spread(read_corpus("multi30k:val"), validation_pairs)
        self.test = read_corpus("multi30k:test2016")
        self.aligned = read_corpus(str(data / "alignments" / "test"), pair="en-de")
        self.gold = list(gold_links(data / "alignments" / "de-en.wa", self.aligned))

    def measure(self, translator: Translator) -> Result:
        result = {
            "settings": translator.config.settings(),
            "syntax": {name: syntax_report(translator, *banks)["relations"] for name, banks in self.trees.items()},
            **self.positions(translator),
            "alignment": {step: self.alignment(translator, step) for step in alignment.STEPS},
        }
        return result if self.quick else result | self.masking(translator)

    def positions(self, translator: Translator) -> Result:
        """As with syntax, heads are chosen on validation pairs and scored on test pairs."""
        chosen, scored = (profile_report(translator, corpus)["heads"] for corpus in (self.validation, self.test))
        neighbours = {}
        for kind in ("encoder", "decoder"):
            shares = {row: head["offset_share"] for row, head in enumerate(chosen[kind]) if abs(head["offset"]) == 1}
            neighbours[kind] = scored[kind][max(shares, key=shares.__getitem__)] if shares else None
        untrained = profile_report(OwnModel(translator).untrained(), self.test)["heads"]
        diagonal = {
            name: mean(head["diagonal"] for head in heads["cross"])
            for name, heads in (("trained", scored), ("untrained", untrained))
        }
        return {"profiles": scored, "neighbours": neighbours, "diagonal": diagonal}

    def masking(self, translator: Translator) -> Result:
        masked = masking_report(translator, self.validation)
        ranked = sorted(masked["heads"], key=lambda head: head["nll_change"])
        order = [Head(head["kind"], *head["head"]) for head in ranked]
        return {"masking": masked, "pruning": Trial(translator, self.test).pruning_curve(order)}

    def alignment(self, translator: Translator, step: str) -> Result:
        layers = range(translator.config.model.decoder_layers)
        by_layer = [alignment.align(translator, self.aligned, layer, step) for layer in layers]
        error, chosen = alignment_error.held_out_error(by_layer, self.gold)
        diagonal = [alignment_error.diagonal_links(*sizes) for sizes in word_counts(self.aligned)]
        return {
            "error": error,
            "chosen_layers": chosen,
            "diagonal_error": alignment_error.error_rate(diagonal, self.gold),
            "error_by_layer": [alignment_error.error_rate(links, self.gold) for links in by_layer],
        }


def word_counts(corpus: Corpus) -> list[tuple[int, int]]:
    return [(len(a.split()), len(b.split())) for a, b in zip(corpus.sources, corpus.targets, strict=True)]


def gold_links(path: Path, corpus: Corpus) -> Iterator[alignment.Links]:
    """The file gives the German word first, and one of its links is past the end of its sentence."""
    for line, (english, german) in zip(read_lines(path), word_counts(corpus), strict=True):
        links = (map(int, link.split("-")) for link in line.split())
        yield {(i, j) for j, i in links if i < english and j < german}


def claims(result: Result) -> Iterator[tuple[str, str, bool]]:
    for trees, relations in result["syntax"].items():
        subject = relations["nsubj"]
        found = f"{head_name(subject['head'])}: {subject['accuracy']:.1%} against {subject['baseline']:.1%}"
        margin = subject["accuracy"] - subject["baseline"]
        yield (
            f"Subject–verb head {100 * SUBJECT_MARGIN:.0f} points over baseline, {trees}",
            found,
            margin >= SUBJECT_MARGIN,
        )
    for kind, head in result["neighbours"].items():
        found = f"{head_name(head['head'])}: offset {head['offset']:+d}, {head['offset_share']:.1%}" if head else "none"
        met = bool(head) and abs(head["offset"]) == 1 and head["offset_share"] >= NEIGHBOUR_SHARE
        yield f"Previous- or next-word head at {NEIGHBOUR_SHARE:.0%}, {kind}", found, met
    found = "{trained:.1%}; untrained {untrained:.1%}".format(**result["diagonal"])
    yield "Most cross-attention near the diagonal", found, result["diagonal"]["trained"] > DIAGONAL_SHARE


def claims_table(results: Mapping[str, Result]) -> str:
    rows = (
        [name, claim, found, "yes" if met else "**no**"]
        for name, result in results.items()
        for claim, found, met in claims(result)
    )
    return table(("Model", "Looked for", "Found", "Met"), rows)


def syntax_table(results: Mapping[str, Result], trees: str) -> str:
    rows = (
        [name, *row]
        for name, result in results.items()
        for row in relation_rows({relation: result["syntax"][trees][relation] for relation in RELATIONS})
    )
    return table(("Model", *RELATION_COLUMNS), rows)


def masking_table(results: Mapping[str, Result]) -> str:
    """The dearest head of each kind. The JSON file has them all."""
    rows = []
    for name, result in results.items():
        masked = result["masking"]
        rows.append(
            [name, f"none ({masked['pairs']} validation pairs)", f"{masked['nll']:.3f}", f"{masked['bleu']:.1f}"]
        )
        for kind in ("encoder", "decoder", "cross"):
            head = max((head for head in masked["heads"] if head["kind"] == kind), key=lambda head: head["nll_change"])
            label = f"{kind}:{head_name(head['head'])}, the most useful of its kind"
            rows.append([name, label, f"{head['nll_change']:+.3f}", f"{head['bleu_change']:+.1f}"])
    return table(("Model", "Masked head", "NLL", "Greedy BLEU"), rows)


def pruning_table(results: Mapping[str, Result]) -> str:
    rows = [[name, *(f"{bleu:.1f}" for bleu in result["pruning"].values())] for name, result in results.items()]
    columns = min(map(len, rows)) - 1
    header = ["Heads removed, about", *(f"{step / (columns - 1):.0%}" for step in range(columns))]
    return table(header, rows) + "\n\n![BLEU as the least useful heads are removed](images/pruning.png)"


def alignment_table(results: Mapping[str, Result]) -> str:
    rows = []
    for name, step in product(results, alignment.STEPS):
        scores = results[name]["alignment"][step]
        by_layer = ", ".join(f"{error:.1%}" for error in scores["error_by_layer"])
        layers = " and ".join(map(str, sorted(set(scores["chosen_layers"]))))
        rows.append([name, step, f"{scores['error']:.1%}", f"{scores['diagonal_error']:.1%}", layers, by_layer])
    return table(("Model", "Step", "Error rate", "Diagonal baseline", "Layer chosen", "Each layer"), rows)


def markdown(results: Mapping[str, Result], quick: bool) -> str:
    sections = {"What was looked for": claims_table(results)}
    sections |= {
        f"Syntax: {trees}": syntax_table(results, trees) for trees in ([MULTI30K] if quick else [MULTI30K, EWT])
    }
    if not quick:
        sections |= {"Masking one head": masking_table(results), "Removing many heads": pruning_table(results)}
    sections["Alignment, outside the models' domain"] = alignment_table(results)
    return "\n\n".join(f"### {title}\n\n{body}" for title, body in sections.items())


def save(results: Mapping[str, Result], root: Path, seconds: float) -> None:
    curves = {name: result["pruning"] for name, result in results.items()}
    caption = "Multi30k test2016 (Elliott et al., 2016); order chosen on validation pairs."
    stored = {"torch": version("torch"), "cpu_seconds": round(seconds), "models": results}
    rounded = json.loads(json.dumps(stored), parse_float=lambda number: float(f"{float(number):.4g}"))
    files = {
        root / "benchmarks" / "results" / "heads.json": (json.dumps(rounded, ensure_ascii=False) + "\n").encode(),
        root / "docs" / "images" / "pruning.png": pruning_picture(curves, caption),
    }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", metavar="NAME=RUN")
    parser.add_argument("--validation-pairs", type=int, default=250, help="to mask on, and to choose heads on")
    parser.add_argument("--quick", action="store_true", help="leave out masking and the treebank, and write no file")
    parser.add_argument("--root", type=Path, default=ROOT, help="write the two files under this folder")
    arguments = parser.parse_args()
    if not os.environ.get("HEEDFUL_DATA"):
        parser.error("set HEEDFUL_DATA to a folder with multi30k/, trees/ and alignments/")
    runs = {model.partition("=")[0]: model.partition("=")[2] or model for model in arguments.models}
    translators = {name: Translator.load(run, Runtime(threads=1, device="cpu")) for name, run in runs.items()}
    benchmark = Benchmark(Path(os.environ["HEEDFUL_DATA"]), arguments.validation_pairs, arguments.quick)
    results = {name: benchmark.measure(translator) for name, translator in translators.items()}
    if not arguments.quick:
        save(results, arguments.root, time.process_time())
    print(markdown(results, arguments.quick))


if __name__ == "__main__":
    try:
        main()
    except HeedfulError as error:
        sys.exit(str(error))
