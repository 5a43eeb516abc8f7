"""Named recipes, as departures from the paper's base model. `docs/training.md` gives the source of each technique."""

from heedful.errors import HeedfulError

_PAPER_SMALL: dict[str, object] = {
    "model.d_model": 128,
    "model.d_ff": 512,
    "model.heads": 4,
    "model.encoder_layers": 2,
    "model.decoder_layers": 2,
    "vocab.size": 4_000,
    "train.batch_tokens": 1_000,
    "train.steps": 8_000,
}

_QUICK = _PAPER_SMALL | {
    "model.d_ff": 256,
    "model.dropout": 0.25,
    "model.norm": "pre",
    "model.position_base": 100,
    "model.position_scale": 1.5,
    "train.steps": 0,
    "train.minutes": 3,
    "train.optimizer": "muon",
    "train.schedule": "linear",
    "train.adam_rate": 0.01,
    "train.muon_rate": 0.018,
    "train.weight_decay": 0.2,
    "train.clean_epochs": 6,
    "train.ramp_epochs": 24,
    "train.average_checkpoints": 1,
    "search.length_penalty": 1.0,
}

FINE_TUNING: dict[str, object] = {"train.adam_rate": 0.003, "train.muon_rate": 0.003}

_BEST = _QUICK | {
    "model.encoder_layers": 4,
    "model.decoder_layers": 4,
    "model.dropout": 0.2,
    "train.steps": 10_000,
    "train.minutes": 0,
    "train.batch_tokens": 2_000,
    "train.adam_rate": 0.008,
    "train.muon_rate": 0.016,
    "train.weight_decay": 0.1,
    "train.warmup_share": 0.02,
    "train.decay_share": 0.8,
    "train.clean_epochs": 3,
    "train.ramp_epochs": 12,
    "train.split_pieces": 0.05,
    "train.validations": 10,
}

PRESETS: dict[str, dict[str, object]] = {"quick": _QUICK, "best": _BEST, "paper-small": _PAPER_SMALL, "paper": {}}


def preset_settings(name: str) -> dict[str, object]:
    if name.lower() not in PRESETS:
        raise HeedfulError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return dict(PRESETS[name.lower()])
