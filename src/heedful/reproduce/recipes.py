"""The presets that experiments are trained with. A release may retune them, so every stored result names its own."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from heedful.config import TRANSLATORS, Config, presets


@dataclass(frozen=True)
class Recipe:
    name: str
    presets: dict[str, dict[str, Any]]  # Each lists where it departs from the paper's base model.

    @staticmethod
    def installed() -> "Recipe":
        """The presets of this version of Heedful. The name is a digest, which changes with any of their settings."""
        tables = {f"quick, {arch}": presets.preset_settings("quick", arch) for arch in TRANSLATORS}
        tables |= {f"paper-small, {arch}": presets.preset_settings("paper-small", arch) for arch in TRANSLATORS}
        tables["paper"] = presets.preset_settings("paper")
        tables["pretraining, over quick"] = presets.PRETRAINING
        tables["language model"] = presets.LANGUAGE_MODEL
        text = json.dumps([Config().settings(), tables], sort_keys=True)
        return Recipe(hashlib.sha256(text.encode()).hexdigest()[:8], tables)
