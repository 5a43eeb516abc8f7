"""heedful heads"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from heedful.cli import options
from heedful.config import Runtime
from heedful.errors import HeedfulError, log

if TYPE_CHECKING:
    from heedful.data.corpus import Corpus
    from heedful.inference.translator import Translator


_PICTURES = (".png", ".svg", ".pdf")


def heads(
    runtime: Runtime,
    trees: Annotated[
        str | None, Option(metavar="FILE.conllu", help="Score the encoder on these trees, 'ewt' or 'grammar'.")
    ] = None,
    choose_on: Annotated[
        str | None, Option(metavar="FILE.conllu", help="Choose heads on these.", show_default="half of --trees")
    ] = None,
    model: options.Model = "bundled",
    corpus: Annotated[
        str | None, Option("--corpus", metavar="CORPUS", help="Pairs to measure on.", show_default="built-in captions")
    ] = None,
    mask: Annotated[bool, Option("--mask", help="Mask each head in turn, and score --corpus without it.")] = False,
    prune: Annotated[
        Path | None, Option(metavar="FILE.png", help="Plot BLEU as the heads least useful on --dev are removed.")
    ] = None,
    dev: options.Dev = None,
    pairs: Annotated[int, Option(metavar="N", min=1, help="Use at most so many pairs of a corpus.")] = 1_000,
    pair: options.Pair = None,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
) -> None:
    """Measure what each head does: where it looks, which syntax it follows, and what is lost without it."""
    from heedful.data.trees import read_held_out

    _check(trees, choose_on, corpus, mask, prune, dev)
    banks = None if trees is None else read_held_out(trees, choose_on, encoding)

    from heedful.attention.masking import masking_report, pruning_report
    from heedful.attention.roles import profile_report
    from heedful.attention.syntax import syntax_report
    from heedful.inference.translator import Translator
    from heedful.runs.loaded import LoadedModel

    if banks and corpus is None:  # Trees need only an encoder, which may be a pretrained one.
        return _print(syntax_report(LoadedModel.load(model, runtime), *banks), as_json)
    translator = Translator.load(model, runtime)
    measured = None if corpus is None else _read(translator, corpus, "test", pairs, pair, encoding)
    report: dict[str, Any] = syntax_report(translator, *banks) if banks else {"relations": {}}
    report["profiles"] = profile_report(translator, measured)
    if measured and prune:
        validation = _read(translator, dev or str(corpus).partition(":")[0], "val", pairs, pair, encoding)
        report["pruning"] = pruning_report(translator, validation, measured)
        _draw(model, report["pruning"], prune)
    if measured and mask:
        report["masking"] = masking_report(translator, measured)
    return _print(report, as_json)


def _check(
    trees: str | None, choose_on: str | None, corpus: str | None, mask: bool, prune: Path | None, dev: str | None
) -> None:
    from heedful.data.datasets.named import is_named

    if choose_on is not None and trees is None:
        raise HeedfulError("--choose-on needs other trees to score on. Add --trees.")
    if corpus is None and (mask or prune):
        raise HeedfulError("--mask and --prune need translations to score against. Add one, as in --corpus multi30k.")
    if prune is None:
        if dev is not None:
            raise HeedfulError("--dev has no effect without --prune. To measure on those pairs, give them as --corpus.")
    elif dev is None and not is_named(str(corpus)):
        raise HeedfulError("--prune chooses the order of heads on pairs that it does not score. Give them with --dev.")
    elif prune.suffix.lower() not in _PICTURES or not prune.parent.is_dir():
        raise HeedfulError(f"Cannot write {prune}. Give --prune a {', '.join(_PICTURES)} file in a folder that exists.")


def _read(
    translator: "Translator", spec: str, split: str, pairs: int, pair: str | None, encoding: str | None
) -> "Corpus":
    from heedful.attention.masking import spread

    return spread(translator.read(spec, pair, encoding, split), pairs)


def _draw(model: str, pruning: dict[str, Any], path: Path) -> None:
    from heedful.runs.safe_writes import write_whole
    from heedful.views.charts import pruning_picture
    from heedful.views.head_tables import pruning_caption

    curve = {point["removed"]: point["bleu"] for point in pruning["curve"]}
    write_whole(path, pruning_picture({model: curve}, pruning_caption(pruning), path.suffix[1:].lower()))
    log.info("Wrote %s.", path)


def _print(report: dict[str, Any], as_json: bool) -> None:
    from heedful.views.head_tables import masking_text, profile_text, pruning_text, syntax_text

    parts = [syntax_text(report)] if report["relations"] else []
    writers = {"profiles": profile_text, "masking": masking_text, "pruning": pruning_text}
    parts += [write(report[name]) for name, write in writers.items() if name in report]
    print(json.dumps(report) if as_json else "\n\n".join(parts))
