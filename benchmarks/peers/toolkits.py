"""How each peer is told to train and to translate with the same model: 2+2 pre-norm layers, width 128, FFN 512."""

# Long lists of options read best as keywords.
# ruff: noqa: C408

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from .bench import BEAM, Bench, Command, flags, read_lines, script, write_lines
from .data import join_pieces
from .recipes import SAVE_EVERY, Recipe


def write_config(path: Path, config: Mapping[str, object]) -> Path:
    """JSON is also YAML."""
    return write_lines(path, [json.dumps(config, indent=2, default=str, ensure_ascii=False)])


class Peer(ABC):
    name: str
    package: str | None = None
    needs: tuple[str, ...] = ()
    batch_scale = 1.0  # Its own batch size for each real target token: some count padding, or the source side.
    second_pass: str | None = None  # What its log says after one pass, if it cannot be told to stop there.
    fills_batches = False  # Whether it repeats sentences to fill the last batch of each length.

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.data = bench.data
        self.python = bench.python(self.name) if self.package else Path(sys.executable)

    def sides(self, split: str) -> list[Path]:
        return [self.data / f"{split}.en", self.data / f"{split}.de"]

    def batch(self, recipe: Recipe) -> int:
        return round(recipe.batch * self.batch_scale)

    def announcing(self, module: str) -> Command:
        return [*script("announcing.py", self.python), module]

    def translate(self, run: Path, step: int, split: str) -> tuple[list[str], float]:
        """The translations of a split by the checkpoint of `step`, and the command's wall seconds."""
        output = write_lines(run / "output", [])
        seconds = self.decode(run, step, self.data / f"{split}.en", output)
        return join_pieces(read_lines(output)), seconds

    @abstractmethod
    def train_command(self, run: Path, recipe: Recipe) -> Command: ...

    @abstractmethod
    def decode(self, run: Path, step: int, source: Path, output: Path) -> float:
        """Translate a file of pieces in float32, and return the wall seconds."""


class Plain(Peer):
    name = "plain"

    def train_command(self, run: Path, recipe: Recipe) -> Command:
        keys = ["steps", "passes", "warmup", "save_every", "rate", "muon", "dropout", "precision"]
        options = flags(batch=self.batch(recipe), **{key: getattr(recipe, key) for key in keys})
        return [*script("plain_loop.py"), "train", self.data / "pieces", *self.sides(recipe.split), run, *options]

    def decode(self, run: Path, step: int, source: Path, output: Path) -> float:
        command = [*script("plain_loop.py"), "translate", self.data / "pieces", source, output, run / f"{step}.pt"]
        return self.bench.time([*command, *flags(beam=BEAM, batch=64)], run / "translate.log")


class Eole(Peer):
    name = "eole"
    package = "eole==0.6.4"
    needs = (
        "aiohttp", "configargparse", "fastapi", "pyahocorasick", "pyonmttok", "rapidfuzz", "six", "tokenizers",
        "uvicorn", "waitress",
    )  # fmt: skip
    batch_scale = 1.25
    second_pass = "* corpus: 2"  # Its `single_pass` option trains for ever.

    def train_command(self, run: Path, recipe: Recipe) -> Command:
        source, target = self.sides(recipe.split)
        model = dict(
            architecture="transformer", layers=2, hidden_size=128, heads=4, transformer_ff=512,
            share_embeddings=True, share_decoder_embeddings=True,
            embeddings=dict(word_vec_size=128, position_encoding_type="SinusoidalInterleaved"),
        )  # fmt: skip
        # Any dropout steers PyTorch off its fused attention, whose backward pass on a CPU is very slow in bfloat16.
        attention_dropout = 0.001 if recipe.precision == "bf16" else 0.0
        training = dict(
            model_path=run / "model", save_checkpoint_steps=recipe.save_every, compute_dtype=recipe.precision,
            train_steps=recipe.steps,
            batch_type="tokens", batch_size=self.batch(recipe), normalization="tokens",
            num_workers=0, bucket_size=len(read_lines(source)), log_attention_entropy=False,
            optim="adam", adam_beta2=0.98, learning_rate=recipe.rate, max_grad_norm=0,
            decay_method="cosine", warmup_steps=recipe.warmup, param_init_method="xavier_uniform",
            dropout=[recipe.dropout], attention_dropout=[attention_dropout], label_smoothing=0.1,
        )  # fmt: skip
        corpus = dict(path_src=source, path_tgt=target)
        config = dict(
            data=dict(corpus=corpus), src_vocab=self.data / "pieces", share_vocab=True, seed=1, report_every=100,
            model=model, training=training,
        )  # fmt: skip
        return [*self.announcing("eole.bin.main"), "train", "--config", write_config(run / "train.yaml", config)]

    def decode(self, run: Path, step: int, source: Path, output: Path) -> float:
        config = dict(
            model_path=run / f"model/step_{step}", src=source, output=output, beam_size=BEAM, max_length=100,
            batch_type="sents", batch_size=64, compute_dtype="fp32",
        )  # fmt: skip
        command = [self.python.with_name("eole"), "predict", "--config", write_config(run / "predict.yaml", config)]
        return self.bench.time(command, run / "translate.log")


class Sockeye(Peer):
    name = "sockeye"
    package = "sockeye==3.1.34"
    fills_batches = True

    def train_command(self, run: Path, recipe: Recipe) -> Command:
        source, target = self.sides(recipe.split)
        tiny_source, tiny_target = self.sides("tiny")
        options = flags(
            source=source, target=target, validation_source=tiny_source, validation_target=tiny_target,
            output=run / "model", use_cpu=True, shared_vocab=True, weight_tying_type="src_trg_softmax",
            num_layers=2, transformer_model_size=128, transformer_attention_heads=4,
            transformer_feed_forward_num_hidden=512, transformer_dropout_prepost=recipe.dropout,
            transformer_dropout_attention=0, transformer_dropout_act=0, label_smoothing=0.1,
            batch_type="word", batch_size=self.batch(recipe), batch_sentences_multiple_of=1, bucket_width=4,
            optimizer_betas="0.9:0.98", initial_learning_rate=recipe.rate, learning_rate_warmup=recipe.warmup,
            learning_rate_scheduler_type="linear-decay", max_updates=recipe.steps,
            checkpoint_interval=recipe.save_every, decode_and_evaluate=0, max_num_epochs=recipe.passes,
        )  # fmt: skip
        return [*self.announcing("sockeye.train"), *options]

    def decode(self, run: Path, step: int, source: Path, output: Path) -> float:
        options = flags(
            models=run / "model", checkpoints=step // SAVE_EVERY, input=source, output=output,
            use_cpu=True, beam_size=BEAM, batch_size=64, chunk_size=10_000,
        )  # fmt: skip
        return self.bench.time([self.python, "-m", "sockeye.translate", *options], run / "translate.log")


class Marian(Peer):
    """Post-norm: with pre-norm, this version's decoder disagrees with its own scorer from the second token on."""

    name = "marian"
    package = "pymarian==1.12.42"
    needs = ("huggingface_hub", "tqdm")
    batch_scale = 0.95

    def train_command(self, run: Path, recipe: Recipe) -> Command:
        vocabulary = write_lines(run / "vocabulary.txt", ["</s>", "<unk>", *read_lines(self.data / "pieces")])
        options = flags(
            model=run / "model.npz", train_sets=self.sides(recipe.split), vocabs=[vocabulary] * 2, seed=1,
            type="transformer", enc_depth=2, dec_depth=2, dim_emb=128, transformer_heads=4, transformer_dim_ffn=512,
            transformer_ffn_activation="relu", tied_embeddings_all=True,
            transformer_dropout=recipe.dropout, label_smoothing=0.1, cost_type="ce-mean-words",
            cpu_threads=self.bench.threads, sync_sgd=True, workspace=512, shuffle_in_ram=True, max_length=100,
            mini_batch_words=self.batch(recipe), maxi_batch=1000, maxi_batch_sort="trg",
            learn_rate=recipe.rate, lr_warmup=recipe.warmup, lr_decay_inv_sqrt=recipe.warmup, clip_norm=0,
            optimizer_params=[0.9, 0.98, 1e-9], exponential_smoothing=recipe.averaging,
            after=f"{recipe.passes}e,{recipe.steps}u", save_freq=recipe.save_every, disp_freq=1,
        )  # fmt: skip
        return [self.python.with_name("pymarian"), "train", *options]

    def decode(self, run: Path, step: int, source: Path, output: Path) -> float:
        options = flags(
            models=run / f"model.iter{step}.npz", vocabs=[run / "vocabulary.txt"] * 2, input=source, output=output,
            beam_size=BEAM, normalize=1, cpu_threads=self.bench.threads, mini_batch=32,
            quiet_translation=True,
        )  # fmt: skip
        return self.bench.time([self.python.with_name("pymarian"), "decode", *options], run / "translate.log")


class JoeyNMT(Peer):
    name = "joeynmt"
    package = "joeynmt==2.3.0"
    needs = ("importlib_metadata", "plotly", "sentencepiece==0.2.1", "subword-nmt", "tensorboard", "tqdm")
    batch_scale = 2.05

    def train_command(self, run: Path, recipe: Recipe) -> Command:
        side = dict(level="word", lowercase=False, voc_file=self.data / "pieces")
        data = dict(
            train=self.data / recipe.split, dev=self.data / "tiny", dataset_type="plain",
            src=side | dict(lang="en"), trg=side | dict(lang="de"),
        )  # fmt: skip
        stack = dict(
            type="transformer", num_layers=2, num_heads=4, hidden_size=128, ff_size=512, layer_norm="pre",
            dropout=recipe.dropout, embeddings=dict(embedding_dim=128, scale=True),
        )  # fmt: skip
        model = dict(
            encoder=stack, decoder=stack, tied_embeddings=True, tied_softmax=True,
            initializer="xavier_uniform", embed_initializer="xavier_uniform", bias_initializer="zeros",
        )  # fmt: skip
        training = dict(
            batch_type="token", batch_size=self.batch(recipe), normalization="tokens", label_smoothing=0.1,
            optimizer="adam", adam_betas=[0.9, 0.98], learning_rate=recipe.rate, learning_rate_min=0,
            scheduling="warmupinversesquareroot", learning_rate_warmup=recipe.warmup,
            updates=recipe.steps, epochs=recipe.passes, validation_freq=recipe.save_every,
            logging_freq=recipe.save_every, keep_best_ckpts=-1, print_valid_sents=[], overwrite=True,
        )  # fmt: skip
        testing = dict(beam_size=BEAM, beam_alpha=1, batch_size=64, max_output_length=100, eval_metrics=["bleu"])
        config = dict(
            name="peer", model_dir=run / "model", use_cuda=False,
            data=data, model=model, training=training, testing=testing,
        )  # fmt: skip
        return [*self.announcing("joeynmt"), "train", write_config(run / "train.yaml", config), "--skip-test"]

    def decode(self, run: Path, step: int, source: Path, output: Path) -> float:
        config = json.loads((run / "train.yaml").read_text("utf-8"))
        config["testing"]["load_model"] = run / f"model/{step}.ckpt"
        command = [self.python, "-m", "joeynmt", "translate", write_config(run / "translate.yaml", config)]
        return self.bench.time(command, run / "translate.log", stdin=source, stdout=output)


PEERS: dict[str, type[Peer]] = {peer.name: peer for peer in (Plain, Eole, Sockeye, Marian, JoeyNMT)}
