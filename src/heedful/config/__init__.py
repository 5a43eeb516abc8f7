"""Settings, and the named recipes that choose them."""

from heedful.config.runtime import Runtime
from heedful.config.settings import (
    MAX_BEAM,
    MAX_MEMORY,
    TRANSLATORS,
    Changes,
    Config,
    ModelConfig,
    SearchConfig,
    TrainConfig,
    VocabConfig,
    asked_changes,
    check_search,
    merged,
    override,
    read_settings,
)

__all__ = [
    "MAX_BEAM",
    "MAX_MEMORY",
    "TRANSLATORS",
    "Changes",
    "Config",
    "ModelConfig",
    "Runtime",
    "SearchConfig",
    "TrainConfig",
    "VocabConfig",
    "asked_changes",
    "check_search",
    "merged",
    "override",
    "read_settings",
]
