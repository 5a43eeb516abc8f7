"""An encoder's heads against dependency trees, beside an untrained model's."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from typing import Any, TypeVar

import torch

from heedful.attention.corpus_weights import Text, kinds_of, watch
from heedful.attention.scorer import Sentence, score_heads
from heedful.data.tokens import MAX_PIECES
from heedful.data.trees import Tree, Treebank
from heedful.errors import HeedfulError, log
from heedful.models.build import build_model
from heedful.runs.loaded import LoadedModel

Model = TypeVar("Model", bound=LoadedModel)


def syntax_report(trained: LoadedModel, choose_on: Treebank, score_on: Treebank) -> dict[str, Any]:
    """What `heedful heads --trees` prints, as plain data."""
    if "encoder" not in kinds_of(trained):
        raise HeedfulError("This model's encoder has no attention heads to score. Name a Transformer with --model.")
    banks = {"chosen_on": choose_on, "scored_on": score_on}
    texts = {use: tree_texts(trained, bank.trees) for use, bank in banks.items()}
    report: dict[str, Any] = {use: _describe(bank, texts[use]) for use, bank in banks.items()}
    scores, untrained = (
        score_heads(*(observed(model, bank.trees, texts[use]) for use, bank in banks.items()))
        for model in (trained, untrained_twin(trained))
    )
    if not scores:
        raise HeedfulError(f"No relation is in both {choose_on.name} and {score_on.name}. Give more sentences.")
    report["relations"] = {name: asdict(scores[name]) | {"untrained": untrained[name].accuracy} for name in scores}
    for name, relation in report["relations"].items():
        if chance := untrained[name].distant:
            relation["distant"]["untrained"] = chance.accuracy
    return report


def tree_texts(trained: LoadedModel, trees: Sequence[Tree]) -> list[Text]:
    shown = map(_tokenised, trees) if trained.description.tokenised else trees
    return [Text.of(trained.vocabulary, tree.text, tree.words) for tree in shown]


def observed(trained: LoadedModel, trees: Sequence[Tree], texts: Sequence[Text]) -> Iterator[Sentence]:
    for index, weights in watch(trained, texts, None, ["encoder"]):
        text, tree = texts[index], trees[index]
        yield Sentence(weights["encoder"], [*text.pieces, (0, 0)], text.words, tree.governors, tree.relations)


def untrained_twin(trained: Model) -> Model:
    """The same architecture and vocabulary, with random weights that are the same each time."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = build_model(trained.config.model, len(trained.vocabulary))
    return replace(trained, model=model.to(trained.backend.device).eval())


def _tokenised(tree: Tree) -> Tree:
    """The form that a model of the tokenised corpora knows: lower case, with a space between all words."""
    words = [tree.text[start:end].lower() for start, end in tree.words]
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    spans = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
    return replace(tree, text=" ".join(words), words=spans)


def _describe(bank: Treebank, texts: Sequence[Text]) -> dict[str, Any]:
    usable = sum(text.usable for text in texts)
    if usable < len(texts):
        log.warning("%s: left out %d sentence(s) of over %d pieces.", bank.name, len(texts) - usable, MAX_PIECES)
    return {"name": bank.name, "labels": bank.labels, "sentences": usable}
