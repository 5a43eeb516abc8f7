"""The parts of what `heedful heads` measures without trees, as plain data."""

import logging
from dataclasses import asdict
from typing import Any

from heedful.analysis.masking import Trial
from heedful.analysis.profiles import profile_heads
from heedful.analysis.roles import example_pairs, knows_examples, position_role
from heedful.corpus import Corpus
from heedful.errors import HeedfulError
from heedful.translator import Translator

log = logging.getLogger(__name__)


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


def masking_report(translator: Translator, corpus: Corpus) -> dict[str, Any]:
    trial = Trial(translator, corpus)
    heads = [
        {"kind": kind, "head": (layer, head), "nll_change": change.nll, "bleu_change": change.bleu}
        for (kind, layer, head), change in trial.mask_each().items()
    ]
    return {"corpus": corpus.name, "pairs": len(trial.corpus), "nll": trial.nll(), "bleu": trial.bleu(), "heads": heads}


def pruning_report(translator: Translator, dev: Corpus, corpus: Corpus) -> dict[str, Any]:
    """The order is chosen on `dev`, less any source that `corpus` has too."""
    scored = set(corpus.sources)
    others = dev.select([row for row, source in enumerate(dev.sources) if source not in scored])
    if not others:
        raise HeedfulError(f"The order of heads needs pairs that are not in {corpus.name}. Give others with --dev.")
    order, trial = Trial(translator, others).least_useful_first(), Trial(translator, corpus)
    return {
        "corpus": corpus.name,
        "pairs": len(trial.corpus),
        "chosen_on": dev.name,
        "order": [{"kind": kind, "head": (layer, head)} for kind, layer, head in order],
        "curve": [{"removed": count, "bleu": bleu} for count, bleu in trial.pruning_curve(order).items()],
    }
