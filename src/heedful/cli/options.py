"""Options that several commands share. Nothing here, or at the top of any command's file, may import torch."""

import os
from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from heedful.config import Changes, Runtime, asked_changes
from heedful.config.presets import PRESETS
from heedful.errors import HeedfulError

Corpus = Annotated[str, Argument(help="A name such as multi30k or multi30k:val, a prefix of two files, or one file.")]
Model = Annotated[str, Option("--model", metavar="RUN", help="A run folder, or 'bundled'.")]
Pair = Annotated[str | None, Option("--pair", metavar="en-de", help="Source and target language.", show_default=False)]
Dev = Annotated[str | None, Option("--dev", metavar="CORPUS", help="The validation set.", show_default=False)]
Encoding = Annotated[str | None, Option("--encoding", help="How the text is encoded.", show_default="UTF-8")]
Beam = Annotated[int | None, Option("--beam", metavar="K", help="Beam width; 1 is greedy.", show_default="4")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Out = Annotated[str, Option("--out", metavar="RUN", help="The run folder. The same command resumes it.")]
Preset = Annotated[str, Option("--preset", metavar="NAME", help=f"One of {', '.join(PRESETS)}.")]


def _runtime(
    threads: Annotated[int | None, Option(help="CPU threads.", show_default="all cores")] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    precision: Annotated[str, Option(help="auto, fp32 or bf16.")] = "auto",
) -> Runtime:
    return Runtime(threads, device, precision)


def _changes(
    minutes: Annotated[float | None, Option(help="Train for this long.", show_default="3 for quick")] = None,
    steps: Annotated[int | None, Option(help="Or for this many updates: then a seed repeats a run.")] = None,
    seed: Annotated[int | None, Option(help="For the weights, the batches and dropout.", show_default="1")] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings that replace the preset's.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting, such as model.heads=8. Repeatable.")
    ] = None,
) -> Changes:
    for setting in settings or []:
        if "=" not in setting:
            raise HeedfulError(f"--set needs KEY=VALUE, as in --set model.heads=8, not {setting!r}.")
    by_key = {key.strip(): value for key, _, value in (setting.partition("=") for setting in settings or [])}
    return asked_changes(config, by_key, minutes, steps, seed)


_GROUPS: dict[str, Callable[..., object]] = {"runtime": _runtime, "changes": _changes}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter named `runtime` or `changes` stands for a group of options, and gets what is made of them."""
    own = signature(command).parameters
    groups = {name: signature(_GROUPS[name]).parameters for name in own if name in _GROUPS}

    @wraps(command)
    def grouped(**given: object) -> None:
        made = {name: _GROUPS[name](*map(given.pop, group)) for name, group in groups.items()}
        command(**given, **made)

    # Typer reads a command's options from its signature.
    plain = [parameter for name, parameter in own.items() if name not in groups]
    grouped.__signature__ = Signature([*plain, *(p for group in groups.values() for p in group.values())])  # type: ignore[attr-defined]
    return grouped


def typed_text(argument: str, encoding: str | None) -> str:
    """An argument as it was typed, whatever the locale."""
    try:
        return os.fsencode(argument).decode(encoding or "UTF-8") if os.name == "posix" else argument
    except (UnicodeError, LookupError):
        raise HeedfulError(f"The argument {argument!a} is not {encoding or 'UTF-8'} text. Check --encoding.") from None
