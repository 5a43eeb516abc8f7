"""heedful export"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from heedful.cli.loading import load_translator


def export(
    run: Annotated[str, Argument(help="A run folder, or 'bundled'.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    quantize: Annotated[str, Option(help="float32 or int8.")] = "float32",
) -> None:
    """Write a CTranslate2 model, for serving without PyTorch."""
    from heedful.export import export as write

    write(load_translator(run, None, "cpu", "fp32"), out, quantize)
    print(f"Saved {out}.", file=sys.stderr)
