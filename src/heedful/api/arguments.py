"""Check what a Python program passes, so that a mistake gives a HeedfulError and not an error from deep inside."""

import os
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from heedful.data.lines import has_surrogate, is_too_long
from heedful.data.paths import can_name_a_file, expand_home
from heedful.errors import HeedfulError


def checked_text(argument: str, text: object) -> str:
    """A string that could have been read from a file."""
    if not isinstance(text, str):
        raise HeedfulError(f"{argument} must be a string, not {reprlib.repr(text)}.")
    if has_surrogate(text):
        raise HeedfulError(
            f"{argument} holds half of a surrogate pair, which is no character. "
            "Check the encoding with which the text was read."
        )
    return text


def checked_path(argument: str, path: object) -> Path:
    """A name that a file could have, with `~` spelled out."""
    if not isinstance(path, str | os.PathLike) or not can_name_a_file(path):
        raise HeedfulError(f"{argument} must be a path, not {reprlib.repr(path)}.")
    return expand_home(path)


def checked_lines(argument: str, lines: object) -> list[str]:
    """Any iterable of strings as a list, and one string as a list of one."""
    if not isinstance(lines, Iterable) or isinstance(lines, bytes | bytearray | Mapping):
        raise HeedfulError(f"{argument} must be a string or a list of strings, not {reprlib.repr(lines)}.")
    listed = [lines] if isinstance(lines, str) else list(lines)
    for index, line in enumerate(listed):
        name = argument if isinstance(lines, str) else f"{argument}[{index}]"
        if is_too_long(checked_text(name, line)):
            raise HeedfulError(f"{name} is longer than the limit of 1 MiB. Put one sentence on each line.")
    return listed
