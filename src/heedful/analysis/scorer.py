"""Score the attention heads of any model against dependency trees. `docs/heads.md` has an example."""

from heedful.attention.scorer import (
    DIRECTIONS,
    Arcs,
    HeadScore,
    RelationScore,
    Score,
    Sentence,
    score_heads,
    tally,
    wilson_interval,
)

__all__ = [
    "DIRECTIONS",
    "Arcs",
    "HeadScore",
    "RelationScore",
    "Score",
    "Sentence",
    "score_heads",
    "tally",
    "wilson_interval",
]
