"""The recipe: every setting that shapes the trained weights, each default written once.

The defaults are the paper's base model. A preset lists only where it departs from them.
"""

import difflib
import math
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_type_hints

from heedful.errors import HeedfulError, one_of

Changes = Mapping[str, object]  # Settings by their dotted keys, typed or as text.
TRANSLATORS = ("transformer", "lstm", "convs2s")
MAX_BEAM = 256
MAX_MEMORY = 2**14


def bounded(default: float, low: float, high: float = math.inf) -> Any:
    """A numeric setting with low <= value < high."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class ModelConfig:
    arch: Literal["transformer", "lstm", "convs2s", "transformer-xl"] = "transformer"
    d_model: int = bounded(512, 2, 2**14)
    d_ff: int = bounded(2048, 1, 2**16)
    heads: int = bounded(8, 1)
    encoder_layers: int = bounded(6, 1, 2**8)
    decoder_layers: int = bounded(6, 0, 2**8)  # Pretraining has none.
    dropout: float = bounded(0.1, 0, 1)
    norm: Literal["post", "pre"] = "post"
    positions: Literal["sinusoidal", "learned", "none"] = "sinusoidal"
    position_base: float = bounded(10_000.0, 1)
    position_scale: float = bounded(1.0, 0)
    scale_scores: bool = True
    init: Literal["glorot", "small", "torch"] = "glorot"
    d_hidden: int = bounded(512, 2, 2**14)
    input_feeding: bool = True
    segment: int = bounded(64, 1, 2**12)
    memory: int = bounded(64, 0, MAX_MEMORY + 1)


@dataclass(frozen=True)
class VocabConfig:
    size: int = bounded(37_000, 300, 2**20)  # 260 pieces are the special marks and the bytes.


@dataclass(frozen=True)
class TrainConfig:
    steps: int = bounded(100_000, 0)  # The budget is steps or minutes; the other is 0.
    minutes: float = bounded(0.0, 0)
    seed: int = bounded(1, 0, 2**32)
    batch_tokens: int = bounded(25_000, 1)
    micro_batch_tokens: int = bounded(1_000, 1)  # A larger batch is accumulated over several passes.
    label_smoothing: float = bounded(0.1, 0, 1)
    optimizer: Literal["adam", "muon"] = "adam"
    adam_beta1: float = bounded(0.9, 0, 1)
    adam_beta2: float = bounded(0.98, 0, 1)
    adam_epsilon: float = bounded(1e-9, 1e-30)
    muon_learning_rate: float = bounded(0.01, 0)
    weight_decay: float = bounded(0.0, 0)
    schedule: Literal["paper", "linear"] = "paper"
    warmup_steps: int = bounded(4_000, 0)
    learning_rate: float = bounded(0.003, 0)
    warmup_share: float = bounded(0.05, 0, 1)
    decay_share: float = bounded(0.7, 0, 1)
    clean_epochs: int = bounded(0, 0)
    ramp_epochs: int = bounded(1, 1)
    bpe_dropout: float = bounded(0.0, 0, 1)
    r_drop: float = bounded(0.0, 0, 100)
    average_checkpoints: int = bounded(5, 1, 51)
    validations: int = bounded(5, 1)

    def ramp(self, epochs: float) -> float:
        """The share of its full strength that noise has by now. Until data repeats there is nothing to overfit."""
        return min(1.0, max(0, int(epochs) + 1 - self.clean_epochs) / self.ramp_epochs)


@dataclass(frozen=True)
class SearchConfig:
    beam: int = bounded(4, 1, MAX_BEAM + 1)
    length_penalty: float = bounded(0.6, 0, 10)


@dataclass(frozen=True)
class Config:
    model: ModelConfig = ModelConfig()
    vocab: VocabConfig = VocabConfig()
    train: TrainConfig = TrainConfig()
    search: SearchConfig = SearchConfig()

    def settings(self) -> dict[str, Any]:
        """Every setting under its dotted key, such as `model.d_model`."""
        return _flatten(asdict(self))

    @staticmethod
    def from_settings(settings: Changes) -> "Config":
        sections: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
        for key, value in with_current_keys(settings).items():
            checked = _checked(key, value)
            section, name = key.split(".")
            sections[section][name] = checked
        config = Config(**{section: kind(**sections[section]) for section, kind in _SECTIONS.items()})
        if config.model.d_model % config.model.heads or config.model.d_model % 2:
            raise HeedfulError(
                f"model.d_model ({config.model.d_model}) must be even and a multiple of "
                f"model.heads ({config.model.heads})."
            )
        if config.model.d_hidden % 2:
            raise HeedfulError(f"model.d_hidden ({config.model.d_hidden}) must be even.")
        if bool(config.train.steps) == bool(config.train.minutes):
            raise HeedfulError("Give one budget above zero: either --minutes or --steps.")
        return config


@dataclass(frozen=True)
class Runtime:
    """Where and how a model computes. Unlike the recipe, this may differ when a run resumes."""

    threads: int | None = None
    device: str = "auto"
    precision: str = "auto"


_SECTIONS = get_type_hints(Config)
_SETTINGS = {f"{section}.{setting.name}": setting for section, kind in _SECTIONS.items() for setting in fields(kind)}

# Keys of release 1, which keep working in flags, files and stored runs.
_RENAMED = {
    "train.pass_tokens": "train.micro_batch_tokens",
    "train.agreement": "train.r_drop",
    "train.split_pieces": "train.bpe_dropout",
    "train.adam_rate": "train.learning_rate",
    "train.muon_rate": "train.muon_learning_rate",
}

# Settings that mean something only while another has a certain value.
_NEEDS = {
    "train.muon_learning_rate": ("train.optimizer", "muon"),
    "train.warmup_steps": ("train.schedule", "paper"),
    "train.learning_rate": ("train.schedule", "linear"),
    "train.warmup_share": ("train.schedule", "linear"),
    "train.decay_share": ("train.schedule", "linear"),
    "model.position_scale": ("model.positions", "sinusoidal"),
}
_ARCHITECTURES_OF = {
    **dict.fromkeys(["model.d_ff", "model.heads", "model.norm"], ("transformer", "transformer-xl")),
    **dict.fromkeys(["model.segment", "model.memory"], ("transformer-xl",)),
    **dict.fromkeys(["model.encoder_layers", "model.positions", "model.position_scale"], TRANSLATORS),
    "model.scale_scores": ("transformer",),
    "model.d_hidden": ("lstm", "convs2s"),
    "model.input_feeding": ("lstm",),
}


def with_current_keys(settings: Changes) -> dict[str, object]:
    return {_RENAMED.get(key, key): value for key, value in settings.items()}


def merged(base: Changes, changes: Changes) -> dict[str, object]:
    """Later settings win, and a budget in steps replaces one in minutes, or the other way round."""
    budget = {"train.steps": 0, "train.minutes": 0} if changes.keys() & {"train.steps", "train.minutes"} else {}
    return {**with_current_keys(base), **budget, **with_current_keys(changes)}


def asked_changes(
    file: str | Path | None, settings: Changes | None, minutes: float | None, steps: int | None, seed: int | None
) -> dict[str, object]:
    """A file's settings, then those given by key, then the flags."""
    if minutes is not None and steps is not None:
        raise HeedfulError("Give either --minutes or --steps, not both.")
    flags = {"train.minutes": minutes, "train.steps": steps, "train.seed": seed}
    changes = merged(read_settings(Path(file)) if file else {}, settings or {})
    return merged(changes, {key: value for key, value in flags.items() if value is not None})


def override(base: Changes, changes: Changes) -> Config:
    """Apply a user's changes to `base`, refusing any that would have no effect."""
    if changes.keys() & {"model.dropout", "train.bpe_dropout", "train.r_drop"}:
        # Noise that is asked for starts at once: a short run might never reach the end of a preset's ramp.
        changes = {"train.clean_epochs": 0, "train.ramp_epochs": 1, **changes}
    config = Config.from_settings(merged(base, changes))
    if "train.r_drop" in changes and config.train.r_drop and not config.model.dropout:
        raise HeedfulError("train.r_drop has no effect without dropout. Set model.dropout too.")
    settings, unchanged = config.settings(), Config.from_settings(base).settings()
    for key in changes:
        if (arch := config.model.arch) not in _ARCHITECTURES_OF.get(key, [arch]):
            raise HeedfulError(f"{key} has no effect on {arch}, only on {' and '.join(_ARCHITECTURES_OF[key])}.")
    # Transformer-XL's sinusoids are for distances, and are always there.
    base_needs = {"model.position_base": _NEEDS["model.position_scale"]} if config.model.arch in TRANSLATORS else {}
    for key, (switch, needed) in (_NEEDS | base_needs).items():
        if settings[key] != unchanged[key] and settings[switch] != needed:
            raise HeedfulError(f"{key} has no effect with {switch}={settings[switch]}. Set {switch}={needed} too.")
    return config


def check_search(beam: int | None, count: int, batch_tokens: int | None) -> None:
    for option, value in (("--beam", beam), ("--n-best", count)):
        if value is not None and not 1 <= value <= MAX_BEAM:
            raise HeedfulError(f"{option} must be from 1 to {MAX_BEAM}, not {value}.")
    if batch_tokens is not None and batch_tokens < 1:
        raise HeedfulError(f"--batch-tokens must be at least 1, not {batch_tokens}.")


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return _flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise HeedfulError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise HeedfulError(f"{path} is not valid UTF-8 TOML: {error}.") from error


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _checked(key: str, value: object) -> object:
    """`value`, typed or as text, in the type of its setting."""
    if key not in _SETTINGS:
        nearest = difflib.get_close_matches(key.lower(), _SETTINGS, n=1, cutoff=0)[0]
        raise HeedfulError(f"There is no setting {key!r}. Did you mean {nearest}?")
    setting = _SETTINGS[key]
    if choices := ("true", "false") if setting.type is bool else get_args(setting.type):
        choice = one_of(key, value, choices)
        return choice == "true" if setting.type is bool else choice
    low, high = setting.metadata["range"]
    try:
        number = int(str(value)) if setting.type is int else float(str(value))
    except ValueError:
        number = math.nan
    if not low <= number < high:
        kind = "a whole number" if setting.type is int else "a number"
        limit = f" and below {high}" if high < math.inf else ""
        raise HeedfulError(f"{key} must be {kind}, at least {low}{limit}, not {value!r}.")
    return number
