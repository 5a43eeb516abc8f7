"""Named recipes, from `presets.toml`."""

from pathlib import Path

from heedful.config import TRANSLATORS, merged, read_settings
from heedful.errors import HeedfulError

_FILE = read_settings(Path(__file__).with_suffix(".toml"))


def _table(name: str) -> dict[str, object]:
    own = {key.removeprefix(f"{name}."): value for key, value in _FILE.items() if key.startswith(f"{name}.")}
    return merged(_table(own.pop("like")), own) if "like" in own else own


PRESETS = {name: _table(name) for name in ("quick", "best", "paper-small", "paper")}
FINE_TUNING, PRETRAINING, LANGUAGE_MODEL = map(_table, ("fine-tuning", "pretraining", "language-model"))


def preset_settings(name: str, arch: str = "transformer") -> dict[str, object]:
    if name.lower() not in PRESETS:
        raise HeedfulError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    if arch not in TRANSLATORS:
        raise HeedfulError(f"--arch cannot be {arch!r}. Choose from: {', '.join(TRANSLATORS)}.")
    return PRESETS[name.lower()] | _table(arch) | _table(f"{arch}-{name.lower()}")
