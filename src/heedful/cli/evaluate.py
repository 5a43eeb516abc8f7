"""heedful evaluate, heedful score and heedful rescore."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.cli.translate import NoGuard
from heedful.config import Runtime
from heedful.errors import HeedfulError

_SHOWN = {
    "bleu": "BLEU       {:.2f}",
    "chrf": "chrF       {:.2f}",
    "nll": "NLL        {:.3f} nats a token",
    "pairs": "pairs      {:,}",
    "training_pairs": "trained on {:,} of them",
    "beam": "beam       {}",
    "against_bleu": "other BLEU {:.2f}",
    "p_value": "p-value    {:.3f} (paired bootstrap)",
    "signature": "signature  {}",
}

Tokenize = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="How BLEU cuts text into words: 13a, intl, char, zh, ja-mecab, ko-mecab, none, "
        "or the paper's compound-split.",
        show_default="by the language and the script",
    ),
]


def evaluate(
    runtime: Runtime,
    corpus: options.Corpus,
    model: options.AnyModel = "bundled",
    beam: options.Beam = None,
    pair: options.Pair = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Keep the translations here, a line for each pair.")
    ] = None,
    tokenize: Tokenize = None,
    no_guard: NoGuard = False,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
) -> None:
    """Translate a corpus and score the result."""
    from heedful import api

    if output == Path("-"):
        raise HeedfulError("-o needs a file, because the scores go to stdout. For translations there, use `translate`.")
    scores = api.load(model, **vars(runtime)).evaluate(
        corpus, beam=beam, pair=pair, encoding=encoding, tokenize=tokenize, output=output, guard=not no_guard
    )
    _print(scores, as_json)


def score(
    hypotheses: Annotated[Path, Argument(help="Translations, one a line.")],
    references: Annotated[Path, Argument(help="The right translations, in the same order.")],
    against: Annotated[Path | None, Option(metavar="OTHER", help="Other translations, for a paired test.")] = None,
    language: Annotated[str, Option(help="Of the translations. It chooses the tokeniser.")] = "de",
    tokenize: Tokenize = None,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
) -> None:
    """Score translations with sacreBLEU and chrF."""
    from heedful.data.lines import read_lines
    from heedful.scoring.metrics import Scorer, check_aligned

    right = list(read_lines(references, encoding))

    def read_aligned(path: Path) -> list[str]:
        lines = list(read_lines(path, encoding))
        check_aligned(str(path), lines, str(references), right)
        return lines

    ours = read_aligned(hypotheses)
    others = read_aligned(against) if against else None
    _print(Scorer(right, language, tokenize=tokenize).scores(ours, others), as_json)


def rescore(
    runtime: Runtime,
    corpus: options.Corpus,
    model: options.Model = "bundled",
    pair: options.Pair = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with each piece's share.")] = False,
    encoding: options.Encoding = None,
) -> None:
    """Print the log-probability of each given translation, a line for each pair."""
    from heedful.search import rescoring
    from heedful.search.opening import open_translator, own_searcher

    translator = open_translator(model, runtime)
    scores = rescoring.rescore(own_searcher(translator, "rescore"), translator.read(corpus, pair, encoding))
    if not as_json:
        for each in scores:
            print(f"{each.log_probability:.6f}")
        return
    # The object is printed a pair at a time, so that it is never all in memory.
    print('{"pairs": [', end="")
    for index, each in enumerate(scores):
        print("," if index else "", json.dumps(vars(each)), sep="\n", end="")
    print("\n]}")


def _print(scores: Mapping[str, float | str], as_json: bool) -> None:
    lines = (line.format(scores[name]) for name, line in _SHOWN.items() if name in scores)
    print(json.dumps(scores) if as_json else "\n".join(lines))
