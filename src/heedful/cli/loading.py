"""From a command's arguments to a translator, and to text."""

import os
from typing import TYPE_CHECKING

from heedful.errors import HeedfulError

if TYPE_CHECKING:
    from heedful.translator import Translator


def load_translator(model: str, threads: int | None, device: str, precision: str) -> "Translator":
    from heedful.runtime import Runtime
    from heedful.translator import Translator

    return Translator.load(model, Runtime(threads, device, precision))


def typed_text(argument: str, encoding: str | None) -> str:
    """An argument as it was typed, whatever the locale."""
    try:
        return os.fsencode(argument).decode(encoding or "UTF-8") if os.name == "posix" else argument
    except (UnicodeError, LookupError):
        raise HeedfulError(f"The argument {argument!a} is not {encoding or 'UTF-8'} text. Check --encoding.") from None
