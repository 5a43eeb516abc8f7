"""Real target tokens a second for one model in float32, and Heedful's share of the machine's limit."""

from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from heedful.runs.folder import Run

from . import ours
from .bench import Bench, BenchmarkError, read_lines
from .data import count_tokens
from .machine import CORES, matmul_rates
from .recipes import THROUGHPUT
from .toolkits import PEERS, Peer

CONTESTANTS = ("heedful", *PEERS, "limit")
_WARM_UP = 5  # Updates that are not timed: they trace, allocate and choose kernels.
_SMALL = {"preset": "paper-small", "steps": 120, "batch": THROUGHPUT.batch, "warm_up": _WARM_UP}
_PAPER = {"preset": "paper", "steps": 3, "batch": 5000, "warm_up": 1}  # Its own batch would take minutes an update.


def measure(bench: Bench, name: str) -> dict[str, Any]:
    if name == "limit":
        return _against_the_limit(bench)
    if name == "heedful":
        steps = count_tokens(bench.data / "sample.de") // THROUGHPUT.batch
        return {"installed": _heedful(bench, "sample", _SMALL | {"steps": steps})}
    peer = PEERS[name](bench)
    return {"installed": _peer(peer, tuned=False), "tuned": _peer(peer, tuned=True)}


def _peer(peer: Peer, *, tuned: bool) -> dict[str, float]:
    """One pass over the sample, whose tokens are counted here, so the peer only has to say when an update ends."""
    log = peer.bench.fresh_folder(f"throughput-{peer.name}") / "train.log"
    tokens = count_tokens(peer.data / "sample.de")
    most = 2 * tokens // THROUGHPUT.batch
    command = peer.train_command(log.parent, THROUGHPUT)
    with closing(peer.bench.updates(command, log, tuned=tuned, until=peer.second_pass)) as updates:
        seconds = list(islice(updates, most))
    if not _WARM_UP < len(seconds) < most:
        raise BenchmarkError(f"{peer.name} made {len(seconds)} updates, which is not one pass. Its output is in {log}.")
    # Repeated sentences are work too, and in a small sample they are many.
    batch = THROUGHPUT.batch if peer.fills_batches else tokens / len(seconds)
    timed = seconds[_WARM_UP:]
    return {"tokens_per_second": batch * len(timed) / sum(timed), "batch": batch}


def _against_the_limit(bench: Bench) -> dict[str, Any]:
    small = {
        str(threads): _heedful(replace(bench, threads=threads), "train", _SMALL)
        for threads in sorted({1, min(2, CORES), bench.threads})
    }
    return {"matmul_gflops": matmul_rates(bench), "paper-small": small, "paper": _heedful(bench, "train", _PAPER)}


def _heedful(bench: Bench, split: str, plan: dict[str, Any]) -> dict[str, float]:
    folder = bench.fresh_folder(f"throughput-heedful-{plan['preset']}-{split}")
    settings = {"train.batch_tokens": plan["batch"], "train.validations": 1, "train.average_checkpoints": 1}
    ours.train(
        bench, folder, bench.data / f"{split}.text", settings, dev=bench.data / "tiny.text", pair="en-de",
        preset=plan["preset"], steps=plan["steps"], precision="fp32",
    )  # fmt: skip
    run = Run(folder / "model")
    lines = run.metrics()
    warm = [line for line in lines[:-1] if line["step"] >= plan["warm_up"]]
    # The last line's time includes validation. Only a machine too fast to log twice before it has to use it.
    first, last = (warm[0], warm[-1]) if len(warm) > 1 else (lines[0], lines[-1])
    tokens, seconds, steps = (last[key] - first[key] for key in ("tokens", "seconds", "step"))
    gflops = tokens / seconds * _flops_per_token(run, bench, split) / 1e9
    return {"tokens_per_second": tokens / seconds, "batch": tokens / steps, "gflops": gflops}


def _flops_per_token(run: Run, bench: Bench, split: str) -> float:
    """Six for each weight that a real token meets, forwards and back. Padding and attention scores earn nothing."""
    model = run.description().config.model
    vocabulary = run.vocabulary()
    source_tokens, target_tokens = (
        sum(len(vocabulary.encode(line)) + 1 for line in read_lines(bench.data / f"{split}.text.{language}"))
        for language in ("en", "de")
    )
    square = model.d_model**2
    feed_forward = 2 * model.d_model * model.d_ff
    # The keys and values of cross-attention are computed for source tokens.
    per_source = model.encoder_layers * (4 * square + feed_forward) + model.decoder_layers * 2 * square
    per_target = model.decoder_layers * (6 * square + feed_forward) + len(vocabulary) * model.d_model
    return 6 * (per_target + per_source * source_tokens / target_tokens)
