"""Score the attention heads of any model against dependency trees. `docs/heads.md` has an example.

The names in `__all__` are public. The others are here because release 1 had them here.
"""

from heedful.attention.scorer import DIRECTIONS as DIRECTIONS
from heedful.attention.scorer import Arcs as Arcs
from heedful.attention.scorer import HeadScore, RelationScore, Score, Sentence, score_heads
from heedful.attention.scorer import tally as tally
from heedful.attention.scorer import wilson_interval as wilson_interval

__all__ = ["HeadScore", "RelationScore", "Score", "Sentence", "score_heads"]
