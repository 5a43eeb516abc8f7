"""Options that several commands share. Nothing here, or at the top of any command's file, may import torch."""

from typing import Annotated

import typer

Model = Annotated[str, typer.Option("--model", metavar="RUN", help="A run folder, or 'bundled'.")]
Pair = Annotated[
    str | None, typer.Option("--pair", metavar="en-de", help="Source and target language.", show_default=False)
]
Dev = Annotated[str | None, typer.Option("--dev", metavar="CORPUS", help="The validation set.", show_default=False)]
Encoding = Annotated[str | None, typer.Option("--encoding", help="How the text is encoded.", show_default="UTF-8")]
Beam = Annotated[int | None, typer.Option("--beam", metavar="K", help="Beam width; 1 is greedy.", show_default="4")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Threads = Annotated[int | None, typer.Option("--threads", help="CPU threads.", show_default="all cores")]
Device = Annotated[str, typer.Option("--device", help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[str, typer.Option("--precision", help="auto, fp32 or bf16.")]
