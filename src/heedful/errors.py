"""How the user is told of things: one log, and one exception that means "you can mend this"."""

import logging
from collections.abc import Collection

log = logging.getLogger("heedful")


class HeedfulError(Exception):
    """A mistake in the input or the surroundings. The message names the place, the cause and the mend."""


def one_of(option: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names, in any letter case."""
    if (choice := str(value).strip().lower()) not in choices:
        raise HeedfulError(f"{option} cannot be {value!r}. Choose from: {', '.join(choices)}.")
    return choice
