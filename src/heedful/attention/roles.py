"""A few words on what each head was measured to do, for the explorer and the figures."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np

from heedful.attention.examples import EXAMPLES
from heedful.attention.maps import AttentionMaps, Kind
from heedful.attention.profiles import Profile, profile_heads
from heedful.attention.scorer import Arcs, tally, wilson_interval
from heedful.attention.syntax import observed, tree_texts
from heedful.data.corpus import Corpus
from heedful.data.languages import language_of
from heedful.data.lines import is_blank
from heedful.errors import log
from heedful.inference.translator import Translator
from heedful.runs.loaded import LoadedModel

_ARROWS = {"nsubj": ("subject → verb", "verb → subject"), "obj": ("object → verb", "verb → object")}
_NEIGHBOURS = {-1: "previous word", 0: "same word", 1: "next word"}
_MOSTLY = 0.5
_STRICT_Z = 3.0  # Dozens of heads and directions are tried, so a 95% interval would pass some by luck.
_TRANSLATED = 12  # Translating is the slow part.


def head_roles(trained: LoadedModel, maps: AttentionMaps) -> Mapping[Kind, list[list[str]]]:
    """[layer][head]. Measured on the built-in examples if the model reads English, and else on the pair in `maps`."""
    if trained.description.kind != "translation":
        return {}
    if not knows_examples(translator := Translator.of(trained)):
        return _position_roles(translator, [maps.source], [_or_source(maps.target, maps.source)], " in this sentence")
    sources, targets = example_pairs(translator, _TRANSLATED)
    roles = _position_roles(translator, sources, targets, "")
    if "encoder" in roles:
        for relation, arcs in tally(observed(translator, EXAMPLES, tree_texts(translator, EXAMPLES))).items():
            for (layer, head), role in syntactic_roles(relation, arcs).items():
                earlier = roles["encoder"][layer][head]
                roles["encoder"][layer][head] = f"{earlier}; {role}" if "→" in earlier else role
    return roles


def knows_examples(translator: Translator) -> bool:
    made_up = translator.description.inputs["corpus"].startswith(("copy:", "grammar:"))
    return language_of(translator.description.pair[0]) == "en" and not made_up


def example_pairs(translator: Translator, count: int = len(EXAMPLES)) -> tuple[list[str], list[str]]:
    """Built-in sentences, and the model's greedy translations of them."""
    pieces = [text.ids for text in tree_texts(translator, EXAMPLES[:: len(EXAMPLES) // count])]
    sources, written = list(map(translator.text, pieces)), translator.search(pieces, beam=1)
    return sources, [_or_source(translator.text(best[0]), text) for best, text in zip(written, sources, strict=True)]


def syntactic_roles(relation: str, arcs: Arcs) -> dict[tuple[int, int], str]:
    """Only for the heads that beat the best fixed offset by more than chance could explain."""
    accuracy, count = arcs.hits.mean(0), len(arcs.offsets)
    baseline = np.mean(arcs.offsets == arcs.usual_offset())
    roles = {}
    for layer, head in np.ndindex(accuracy.shape[1:]):
        direction = accuracy[:, layer, head].argmax()
        share = accuracy[direction, layer, head]
        if wilson_interval(share, count, _STRICT_Z)[0] > baseline:
            roles[layer, head] = f"{_ARROWS[relation][direction]}: {share:.0%} of {count} model-labelled examples"
    return roles


def position_role(kind: Kind, profile: Profile) -> str:
    if kind == "cross" and profile.diagonal >= _MOSTLY:
        return f"near the diagonal: {profile.diagonal:.0%} of weight"
    place = _NEIGHBOURS.get(profile.offset, f"{abs(profile.offset)} words {'on' if profile.offset > 0 else 'back'}")
    if kind != "cross" and profile.offset_share >= _MOSTLY:
        return f"{place}: {profile.offset_share:.0%} of words"
    if profile.mark >= _MOSTLY:
        return f"{'start' if kind == 'decoder' else 'end'} mark: {profile.mark:.0%} of weight"
    if kind == "cross":
        return f"mixed ({profile.diagonal:.0%} near the diagonal)"
    return f"mixed ({place}: {profile.offset_share:.0%})"


def _or_source(translation: str, source: str) -> str:
    """A barely trained model may write nothing, and its decoder still needs something to read."""
    return source if is_blank(translation) else translation


def _position_roles(
    translator: Translator, sources: list[str], targets: list[str], scope: str
) -> dict[Kind, list[list[str]]]:
    return {
        kind: [
            [position_role(kind, profile) + scope for profile in layer]
            for _, layer in groupby(profiles, key=lambda profile: profile.head[0])
        ]
        for kind, profiles in profile_heads(translator, sources, targets).items()
    }


def profile_report(translator: Translator, corpus: Corpus | None) -> dict[str, Any]:
    """Without a corpus, on the built-in examples and the model's own translations."""
    if corpus is None and not knows_examples(translator):
        log.warning("The built-in sentences are English, which this model does not read. Give it some with --corpus.")
    sources, targets = example_pairs(translator) if corpus is None else (corpus.sources, corpus.targets)
    heads = {
        kind: [asdict(profile) | {"role": position_role(kind, profile)} for profile in profiles]
        for kind, profiles in profile_heads(translator, sources, targets).items()
    }
    name = "built-in captions, with the model's translations" if corpus is None else corpus.name
    return {"corpus": name, "pairs": len(sources), "heads": heads}
