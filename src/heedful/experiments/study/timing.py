"""Training speed on real text, and by width and length on random tokens: the real loop, with rivals taking turns."""

import math
import time
from itertools import islice, product

import numpy as np

from heedful.analysis.masking import spread
from heedful.backend import Backend
from heedful.config import Config
from heedful.config.presets import preset_settings
from heedful.data.corpus import Corpus
from heedful.data.reading import read_training_data
from heedful.data.tokens import END, Pairs, Sentences
from heedful.data.vocabulary import Vocabulary
from heedful.experiments.study import converging
from heedful.experiments.study.recipes import FULL_DROPOUT, Options, arch_of, arguments_and_settings
from heedful.experiments.study.rivals import ARCHITECTURES, PRESET, SHARED_SETTINGS, STEP_BY_STEP, TRANSFORMER
from heedful.experiments.workspace import Workspace
from heedful.models.build import build_model
from heedful.runs.description import Description
from heedful.runs.folder import BUNDLED, Run
from heedful.runs.loaded import LoadedModel
from heedful.search.pieces import TorchSearcher
from heedful.training.loop import Trainer
from heedful.training.recipes import translation_recipe
from heedful.training.translation import Translation
from heedful.training.workers import Workers, start_workers

# Whatever the presets use, since the architectures are what is compared.
_PLAIN_STEP = {"train.sampled_pieces": 0, "train.batching": "by-length"}
_ROUNDS = 3  # An odd number, so that one round is the median.
_PIECES = 4_000  # The size of the output layer, which is a large part of the work.
_CPU_TOKENS = 2_048  # In an update.
_GPU_TOKENS = 16_384
_GPU_UPDATES = 5  # One is over too soon to time.

AS_TRAINED = "2,000 tokens, by length"
_LARGE = "4,000 tokens, by length"
_BATCHES: dict[str, Options] = {  # Each architecture is timed with all of these, and its fastest counts.
    AS_TRAINED: {},
    _LARGE: {"train.batch_tokens": 4_000},
    "2,000 tokens, mixed lengths": {"train.batching": "mixed"},
}
_GPU_BATCHES = {"16,000 tokens, by length": {"train.batch_tokens": 16_000, "train.micro_batch_tokens": 16_000}}
_TIMED_PAIRS = 29_000
_TIMED_TOKENS = {False: 16_000, True: 160_000}  # In a round, by whether it is on a GPU.


def text_speed(workspace: Workspace, gpu: bool, corpus: str, everyone: bool) -> dict[str, dict[str, list[float]]]:
    """Target tokens a second on real pairs, by architecture and kind of batch, in each round.

    The models are those of `converging`. Without `everyone`, only the Transformer and its main rival are timed, on
    the kind of batch that is usually the fastest for both.
    """
    backend = Backend.start(workspace.runtime, training=True)
    text = spread(read_training_data(**converging.text_of(corpus)).train, _TIMED_PAIRS)
    vocabulary = Vocabulary.learn([text.sources, text.targets], _real_config({}).vocab.size_for(text.texts()))
    pairs = vocabulary.encode_all(text.sources), vocabulary.encode_all(text.targets)
    batches = _BATCHES | (_GPU_BATCHES if gpu else {})
    if not everyone:
        batches = _GPU_BATCHES if gpu else {_LARGE: _BATCHES[_LARGE]}
    names = ARCHITECTURES if everyone else (TRANSFORMER, STEP_BY_STEP)
    speeds: dict[str, dict[str, list[float]]] = {name: {batch: [] for batch in batches} for name in names}
    with start_workers(backend) as workers:
        for epoch, batch, name in product(range(_ROUNDS), batches, names):
            config = _real_config(ARCHITECTURES[name] | batches[batch])
            task = _task(config, pairs, vocabulary, len(vocabulary), backend)
            updates = math.ceil(_TIMED_TOKENS[gpu] / config.train.batch_tokens)
            speeds[name][batch].append(_tokens_a_second(task, workspace, workers, updates, epoch))
    return speeds


def _real_config(options: Options) -> Config:
    _, own = arguments_and_settings(options)
    changes = SHARED_SETTINGS | FULL_DROPOUT | own | {"model.arch": arch_of(options), "train.bpe_dropout": 0}
    return translation_recipe(PRESET, changes, 0).config


def _tokens_a_second(task: Translation, workspace: Workspace, workers: Workers, updates: int, epoch: int = 0) -> int:
    trainer = Trainer(task, task.loaded.config, Run(workspace.root), workers)
    timed = list(islice(task.updates((epoch, 0), workers.count), updates))
    for update in timed:  # Each new shape compiles kernels and pages memory in, which a long run soon leaves behind.
        trainer.learn(update)
    started = time.perf_counter()
    for update in timed:
        trainer.learn(update)
    return round(sum(update.tokens for update in timed) / (time.perf_counter() - started))


def speed(workspace: Workspace, gpu: bool, width: int, length: int) -> dict[str, list[float]]:
    """Each architecture's target tokens a second on random sentences of one length, in each round."""
    backend = Backend.start(workspace.runtime, training=True)
    tokens = _GPU_TOKENS if gpu else _CPU_TOKENS
    updates = _GPU_UPDATES if gpu else 1
    # The end mark makes up each sentence's length.
    text = Sentences.of(np.random.default_rng(0).integers(END + 1, _PIECES, (tokens // length, length - 1)))
    vocabulary = Run.named(BUNDLED).vocabulary()  # A task needs one.
    speeds: dict[str, list[float]] = {name: [] for name in ARCHITECTURES}
    with start_workers(backend) as workers:
        for _ in range(_ROUNDS):
            for name, options in ARCHITECTURES.items():
                task = _task(_config(options, width, tokens), (text, text), vocabulary, _PIECES, backend)
                speeds[name].append(_tokens_a_second(task, workspace, workers, updates))
    return speeds


def _task(config: Config, pairs: Pairs, vocabulary: Vocabulary, pieces: int, backend: Backend) -> Translation:
    """For a new model with so many pieces. A task needs a validation set, which is not used."""
    model = build_model(config.model, pieces).to(backend.device)
    loaded = LoadedModel(model, vocabulary, Description("translation", config, {}), backend)
    return Translation(TorchSearcher.of(loaded), pairs, Corpus("unused", ("en", "de"), ["a"], ["a"]))


def _config(options: Options, width: int, tokens: int) -> Config:
    """All of `paper-small`'s widths grow by one factor, so that the architectures' parameters stay matched."""
    settings = Config.from_settings(preset_settings("paper-small", arch_of(options))).settings()
    widths = {key: settings[key] * width // settings["model.d_model"] for key in settings if key.startswith("model.d_")}
    _, changes = arguments_and_settings(options)
    batch = {"train.batch_tokens": tokens, "train.micro_batch_tokens": tokens}
    return Config.from_settings(settings | widths | changes | batch | _PLAIN_STEP)


TIMINGS = (text_speed, speed)  # These need the machine to themselves.
