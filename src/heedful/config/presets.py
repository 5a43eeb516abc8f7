"""Named recipes, from `presets.toml`."""

from pathlib import Path

from heedful.config.changes import merged, read_settings
from heedful.config.settings import TRANSLATORS
from heedful.errors import one_of

_FILE = read_settings(Path(__file__).with_suffix(".toml"))


def _table(name: str) -> dict[str, object]:
    """One table's settings, laid over those of the table that it is `like`."""
    prefix = f"{name}."
    own = {key.removeprefix(prefix): value for key, value in _FILE.items() if key.startswith(prefix)}
    if "like" not in own:
        return own
    parent = _table(own.pop("like"))
    return merged(parent, own)


PRESETS = {name: _table(name) for name in ("quick", "best", "long", "paper-small", "paper")}
FINE_TUNING = _table("fine-tuning")
PRETRAINING = _table("pretraining")
LANGUAGE_MODEL = _table("language-model")


def preset_settings(name: str, arch: str = "transformer") -> dict[str, object]:
    """Where a preset departs from the defaults, with the shape that it gives this architecture."""
    name = one_of("--preset", name, PRESETS)
    arch = one_of("--arch", arch, TRANSLATORS)
    settings = PRESETS[name] | _table(arch) | _table(f"{arch}-{name}")
    if arch != "transformer" and settings.get("model.init") == "counts-and-copy":
        settings["model.init"] = "counts"  # Only a Transformer's attention can be started so.
    return settings
