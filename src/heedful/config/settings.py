"""The recipe: every setting that shapes the trained weights, each default written once.

The defaults are the paper's base model. A preset lists only where it departs from them.

To add a setting, add a field to its section. A stored run that lacks the setting gets the default, so the default
must be the behaviour from before the setting existed; a preset then switches the new behaviour on.
"""

import difflib
import math
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import Field, asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec

from heedful.errors import HeedfulError, log, one_of

Changes = Mapping[str, object]  # Settings by their dotted keys, typed or as text.
TRANSLATORS = ("transformer", "lstm", "convs2s")
MAX_BEAM = 256
MAX_MEMORY = 2**14
BUDGET_KEYS = frozenset({"train.steps", "train.minutes"})
_VALIDATIONS_WITH_PATIENCE = 20  # At least.
_TOKENS_A_STAGE_OF_GROWTH = 500_000
_PIECES_A_ROOT_OF_BYTES = 4.1  # 8,000 for Multi30k, and 3,400 for 5,000 of its pairs. Chosen on validation.
_FEWEST_FITTED_PIECES = 1_000
_NO_LIMIT = 2**62  # Stands in where a setting has no natural limit, and keeps infinity out.


def bounded(default: float, low: float, high: float = _NO_LIMIT) -> Any:
    """A numeric setting with low <= value < high."""
    return field(default=default, metadata={"bounds": msgspec.Meta(ge=low, lt=high)})


@dataclass(frozen=True)
class ModelConfig:
    """The architecture and its shape. `docs/training.md` explains every setting."""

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
    init: Literal["glorot", "small", "torch", "counts", "counts-and-copy"] = "glorot"
    d_hidden: int = bounded(512, 2, 2**14)
    input_feeding: bool = True
    segment: int = bounded(64, 1, 2**12)
    memory: int = bounded(64, 0, MAX_MEMORY + 1)


@dataclass(frozen=True)
class VocabConfig:
    """The pieces that text is cut into."""

    size: int = bounded(37_000, 300, 2**20)  # 260 pieces are the special marks and the bytes.
    fit_to_corpus: bool = False

    def size_for(self, lines: Iterable[str]) -> int:
        """Long pieces are learned soonest, but a small corpus has too few examples of each."""
        if not self.fit_to_corpus:
            return self.size
        text_bytes = sum(len(line.encode(errors="replace")) for line in lines)
        fitted = round(_PIECES_A_ROOT_OF_BYTES * math.sqrt(text_bytes))
        return min(self.size, max(fitted, _FEWEST_FITTED_PIECES))


@dataclass(frozen=True)
class TrainConfig:
    """The budget, the batches, the optimiser, the noise, and what is kept on the way."""

    steps: int = bounded(100_000, 0)  # The budget is steps or minutes; the other is 0.
    minutes: float = bounded(0.0, 0)
    seed: int = bounded(1, 0, 2**32)
    batch_tokens: int = bounded(25_000, 1)
    batch_growth: float = bounded(0.0, 0, 1)  # See `grown_batch_tokens`. 0 keeps the batch as it is.
    micro_batch_tokens: int = bounded(0, 0)  # A larger batch is accumulated in parts. 0 lets the device decide.
    batching: Literal["by-length", "mixed"] = "by-length"
    sampled_pieces: int = bounded(0, 0)  # Beside a micro-batch's own, in a sampled softmax. 0 is the full softmax.
    kernels: bool = False  # Whether to use the compiled kernels, where there are any. They draw other dropout.
    label_smoothing: float = bounded(0.1, 0, 1)
    optimizer: Literal["adam", "muon"] = "adam"
    adam_beta1: float = bounded(0.9, 0, 1)
    adam_beta2: float = bounded(0.98, 0, 1)
    adam_epsilon: float = bounded(1e-9, 1e-30)
    muon_learning_rate: float = bounded(0.01, 0)
    muon_momentum: float = bounded(0.95, 0, 1)
    muon_rounds: int = bounded(3, 2, 4)  # Of Newton–Schulz iteration.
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
    copy_rate: float = bounded(0.0, 0, 1)  # How often a pair's shared names and numbers are swapped for new items.
    casual_rate: float = bounded(0.0, 0, 1)  # How often a pair loses its full stop, and how often its first capital.
    average_checkpoints: int = bounded(5, 1, 51)
    validations: int = bounded(5, 1)
    best_by: Literal["bleu", "nll"] = "bleu"
    patience: int = bounded(0, 0)  # 0 never stops early.
    snapshots: int = bounded(0, 0, 1_001)

    def grown_batch_tokens(self, tokens_read: int) -> int:
        """Small batches learn most from the first tokens. Later the gradient is mostly noise, and large ones do."""
        return round(self.batch_tokens * (1 + tokens_read / _TOKENS_A_STAGE_OF_GROWTH) ** self.batch_growth)

    def ramp(self, epochs: float) -> float:
        """The share of its full strength that noise has by now. Until data repeats there is nothing to overfit."""
        noisy_epochs = max(0, int(epochs) + 1 - self.clean_epochs)
        return min(1.0, noisy_epochs / self.ramp_epochs)


@dataclass(frozen=True)
class SearchConfig:
    """How the model translates unless it is told otherwise."""

    beam: int = bounded(4, 1, MAX_BEAM + 1)
    length_penalty: float = bounded(0.6, 0, 10)


@dataclass(frozen=True)
class Config:
    """A whole recipe."""

    model: ModelConfig = ModelConfig()
    vocab: VocabConfig = VocabConfig()
    train: TrainConfig = TrainConfig()
    search: SearchConfig = SearchConfig()

    def settings(self) -> dict[str, Any]:
        """Every setting under its dotted key, such as `model.d_model`."""
        return _flatten(asdict(self))

    @staticmethod
    def from_settings(settings: Changes, *, from_text: bool = True) -> "Config":
        """The defaults with these settings laid over them, each checked for its type and its bounds.

        A value may be text, as `--set` gives it, unless `from_text` is false.
        """
        sections: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
        for key, value in with_current_keys(settings).items():
            checked = _checked(key, value, from_text)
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
    "train.muon_momentum": ("train.optimizer", "muon"),
    "train.muon_rounds": ("train.optimizer", "muon"),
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
    """The same settings, with each of release 1's keys under the name that it has today."""
    return {_RENAMED.get(key, key): value for key, value in settings.items()}


def merged(base: Changes, changes: Changes) -> dict[str, object]:
    """Later settings win, and a budget in steps replaces one in minutes, or the other way round."""
    no_budget = dict.fromkeys(BUDGET_KEYS, 0) if changes.keys() & BUDGET_KEYS else {}
    return {**with_current_keys(base), **no_budget, **with_current_keys(changes)}


def asked_changes(
    file: str | Path | None,
    settings: Changes | None,
    minutes: float | None,
    steps: int | None,
    seed: int | None,
    patience: int | None = None,
    snapshots: int | None = None,
) -> dict[str, object]:
    """What the user asks to change in a preset: a file's settings, then those given by key, then the flags."""
    if minutes is not None and steps is not None:
        raise HeedfulError("Give either --minutes or --steps, not both.")
    flags = {
        "train.minutes": minutes,
        "train.steps": steps,
        "train.seed": seed,
        "train.patience": patience,
        "train.snapshots": snapshots,
    }
    from_file = read_settings(Path(file)) if file else {}
    by_key = _flatten(settings or {})
    from_flags = {key: value for key, value in flags.items() if value is not None}
    changes = merged(merged(from_file, by_key), from_flags)
    for key, value in changes.items():
        _checked(key, value, from_text=True)
    return changes


def override(base: Changes, changes: Changes) -> Config:
    """Apply a user's changes to `base`, refusing any that would have no effect."""
    if changes.keys() & {"model.dropout", "train.bpe_dropout", "train.r_drop"}:
        # Noise that is asked for starts at once: a short run might never reach the end of a preset's ramp.
        changes = {"train.clean_epochs": 0, "train.ramp_epochs": 1, **changes}
    if "train.batch_tokens" in changes:
        changes = {"train.batch_growth": 0, **changes}  # A size that is asked for is kept.
    if "vocab.size" in changes:
        changes = {"vocab.fit_to_corpus": False, **changes}
    config = with_room_for_patience(Config.from_settings(merged(base, changes)), changes)
    if "train.r_drop" in changes and config.train.r_drop and not config.model.dropout:
        raise HeedfulError("train.r_drop has no effect without dropout. Set model.dropout too.")
    settings = config.settings()
    unchanged = Config.from_settings(base).settings()
    arch = config.model.arch
    for key in changes:
        if arch not in _ARCHITECTURES_OF.get(key, [arch]):
            raise HeedfulError(f"{key} has no effect on {arch}, only on {' and '.join(_ARCHITECTURES_OF[key])}.")
    if "model.init" in changes and config.model.init == "counts-and-copy" and arch in ("lstm", "convs2s"):
        raise HeedfulError(f"model.init=counts-and-copy is for a Transformer. For {arch}, set model.init=counts.")
    # Transformer-XL's sinusoids are for distances, and are always there.
    base_needs = {"model.position_base": _NEEDS["model.position_scale"]} if arch in TRANSLATORS else {}
    for key, (switch, needed) in (_NEEDS | base_needs).items():
        if settings[key] != unchanged[key] and settings[switch] != needed:
            raise HeedfulError(f"{key} has no effect with {switch}={settings[switch]}. Set {switch}={needed} too.")
    return config


def settings_in_effect(config: Config) -> dict[str, Any]:
    """The settings, without those that this architecture, optimiser or schedule ignores."""
    settings = config.settings()
    ignored = {key for key, architectures in _ARCHITECTURES_OF.items() if config.model.arch not in architectures}
    ignored |= {key for key, (switch, needed) in _NEEDS.items() if settings[switch] != needed}
    return {key: value for key, value in settings.items() if key not in ignored}


def with_room_for_patience(config: Config, changes: Changes) -> Config:
    """Patience is counted in validations, and a preset has too few for it. Add some, unless their number was given."""
    recipe = config.train
    if not recipe.patience:
        return config
    if "train.validations" not in changes:
        validations = max(recipe.validations, _VALIDATIONS_WITH_PATIENCE, 4 * recipe.patience)
        return replace(config, train=replace(recipe, validations=validations))
    if recipe.validations <= recipe.patience + 1:
        log.warning("--patience %d cannot stop a run of %d validations.", recipe.patience, recipe.validations)
    return config


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML file, under their dotted keys."""
    try:
        return _flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise HeedfulError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise HeedfulError(f"{path} is not valid UTF-8 TOML: {error}.") from error


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _checked(key: str, value: object, from_text: bool) -> object:
    """`value` in the type of its setting."""
    if key not in _SETTINGS:
        raise HeedfulError(f"There is no setting {key!r}. Did you mean {_nearest_key(key)}?")
    setting = _SETTINGS[key]
    typed = _read(key, value, setting) if from_text else value
    bounds = setting.metadata.get("bounds")
    wanted: Any = Annotated[setting.type, bounds] if bounds else setting.type
    try:
        return msgspec.convert(typed, wanted)
    except (msgspec.ValidationError, OverflowError):
        raise HeedfulError(f"{key} must be {_allowed(setting)}, not {value!r}.") from None


def _nearest_key(key: str) -> str:
    nearest = difflib.get_close_matches(key.lower()[:100], [*_SETTINGS, *_RENAMED], n=1, cutoff=0)[0]
    return _RENAMED.get(nearest, nearest)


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
