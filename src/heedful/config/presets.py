"""Named recipes, from `presets.toml`."""

from pathlib import Path

from heedful.config.settings import TRANSLATORS, merged, read_settings
from heedful.errors import one_of

_FILE = read_settings(Path(__file__).with_suffix(".toml"))


def _table(name: str) -> dict[str, object]:
    own = {key.removeprefix(f"{name}."): value for key, value in _FILE.items() if key.startswith(f"{name}.")}
    return merged(_table(own.pop("like")), own) if "like" in own else own


PRESETS = {name: _table(name) for name in ("quick", "best", "paper-small", "paper")}
FINE_TUNING, PRETRAINING, LANGUAGE_MODEL = map(_table, ("fine-tuning", "pretraining", "language-model"))


def preset_settings(name: str, arch: str = "transformer") -> dict[str, object]:
    name, arch = one_of("--preset", name, PRESETS), one_of("--arch", arch, TRANSLATORS)
    return PRESETS[name] | _table(arch) | _table(f"{arch}-{name}")
