"""The experiments. Each trains or measures one thing, and returns plain data small enough to keep.

An experiment's function name and arguments are its key in results.json, so renaming either needs a migration.
"""

import re
import statistics
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from heedful import api
from heedful.analysis.examples import EXAMPLES
from heedful.analysis.masking import spread
from heedful.analysis.roles import profile_report
from heedful.analysis.syntax import syntax_report, target_syntax_report
from heedful.analysis.tree_links import SUBJECTS
from heedful.attention.maps import Head
from heedful.data.corpus import Corpus
from heedful.data.datasets import multi30k
from heedful.data.datasets.download import CorpusUnavailable, published, supplied
from heedful.data.leaks import match_keys
from heedful.data.reading import read_corpus
from heedful.data.trees import Treebank, read_held_out
from heedful.experiments.joining import as_pairs, long_inputs, translated_whole
from heedful.experiments.records import Data, losses, scored, sliding_window_speed, training_record
from heedful.experiments.study.recipes import FULL_DROPOUT, arguments_and_settings
from heedful.experiments.workspace import Workspace
from heedful.runs.folder import BUNDLED, Run
from heedful.runs.loaded import LoadedModel
from heedful.runs.safe_writes import write_whole
from heedful.search.language_model import LanguageModel
from heedful.search.opening import HUGGING_FACE, open_translator
from heedful.search.pieces import TorchSearcher
from heedful.text.translator import Translator
from heedful.training.language import RunningText
from heedful.views.heat_maps import chosen_heads, every_head, sharpest_heads

TALKS = "iwslt14-sample"
TEXT_PARTS = 20  # A language model's validation text is also scored in this many parts, which give an interval.
_SHAKESPEARE = "text/shakespeare.txt"
_NEWS = "newstest2014"
_CAPTION_TREES = "trees/multi30k-{split}.{language}.model-labelled.conllu"
_RELATIONS = ("nsubj", "obj", "amod", "det")
_EXAMPLE_SENTENCES = {
    "multi30k": ["A woman in a red coat is holding a small dog.", "Two children are playing the guitar in the snow."],
    "grammar": ["The dog beside the old cats sees the girl because the men sleep."],
}
_SYNTAX_SENTENCE = "Two men in red coats are holding a small brown dog."
_TATOEBA_TEST_PAIRS = 4_000  # Enough for an interval of ±0.6 BLEU, in a quarter of the whole set's time.


def translator(
    workspace: Workspace, corpus: str, pairs: int = 0, joined: int = 1, init: str | None = None, **options: Any
) -> Data:
    """Train on a corpus, or on so many of its pairs, and score on its test set.

    `joined` sentences in a row make one input, in all three sets.
    """
    specs = _splits(corpus)
    train, dev, test = (read_corpus(spec).without_empty_sides() for spec in specs)
    if pairs:
        train = spread(train, pairs)
    if corpus == "tatoeba":
        test = spread(test, _TATOEBA_TEST_PAIRS)
    if joined > 1:
        train, dev, test = (long_inputs(split, joined) for split in (train, dev, test))
    arguments, settings = arguments_and_settings({"preset": "quick", "train.validations": 1} | options)
    if "model.dropout" in settings:  # An experiment's own dropout acts from the first update.
        settings = FULL_DROPOUT | settings
    api.train(
        as_pairs(train) if pairs or joined > 1 else specs[0],
        workspace.run,
        dev=as_pairs(dev) if joined > 1 else specs[1],
        pair="en-de",
        init=None if init is None else workspace.run_named(init),
        settings=settings,
        **arguments,
        **vars(workspace.runtime),
    )
    model = TorchSearcher.load(workspace.run, workspace.float32)
    translations = translated_whole(model, test.sources) if joined > 1 else Translator(model).translate(test.sources)
    scores = scored(translations, test, tokenised=corpus == TALKS)
    return training_record(workspace, model) | {"pairs": len(train)} | scores | losses(model, train, dev)


def encoder(workspace: Workspace, corpus: str, minutes: float) -> Data:
    """Pretrain on text that holds no validation or test sentence, in any case or spacing."""

    def both_sides(split: str) -> list[str]:
        pairs = read_corpus(f"{corpus}:{split}")
        return pairs.sources + pairs.targets

    lines = multi30k.captions() if corpus == "multi30k" else both_sides("train")
    held_out = set(match_keys(both_sides("val") + both_sides("test")))
    kept = [line for line, key in zip(lines, match_keys(lines), strict=True) if key not in held_out]
    text = workspace.file("runs", f"{workspace.name}.txt")
    write_whole(text, "\n".join(kept).encode())
    api.pretrain([text], workspace.run, "quick", {"train.minutes": minutes}, None, workspace.runtime)
    model = LoadedModel.load(workspace.run, workspace.runtime)
    return training_record(workspace, model) | {"lines": len(kept), "removed": len(lines) - len(kept)}


def language_model(workspace: Workspace, **settings: Any) -> Data:
    """Train on the characters of Shakespeare, and score the last tenth with memories of several lengths."""
    file = published(_SHAKESPEARE)
    api.train_language_model(file, workspace.run, None, settings, None, workspace.runtime)
    model = LanguageModel.load(workspace.run, workspace.float32)
    text = RunningText.read(file, None, None).dev
    nll = {}
    seconds = {}
    for memory in (0, 16, 32, 64, 128, 256, 512):
        started = time.perf_counter()
        nll[memory] = model.nll(text, memory)
        seconds[memory] = time.perf_counter() - started
    parts = [text[len(text) * part // TEXT_PARTS : len(text) * (part + 1) // TEXT_PARTS] for part in range(TEXT_PARTS)]
    trained_memory = model.config.model.memory
    return training_record(workspace, model) | {
        "nll": nll[trained_memory],
        "by_memory": list(nll.items()),
        "parts": [round(model.nll(part), 4) for part in parts],
        "speed": len(text) / seconds[trained_memory],
        "window_speed": sliding_window_speed(model, text),
    }


def syntax(workspace: Workspace, corpus: str, run: str) -> Data:
    """The encoder's best head for a few relations, chosen on some trees and scored on others."""
    choose_on, score_on = _treebanks(corpus)
    model = LoadedModel.load(workspace.run_named(run), workspace.float32)
    relations = syntax_report(model, choose_on, score_on)["relations"]
    kept = {name: relations[name] for name in _RELATIONS if name in relations}
    return {"trees": f"{Path(score_on.name).name} ({score_on.labels})", "relations": kept}


def subject_heads(workspace: Workspace, run: str) -> Data:
    """The best heads at finding a German verb's subject: in the German so far, and in the English."""
    german = _caption_trees("de")
    english = _caption_trees("en")
    if not (german and english):
        raise CorpusUnavailable("Multi30k's English and German trees are not in $HEEDFUL_DATA/trees. Put them there.")
    model = LoadedModel.load(workspace.run_named(run), workspace.float32)
    report = target_syntax_report(model, *german, english)
    in_the_decoder = next(score for relation, score in report["decoder"].items() if relation in SUBJECTS)
    return {"decoder": in_the_decoder, "cross": report["cross"]["subject"]}


def bundled_syntax(workspace: Workspace, corpus: str, weights: str) -> Data:
    """`syntax` and `subject_heads` for the bundled model, with a picture of each relation's best head."""
    result = syntax(workspace, corpus, BUNDLED)
    maps = api.load(BUNDLED, threads=workspace.runtime.threads, device="cpu").attention(_SYNTAX_SENTENCE)
    result["pictures"] = []
    for name, relation in result["relations"].items():
        result["pictures"].append(f"attention-{BUNDLED}-{weights}-{name}.png")
        sheet = chosen_heads(maps, [Head("encoder", *relation["head"])])
        write_whole(workspace.file("figures", result["pictures"][-1]), sheet.render("png"))
    with suppress(CorpusUnavailable):  # Not everyone has the German trees.
        result["subjects"] = subject_heads(workspace, BUNDLED)
    return result


def news(workspace: Workspace, run: str) -> Data:
    """A trained translator's scores on the paper's own test set."""
    model = TorchSearcher.load(workspace.run_named(run), workspace.float32)
    test = read_corpus(_NEWS)
    return scored(Translator(model).translate(test.sources), test)


def outside_news(workspace: Workspace, model: str) -> Data:
    """The same for a Hugging Face model."""
    test = read_corpus(_NEWS)
    return scored(open_translator(HUGGING_FACE + model, workspace.float32).translate(test.sources), test)


def roles(workspace: Workspace, corpus: str, run: str) -> Data:
    """Where each head usually looks, on 300 test pairs."""
    model = TorchSearcher.load(workspace.run_named(run), workspace.float32)
    return dict(profile_report(model, spread(read_corpus(corpus), 300))["heads"])


def attention_examples(workspace: Workspace, run: str, weights: str = "") -> Data:
    """A few translations, and pictures of the attention on the first. `weights` tells bundled models apart."""
    model = api.load(
        workspace.run_named(run), threads=workspace.runtime.threads, device=workspace.runtime.device, precision="fp32"
    )
    trained_on = Run.named(workspace.run_named(run)).description().inputs["corpus"]
    sentences = _EXAMPLE_SENTENCES["grammar" if trained_on.startswith("grammar") else "multi30k"]
    maps = model.attention(sentences[0])
    sheets = {"highlights": chosen_heads(maps, sharpest_heads(maps), maps.roles)}
    if run != BUNDLED:
        sheets["encoder"] = every_head(maps, "encoder", maps.roles, by_word=True)
    pictures = []
    for name, sheet in sheets.items():
        pictures.append("-".join(filter(None, ["attention", run, weights, f"{name}.png"])))
        write_whole(workspace.file("figures", pictures[-1]), sheet.render("png"))
    return {
        "translations": list(zip(sentences, model.translate(sentences), strict=True)),
        "pictures": pictures,
        "trained_on": trained_on,
    }


def difficulty(workspace: Workspace, corpus: str) -> Data:
    """How long and varied the German is, and how much of the test set training has already shown."""
    source, _, test = _splits(corpus)
    train = spread(read_corpus(source, split="train"), 29_000)
    words = Counter(_target_ngrams(train, 1))
    seen = set(_target_ngrams(train, 4))
    repeated = statistics.fmean(ngram in seen for ngram in _target_ngrams(read_corpus(test), 4))
    return {"length": words.total() / len(train), "words": len(words), "seen": repeated}


def _splits(corpus: str) -> list[str]:
    """The CORPUS arguments for the training, validation and test sets."""
    if corpus == TALKS:
        if not (folder := supplied(TALKS)):
            raise CorpusUnavailable(f"This study began with {TALKS}, which is not in $HEEDFUL_DATA now. Put it there.")
        return [f"{folder}/{split}" for split in ("train", "valid", "test")]
    return [f"{corpus}:{split}" for split in ("train", "val", "test")]


def _treebanks(corpus: str) -> tuple[Treebank, Treebank]:
    """Trees to choose heads on and trees to score them on, as like the corpus as can be had."""
    if corpus == "grammar":
        return read_held_out("grammar", None)
    if captions := _caption_trees("en"):
        return captions
    try:
        return read_held_out("ewt", None)
    except CorpusUnavailable:
        first, second = (Treebank("built-in sentences", "model-labelled", EXAMPLES[half::2]) for half in (0, 1))
        return first, second


def _caption_trees(language: str) -> tuple[Treebank, Treebank] | None:
    """Those of Multi30k's validation and test sets, if $HEEDFUL_DATA has them."""
    test = supplied(_CAPTION_TREES.format(split="test2016", language=language))
    dev = supplied(_CAPTION_TREES.format(split="val", language=language))
    return read_held_out(str(test), str(dev)) if test and dev else None


def _target_ngrams(corpus: Corpus, length: int) -> list[tuple[str, ...]]:
    lines = (re.findall(r"\w+", line.lower()) for line in corpus.targets)
    return [tuple(words[at : at + length]) for words in lines for at in range(len(words) - length + 1)]
