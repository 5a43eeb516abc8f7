"""A user's changes to a recipe: gathering them, laying them over a preset, and refusing those with no effect."""

import tomllib
from pathlib import Path
from typing import Any

from heedful.config.settings import TRANSLATORS, Changes, Config, checked_value, flatten
from heedful.errors import HeedfulError

BUDGET_KEYS = frozenset({"train.steps", "train.minutes"})
_VALIDATIONS_WITH_PATIENCE = 20  # At least.

# Settings that mean something only while another has a certain value.
_NEEDS = {
    "train.muon_learning_rate": ("train.optimizer", "muon"),
    "train.muon_momentum": ("train.optimizer", "muon"),
    "train.muon_rounds": ("train.optimizer", "muon"),
    "train.muon_block": ("train.optimizer", "muon"),
    "train.warmup_steps": ("train.schedule", "paper"),
    "train.learning_rate": ("train.schedule", "linear"),
    "train.warmup_share": ("train.schedule", "linear"),
    "train.decay_share": ("train.schedule", "linear"),
    "model.position_scale": ("model.positions", "sinusoidal"),
}
_TRANSFORMER_ONLY = (
    "d_k",
    "d_v",
    "attention_dropout",
    "scale_scores",
    "rms_norm",
    "activation",
    "qk_norm",
    "kv_heads",
    "attention_gate",
    "neighbour_mixing",
    "subtract_input",
)
_ARCHITECTURES_OF = {
    **dict.fromkeys(["model.d_ff", "model.heads", "model.norm"], ("transformer", "transformer-xl")),
    **dict.fromkeys(["model.segment", "model.memory"], ("transformer-xl",)),
    **dict.fromkeys(["model.encoder_layers", "model.positions", "model.position_scale"], TRANSLATORS),
    **dict.fromkeys([f"model.{name}" for name in _TRANSFORMER_ONLY], ("transformer",)),
    "model.d_hidden": ("lstm", "convs2s"),
    "model.input_feeding": ("lstm",),
}


def merged(base: Changes, changes: Changes) -> dict[str, object]:
    """Later settings win, and a budget in steps replaces one in minutes, or the other way round."""
    no_budget = dict.fromkeys(BUDGET_KEYS, 0) if changes.keys() & BUDGET_KEYS else {}
    return {**base, **no_budget, **changes}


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
    by_key = flatten(settings or {})
    from_flags = {key: value for key, value in flags.items() if value is not None}
    changes = merged(merged(from_file, by_key), from_flags)
    checked = {key: checked_value(key, value, from_text=True) for key, value in changes.items()}
    if patience:  # It is counted in validations, and a preset has too few for it. So the flag stands for two settings.
        changes.setdefault("train.validations", max(_VALIDATIONS_WITH_PATIENCE, 4 * checked["train.patience"]))
    return changes


def override(base: Changes, changes: Changes) -> Config:
    """Apply a user's changes to `base`, refusing any that would have no effect. Each changes only itself."""
    config = Config.from_settings(merged(base, changes))
    settings = config.settings()
    unchanged = Config.from_settings(base).settings()
    changed = {key for key in changes if settings[key] != unchanged[key]}
    if "train.r_drop" in changed and config.train.r_drop and not config.model.dropout:
        raise HeedfulError("train.r_drop has no effect without dropout. Set model.dropout too.")
    for key in ("train.full_softmax_share", "train.lazy_embeddings"):
        if key in changed and settings[key] and not config.train.sampled_pieces:
            raise HeedfulError(f"{key} has no effect without a sample. Set train.sampled_pieces too.")
    if "train.average_gap" in changed and config.train.average_checkpoints == 1:
        raise HeedfulError("train.average_gap has no effect on one checkpoint. Set train.average_checkpoints too.")
    arch = config.model.arch
    for key in changes:
        if arch not in _ARCHITECTURES_OF.get(key, [arch]):
            raise HeedfulError(f"{key} has no effect on {arch}, only on {' and '.join(_ARCHITECTURES_OF[key])}.")
    if "model.init" in changes and config.model.init == "counts-and-copy" and arch in ("lstm", "convs2s"):
        raise HeedfulError(f"model.init=counts-and-copy is for a Transformer. For {arch}, set model.init=counts.")
    # Transformer-XL's sinusoids are for distances, and are always there.
    has_base = arch not in TRANSLATORS or config.model.positions == "rotary"
    base_needs = {} if has_base else {"model.position_base": _NEEDS["model.position_scale"]}
    for key, (switch, needed) in (_NEEDS | base_needs).items():
        if key in changed and settings[switch] != needed:
            raise HeedfulError(f"{key} has no effect with {switch}={settings[switch]}. Set {switch}={needed} too.")
    return config


def settings_in_effect(config: Config) -> dict[str, Any]:
    """The settings, without those that this architecture, optimiser or schedule ignores."""
    settings = config.settings()
    ignored = {key for key, architectures in _ARCHITECTURES_OF.items() if config.model.arch not in architectures}
    ignored |= {key for key, (switch, needed) in _NEEDS.items() if settings[switch] != needed}
    return {key: value for key, value in settings.items() if key not in ignored}


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML file, under their dotted keys."""
    try:
        return flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise HeedfulError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise HeedfulError(f"{path} is not valid UTF-8 TOML: {error}.") from error
