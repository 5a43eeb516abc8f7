"""Reading one setting's value: its type, its bounds, and the message when it has neither."""

from contextlib import suppress
from dataclasses import Field, field
from typing import Annotated, Any, get_args

import msgspec

from heedful.errors import HeedfulError, one_of

_NO_LIMIT = 2**62  # Stands in where a setting has no natural limit, and keeps infinity out.


def bounded(default: float, low: float, high: float = _NO_LIMIT) -> Any:
    """A numeric setting with low <= value < high."""
    return field(default=default, metadata={"bounds": msgspec.Meta(ge=low, lt=high)})


def typed_value(key: str, value: object, setting: Field[Any], from_text: bool) -> object:
    """`value` in the type of `setting`, and within its bounds."""
    typed = _read(key, value, setting) if from_text else value
    bounds = setting.metadata.get("bounds")
    wanted: Any = Annotated[setting.type, bounds] if bounds else setting.type
    try:
        return msgspec.convert(typed, wanted)
    except (msgspec.ValidationError, OverflowError):
        raise HeedfulError(f"{key} must be {_allowed(setting)}, not {value!r}.") from None


def _read(key: str, value: object, setting: Field[Any]) -> object:
    """What a value spells. Python reads the numbers, since people type `.5` and `1_000`, which JSON forbids."""
    if setting.type is bool:
        return one_of(key, value, ("true", "false")) == "true"
    if choices := get_args(setting.type):
        return one_of(key, value, choices)
    with suppress(ValueError):
        if setting.type is int:
            return int(str(value))
        if setting.type is float:
            return float(str(value))
    return value


def _allowed(setting: Field[Any]) -> str:
    """A setting's type and bounds, in words."""
    if setting.type is bool:
        return "true or false"
    if choices := get_args(setting.type):
        return f"one of {', '.join(choices)}"
    if "bounds" not in setting.metadata:
        return "text"
    bounds = setting.metadata["bounds"]
    kind = "a whole number" if setting.type is int else "a number"
    limit = f" and below {bounds.lt}" if bounds.lt < _NO_LIMIT else ""
    return f"{kind}, at least {bounds.ge}{limit}"
