"""The presets that experiments are trained with. A release may retune them, so every stored result names its own."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from heedful.config import BUDGET_KEYS, TRANSLATORS, Config, ModelConfig, presets

METHOD = "method"  # Among a recipe's presets, the table of what the study itself chooses.

Options = dict[str, Any]  # Of an experiment that trains a translator.
FULL_DROPOUT: Options = {"train.clean_epochs": 0, "train.ramp_epochs": 1}  # From the first update.


def arguments_and_settings(options: Options) -> tuple[dict[str, Any], dict[str, Any]]:
    """An option with a dot in its name is a setting, and any other is an argument of `heedful.train`."""
    arguments = {key: value for key, value in options.items() if "." not in key}
    settings = {key: value for key, value in options.items() if "." in key}
    return arguments, settings


def arch_of(options: Options) -> str:
    return str(options.get("arch", ModelConfig.arch))


@dataclass(frozen=True)
class Recipe:
    """Its methods give only the settings that depart from a preset, so that claims share every run that they can."""

    name: str
    presets: dict[str, dict[str, Any]]  # Each lists where it departs from the paper's base model.

    @staticmethod
    def installed() -> "Recipe":
        """The presets of this version of Heedful. The name is a digest, which changes with any of their settings."""
        tables = {
            f"{preset}, {arch}": presets.preset_settings(preset, arch)
            for preset in ("quick", "paper-small", "best")
            for arch in TRANSLATORS
        }
        tables["paper"] = presets.preset_settings("paper")
        tables["pretraining, over quick"] = presets.PRETRAINING
        tables["language model"] = presets.LANGUAGE_MODEL
        tables[METHOD] = {"kernels for all": True}
        text = json.dumps([Config().identity(), tables], sort_keys=True)
        return Recipe(hashlib.sha256(text.encode()).hexdigest()[:8], tables)

    def restoring(self, options: Options) -> Options:
        """The settings that make the installed preset this recipe's again, for a translator with these options."""
        preset = options.get("preset", "quick")
        arch = arch_of(options)
        if f"{preset}, {arch}" not in self.presets:
            return {}
        installed = Config().settings() | presets.preset_settings(preset, arch)
        own = self.settings(preset, arch).items()
        return {key: value for key, value in own if value != installed[key] and key not in BUDGET_KEYS}

    def samples(self, options: Options) -> bool:
        """Whether a translator with these options trains with a sampled softmax."""
        settings = self.settings(options.get("preset", "quick"), arch_of(options)) | options
        return bool(settings["train.sampled_pieces"])

    def departures(self, wanted: Options, arch: str = ModelConfig.arch) -> Options:
        """Those of the wanted settings that `quick` does not have already."""
        settings = self.settings("quick", arch)
        return {key: value for key, value in wanted.items() if settings[key] != value}

    def plain_start(self, preset: str = "quick") -> Options:
        """Random starting weights. A start from counts would build in what a study of heads hopes to see learned."""
        return {"model.init": "small"} if self.settings(preset)["model.init"].startswith("counts") else {}

    def equal_terms(self, arch: str) -> Options:
        """`quick` without what helps only a Transformer: mixed batches, and its copying start."""
        kernels = self.presets.get(METHOD, {}).get("kernels for all", False)  # Some stored runs had none for a rival.
        return self.departures(
            {"train.kernels": kernels, "train.batching": "by-length"} | self.random_attention(), arch
        )

    def random_attention(self) -> Options:
        """`quick`'s starting embeddings, without the heads that it starts as a copy or at a word's neighbours."""
        return self.departures({"model.init": self.settings("quick")["model.init"].removesuffix("-and-copy")})

    def settings(self, preset: str, arch: str = ModelConfig.arch) -> dict[str, Any]:
        return Config().settings() | self.presets.get(f"{preset}, {arch}", {})
