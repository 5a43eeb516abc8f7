"""heedful align"""

from typing import Annotated

from typer import Argument, Option

from heedful.cli import options
from heedful.cli.loading import load_translator


def align(
    corpus: Annotated[str, Argument(help="A name such as multi30k:val, a prefix of two files, or one file.")],
    model: options.Model = "bundled",
    pair: options.Pair = None,
    layer: Annotated[int, Option(help="The decoder layer to read. Later ones tend to look ahead.")] = 0,
    step: Annotated[
        str, Option(help="Read where the target word is the 'input', or the 'output': for briefly trained models.")
    ] = "input",
    encoding: options.Encoding = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Print i-j links from source word i to target word j, a line a pair."""
    from heedful.analysis import alignment

    translator = load_translator(model, threads, device, precision)
    for links in alignment.align(translator, translator.read(corpus, pair, encoding), layer, step):
        print(" ".join(f"{i}-{j}" for i, j in sorted(links)))
