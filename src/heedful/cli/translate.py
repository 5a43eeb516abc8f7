"""heedful translate, and heedful export, for translating elsewhere."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack, nullcontext
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.config import Runtime
from heedful.errors import HeedfulError
from heedful.text.decoding import Decoding, Sampling

if TYPE_CHECKING:
    from heedful.text.translator import Translation

_STANDARD_STREAM = Path("-")

NoGuard = Annotated[
    bool, Option("--no-guard", help="Leave amounts, links, placeholders, tags and brackets to the model.")
]


def translate(
    runtime: Runtime,
    text: Annotated[list[str] | None, Argument(help="Lines to translate. Without any, -i or stdin is read.")] = None,
    model: options.AnyModel = "bundled",
    source: Annotated[Path | None, Option("-i", "--input", metavar="FILE", help="Read the lines from here.")] = None,
    target: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Write here, not to stdout.")] = None,
    beam: options.Beam = None,
    n_best: Annotated[int, Option(metavar="N", help="Write N lines for each line: best first, or N samples.")] = 1,
    scores: Annotated[bool, Option("--scores", help="Add the log-probability and the ranking score.")] = False,
    sample: Annotated[bool, Option("--sample", help="Draw each piece at random, instead of searching.")] = False,
    temperature: Annotated[
        float | None, Option(metavar="T", help="For --sample: lower is more cautious.", show_default="1")
    ] = None,
    top_p: Annotated[
        float | None,
        Option(metavar="P", help="For --sample: only the likeliest pieces, up to this probability.", show_default="1"),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="S", help="For --sample: the same seed gives the same text.", show_default="1")
    ] = None,
    as_text: Annotated[
        bool, Option("--as-text", help="Read any file line by line, even Markdown, HTML, subtitles or JSON.")
    ] = False,
    no_guard: NoGuard = False,
    batch_tokens: Annotated[
        int | None, Option(metavar="N", help="Source tokens in a batch.", show_default="4000 or 8000 / beam")
    ] = None,
    encoding: options.Encoding = None,
) -> None:
    """Translate plain text, one line out for each line in, or a Markdown or HTML file as a document."""
    from heedful.data.lines import open_binary, stream_line_groups
    from heedful.scoring.output import Place, check_output, opened_output
    from heedful.search.opening import open_translator
    from heedful.text.documents import Document, format_of
    from heedful.text.structured import refusing_structure
    from heedful.text.translator import Lines, log_warnings

    decoding = Decoding(beam, n_best, batch_tokens, _sampling(sample, temperature, top_p, seed), guard=not no_guard)
    if text and source:
        raise HeedfulError("Give either text or -i FILE, not both.")
    source = None if source == _STANDARD_STREAM else source
    target = None if target == _STANDARD_STREAM else target
    inputs: list[Place] = [] if text else [source or sys.stdin.buffer]
    check_output(target or sys.stdout.buffer, inputs)
    if source and not as_text and format_of(source) != "text":
        if n_best > 1 or scores:
            raise HeedfulError(f"--n-best and --scores are for lines, and {source} is a document. Add --as-text.")
        _translate_document(source, target, model, runtime, decoding, encoding)
        return

    with ExitStack() as files:
        groups: Iterable[Lines]
        if text:
            typed = (Document.of_lines(options.typed_text(each, encoding)) for each in text)
            groups = [[line for each in typed for line in each.passages]]
        else:
            name = str(source or "stdin")
            stream = files.enter_context(open_binary(source)) if source else sys.stdin.buffer
            read = stream_line_groups(stream, name, encoding)
            groups = read if as_text else refusing_structure(read, name)
        translator = open_translator(model, runtime)
        output = files.enter_context(opened_output(target, inputs)) if target else sys.stdout.buffer
        first_line = 1
        for lines in groups:
            found = translator.translations(lines, decoding, first_line)
            log_warnings(found, count(first_line))
            output.write("".join(_shown(each, scores) for of_line in found for each in of_line).encode())
            output.flush()  # Whoever is writing to an open pipe may be waiting for this answer.
            first_line += len(lines)


def _translate_document(
    source: Path, target: Path | None, model: str, runtime: Runtime, decoding: Decoding, encoding: str | None
) -> None:
    from heedful.data.lines import read_text
    from heedful.scoring.output import opened_output
    from heedful.search.opening import open_translator
    from heedful.text.documents import Document, format_of
    from heedful.text.documents.html import declaring_utf8
    from heedful.text.translator import log_warnings

    text = read_text(source, encoding)
    text_format = format_of(source)
    translator = open_translator(model, runtime)
    language = translator.searcher.traits.pair[1]
    document = Document.of(declaring_utf8(text) if text_format == "html" else text, text_format, language)
    with opened_output(target, [source]) if target else nullcontext(sys.stdout.buffer) as output:
        found = translator.translations(document.passages, decoding)
        log_warnings(found, document.line_numbers())
        output.write(document.rewritten(found).encode())
        output.flush()


def _sampling(sample: bool, temperature: float | None, top_p: float | None, seed: int | None) -> Sampling | None:
    """What the sampling options ask for, or None for beam search."""
    if sample:
        usual = Sampling()
        return Sampling(
            usual.temperature if temperature is None else temperature,
            usual.top_p if top_p is None else top_p,
            usual.seed if seed is None else seed,
        )
    if (temperature, top_p, seed) != (None, None, None):
        raise HeedfulError("--temperature, --top-p and --seed do nothing in beam search. Add --sample.")
    return None


def _shown(translation: "Translation", with_scores: bool) -> str:
    scores = f"\t{translation.log_probability:.6f}\t{translation.score:.6f}" if with_scores else ""
    return f"{translation.text}{scores}\n"


def export(
    run: Annotated[str, Argument(help="A run folder, RUN:best, RUN:STEP or 'bundled'.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    quantize: Annotated[str, Option(help="float32 or int8.")] = "float32",
    parts: options.Parts = None,
) -> None:
    """Write a CTranslate2 model, for serving without PyTorch."""
    from heedful.config.importing import import_parts
    from heedful.search.export import export as write
    from heedful.search.pieces import TorchSearcher

    write(TorchSearcher.load(run, Runtime(None, "cpu", "fp32", import_parts(parts))), out, quantize)
    print(f"Saved {out}.", file=sys.stderr)
