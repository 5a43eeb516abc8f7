"""heedful evaluate, and heedful score"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.config import Runtime
from heedful.errors import HeedfulError

_SHOWN = {
    "bleu": "BLEU       {:.2f}",
    "chrf": "chrF       {:.2f}",
    "nll": "NLL        {:.3f} nats a token",
    "pairs": "pairs      {:,}",
    "against_bleu": "other BLEU {:.2f}",
    "p_value": "p-value    {:.3f} (paired bootstrap)",
    "signature": "signature  {}",
}


def evaluate(
    runtime: Runtime,
    corpus: options.Corpus,
    model: options.Model = "bundled",
    beam: options.Beam = None,
    pair: options.Pair = None,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
) -> None:
    """Translate a corpus and score the result."""
    from heedful import api

    _print(api.load(model, **vars(runtime)).evaluate(corpus, beam=beam, pair=pair, encoding=encoding), as_json)


def score(
    hypotheses: Annotated[Path, Argument(help="Translations, one a line.")],
    references: Annotated[Path, Argument(help="The right translations, in the same order.")],
    against: Annotated[Path | None, Option(metavar="OTHER", help="Other translations, for a paired test.")] = None,
    language: Annotated[str, Option(help="Of the translations. It chooses the tokeniser.")] = "de",
    tokenised: Annotated[bool, Option("--tokenised", help="Score tokenised text as it stands.")] = False,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
) -> None:
    """Score translations with sacreBLEU and chrF."""
    from heedful.data.lines import read_lines
    from heedful.inference.metrics import Scorer

    right = list(read_lines(references, encoding))

    def aligned(path: Path) -> list[str]:
        lines = list(read_lines(path, encoding))
        if len(lines) != len(right) or not lines:
            counts = f"{path} has {len(lines):,} lines and {references} has {len(right):,}"
            raise HeedfulError(f"{counts}. Scoring needs one translation for each reference, and at least one.")
        return lines

    scorer, ours = Scorer(right, language, tokenised), aligned(hypotheses)
    scores = scorer.scores(ours)
    if against:
        others = aligned(against)
        scores |= {"against_bleu": scorer.bleu(others), "p_value": scorer.p_value(ours, others)}
    _print(scores, as_json)


def _print(scores: Mapping[str, float | str], as_json: bool) -> None:
    lines = (line.format(scores[name]) for name, line in _SHOWN.items() if name in scores)
    print(json.dumps(scores) if as_json else "\n".join(lines))
