"""Does a head cause subject–verb agreement? Switch each off, and see whether the German verb still fits its subject.

A minimal pair is two translations that differ only in the verb's number (Sennrich, 2017). A noun of the other number
stands between the subject and the verb, to mislead the model (Linzen et al., 2016):

    The dog behind the children can swim.  ->  Der Hund hinter den Kindern kann / *können schwimmen.

No English verb here shows its number, or the decoder could copy that and ignore the subject.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heedful.attention.maps import Head
from heedful.attention.observed import ObservedModel
from heedful.attention.opening import AnyModel, as_observed
from heedful.data.languages import language_of
from heedful.errors import HeedfulError, log

Scores = NDArray[np.float64]  # One for each pair.
Numbered = tuple[tuple[str, str], tuple[str, str]]  # The singular and then the plural, each in English and German.

_SUBJECTS: list[Numbered] = [
    (("The man", "Der Mann"), ("The men", "Die Männer")),
    (("The woman", "Die Frau"), ("The women", "Die Frauen")),
    (("The child", "Das Kind"), ("The children", "Die Kinder")),
    (("The dog", "Der Hund"), ("The dogs", "Die Hunde")),
    (("The boy", "Der Junge"), ("The boys", "Die Jungen")),
    (("The cat", "Die Katze"), ("The cats", "Die Katzen")),
]
_IN_BETWEEN: list[Numbered] = [
    (("behind the tree", "hinter dem Baum"), ("behind the trees", "hinter den Bäumen")),
    (("next to the car", "neben dem Auto"), ("next to the cars", "neben den Autos")),
    (("with the ball", "mit dem Ball"), ("with the balls", "mit den Bällen")),
    (("in front of the house", "vor dem Haus"), ("in front of the houses", "vor den Häusern")),
]
# The English, the German verb's singular and plural, and the rest. The last three are as image captions put it.
_PREDICATES = [
    ("can swim", "kann", "können", " schwimmen"),
    ("must wait", "muss", "müssen", " warten"),
    ("had no time", "hatte", "hatten", " keine Zeit"),
    ("saw a bird", "sah", "sahen", " einen Vogel"),
    ("wanted to play", "wollte", "wollten", " spielen"),
    ("went home", "ging", "gingen", " nach Hause"),
    ("sitting on a bench", "sitzt", "sitzen", " auf einer Bank"),
    ("playing in the snow", "spielt", "spielen", " im Schnee"),
    ("standing on the street", "steht", "stehen", " auf der Straße"),
]
_KNOWN = 0.9  # A verb is tested if the model gets this share right with nothing between it and its subject.
_MOST_PREDICATES = 6


class MinimalPair(NamedTuple):
    source: str
    right: str
    wrong: str


def minimal_pairs(predicate: tuple[str, str, str, str], misleading: bool) -> list[MinimalPair]:
    """One predicate with every subject, in both numbers. Each subject meets two of the phrases in between."""
    english, singular, plural, rest = predicate
    verbs = (singular, plural)
    pairs = []
    for (index, subjects), number in product(enumerate(_SUBJECTS), (0, 1)):
        phrases = [phrase[1 - number] for phrase in _IN_BETWEEN[index % 2 :: 2]] if misleading else [("", "")]
        for phrase in phrases:
            source, target = (" ".join(parts).strip() for parts in zip(subjects[number], phrase, strict=True))
            right = f"{target} {verbs[number]}{rest}."
            wrong = f"{target} {verbs[1 - number]}{rest}."
            pairs.append(MinimalPair(f"{source} {english}.", right, wrong))
    return pairs


class _Test:
    """Minimal pairs in one model's pieces, to be scored many times."""

    def __init__(self, model: ObservedModel, pairs: Sequence[MinimalPair]) -> None:
        def shown(text: str) -> str:
            return text.lower().replace(".", " .") if model.tokenised else text

        translations = [pair.right for pair in pairs] + [pair.wrong for pair in pairs]
        self._model = model
        self._sources = [model.split(shown(pair.source)) for pair in pairs] * 2
        self._targets = [model.split(shown(text), "target") for text in translations]

    def score(self, without: Sequence[Head] = ()) -> tuple[Scores, float]:
        """Each pair's margin, log p(right) - log p(wrong), and the right translations' NLL in nats a token."""
        with self._model.without(without):
            by_piece = self._model.log_probabilities(self._sources, self._targets)
        right, wrong = np.reshape([sum(pieces) for pieces in by_piece], (2, -1))
        tokens = sum(map(len, by_piece[: len(right)]))
        return right - wrong, float(-right.sum() / tokens)


def minimal_pair_report(model: AnyModel) -> dict[str, Any]:
    """What `heedful heads --minimal-pairs` prints. The heads come in order, the one that is missed most first."""
    model = as_observed(model)
    if not model.translates or [language_of(label) for label in model.pair] != ["en", "de"]:
        raise HeedfulError("The minimal pairs are English with German translations. Name such a model with --model.")
    if len(model.heads) < 2:
        raise HeedfulError("This model has no heads to compare. Name a Transformer with --model.")
    known = [each for each in _PREDICATES if _accuracy(_Test(model, minimal_pairs(each, False)).score()[0]) >= _KNOWN]
    known = known[:_MOST_PREDICATES]
    if not known:
        raise HeedfulError(
            "This model gets the verb's number wrong even right after its subject, so there is nothing for a head to "
            "break. Train it for longer, or on everyday sentences."
        )
    pairs = [pair for predicate in known for pair in minimal_pairs(predicate, True)]
    log.info("Switching %d heads off in turn, on %d minimal pairs.", len(model.heads), len(pairs))
    test = _Test(model, pairs)
    margins, nll = test.score()
    losses = {}
    heads = []
    for head in model.heads:
        without, nll_without = test.score([head])
        losses[head] = margins - without
        changes = {"margin_change": -float(losses[head].mean()), "nll_change": nll_without - nll}
        heads.append(head.as_json() | {"accuracy": _accuracy(without)} | changes)
    return {
        "pairs": len(pairs),
        "verbs": [singular for _, singular, _, _ in known],
        "accuracy": _accuracy(margins),
        "margin": float(margins.mean()),
        "heads": sorted(heads, key=lambda head: head["margin_change"]),
        "most_needed": most_needed(losses),
    }


def most_needed(losses: dict[Head, Scores]) -> dict[str, Any]:
    """Whether one head is missed more than any other, from how much of each pair's margin is lost without each.

    The head is chosen on every other pair. On the rest it must beat every other head, by a paired 95% interval.
    """
    head = max(losses, key=lambda head: losses[head][0::2].mean())
    leads = {other: losses[head][1::2] - lost[1::2] for other, lost in losses.items() if other != head}
    intervals = {other: _interval(lead) for other, lead in leads.items()}
    rival = min(intervals, key=lambda other: intervals[other][0])
    return head.as_json() | {
        "rival": rival.as_json(),
        "lead": float(leads[rival].mean()),
        "interval": intervals[rival],
        "stands_out": intervals[rival][0] > 0,
    }


def _interval(values: Scores) -> tuple[float, float]:
    mean = float(values.mean())
    spread = 1.96 * float(values.std(ddof=1)) / math.sqrt(len(values))
    return mean - spread, mean + spread


def _accuracy(margins: Scores) -> float:
    return float(np.mean(margins > 0))
