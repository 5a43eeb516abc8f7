"""heedful translate, and heedful export, for translating elsewhere."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

from typer import Argument, Option

from heedful.cli import options
from heedful.config import Runtime, check_search
from heedful.errors import HeedfulError
from heedful.runs.safe_writes import replacing, writing


def translate(
    runtime: Runtime,
    text: Annotated[list[str] | None, Argument(help="Lines to translate. Without any, -i or stdin is read.")] = None,
    model: options.Model = "bundled",
    source: Annotated[Path | None, Option("-i", "--input", metavar="FILE", help="Read the lines from here.")] = None,
    target: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Write here, not to stdout.")] = None,
    beam: options.Beam = None,
    n_best: Annotated[int, Option(metavar="N", help="Write N lines for each line, best first.")] = 1,
    batch_tokens: Annotated[
        int | None, Option(metavar="N", help="Source tokens in a batch.", show_default="8000 / beam")
    ] = None,
    encoding: options.Encoding = None,
) -> None:
    """Translate text: one line out for each line in."""
    from heedful.data.lines import open_binary, stream_line_groups, uncompressed

    check_search(beam, n_best, batch_tokens)
    if text and source:
        raise HeedfulError("Give either text or -i FILE, not both.")
    if source and target and source.exists() and target.is_file() and source.samefile(target):
        raise HeedfulError(f"-o {target} would overwrite the input. Choose another file.")
    if target and uncompressed(target) != target:
        raise HeedfulError(f"-o writes plain text. Name it {uncompressed(target)}, or pipe stdout to a compressor.")
    with ExitStack() as files:
        groups: Iterable[list[str]]
        if text:
            groups = [[options.typed_text(line, encoding) for line in text]]
        elif source and source != Path("-"):
            groups = stream_line_groups(files.enter_context(open_binary(source)), str(source), encoding)
        else:
            groups = stream_line_groups(sys.stdin.buffer, "stdin", encoding)
        from heedful.inference.translator import Translator  # Only now, so that a mistake is reported at once.

        translator = Translator.load(model, runtime)
        output, first_line = files.enter_context(_opened(target)), 1
        for lines in groups:
            found = translator.n_best(lines, beam, n_best, batch_tokens, first_line)
            output.write("".join(f"{line}\n" for best in found for line in best).encode())
            output.flush()
            first_line += len(lines)


@contextmanager
def _opened(target: Path | None) -> Iterator[BinaryIO]:
    """A file is replaced only once all of it is translated. A pipe or a device is written to as it is."""
    if target is None or target == Path("-"):
        yield sys.stdout.buffer
    elif target.is_symlink() or (target.exists() and not target.is_file()):
        with writing(target), target.open("wb") as stream:
            yield stream
    else:
        with replacing(target) as partial, partial.open("wb") as file:
            yield file


def export(
    run: Annotated[str, Argument(help="A run folder, or 'bundled'.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    quantize: Annotated[str, Option(help="float32 or int8.")] = "float32",
) -> None:
    """Write a CTranslate2 model, for serving without PyTorch."""
    from heedful.inference.export import export as write
    from heedful.inference.translator import Translator

    write(Translator.load(run, Runtime(None, "cpu", "fp32")), out, quantize)
    print(f"Saved {out}.", file=sys.stderr)
