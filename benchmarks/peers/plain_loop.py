"""What a careful user would write around `nn.Transformer`: a script that trains on word pieces, or translates them."""

import argparse
import itertools
import math
import random
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pad_sequence

PAD, START, END = 0, 1, 2
WIDTH = 128


class Model(nn.Module):
    def __init__(self, pieces: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.embedding = nn.Embedding(pieces, WIDTH)
        nn.init.normal_(self.embedding.weight, std=WIDTH**-0.5)
        self.transformer = nn.Transformer(WIDTH, 4, 2, 2, 512, 0.0, batch_first=True, norm_first=True)
        # Only the residual branches drop out: on a CPU, masks for attention and the wide layer cost too much.
        for name, module in self.transformer.named_modules():
            if name[:-1].endswith(".dropout"):
                module.p = dropout
        angles = torch.arange(512)[:, None] / 10_000 ** (torch.arange(0, WIDTH, 2) / WIDTH)
        self.positions = torch.cat([angles.sin(), angles.cos()], 1)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.embedding.forward(tokens) * WIDTH**0.5 + self.positions[: tokens.size(1)]

    def encode(self, source: Tensor) -> Tensor:
        memory: Tensor = self.transformer.encoder(self.embed(source), src_key_padding_mask=source == PAD)
        return memory

    def decode(self, target: Tensor, memory: Tensor, source: Tensor) -> Tensor:
        causal = nn.Transformer.generate_square_subsequent_mask(target.size(1))
        hidden: Tensor = self.transformer.decoder(
            self.embed(target), memory, causal, memory_key_padding_mask=source == PAD, tgt_is_causal=True
        )
        return hidden


def pad(rows: list[Tensor]) -> Tensor:
    return pad_sequence(rows, batch_first=True, padding_value=PAD)


def read(path: Path, pieces: list[str]) -> list[Tensor]:
    ids = {piece: index for index, piece in enumerate(pieces)}
    lines = path.read_text("utf-8").splitlines()
    return [torch.tensor([START, *(ids[piece] for piece in line.split() if piece in ids), END]) for line in lines]


def batches(pairs: list[tuple[Tensor, Tensor]], tokens: int, passes: int) -> Iterator[list[tuple[Tensor, Tensor]]]:
    """Pass after pass of shuffled batches, each of similar lengths."""
    lengths = [(len(target) - 1, len(source)) for source, target in pairs]
    for _ in range(passes):
        groups: list[list[tuple[Tensor, Tensor]]] = [[]]
        for index in sorted(range(len(pairs)), key=lambda index: (lengths[index], random.random())):
            if (len(groups[-1]) + 1) * lengths[index][0] > tokens:
                groups.append([])
            groups[-1].append(pairs[index])
        yield from random.sample(groups, len(groups))


def train(args: argparse.Namespace, pieces: list[str]) -> None:
    model = Model(len(pieces), args.dropout)
    named = dict(model.named_parameters())
    matrices = [named.pop(name) for name in list(named) if args.muon and "layers" in name and named[name].dim() == 2]
    optimizers: list[torch.optim.Optimizer] = [torch.optim.Adam(named.values(), args.rate, (0.9, 0.98), fused=True)]
    if matrices:
        optimizers.append(torch.optim.Muon(matrices, args.muon, adjust_lr_fn="match_rms_adamw"))

    def factor(step: int) -> float:
        return float(min((step + 1) / args.warmup, 1, (1 - step / args.steps) / 0.7))

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimizer, factor) for optimizer in optimizers]
    bf16 = args.precision == "bf16"
    # On a CPU, the fused kernel's backward pass in bfloat16 takes longer than all the rest of a step.
    kernel = SDPBackend.MATH if bf16 else SDPBackend.FLASH_ATTENTION
    pairs = list(zip(read(args.source, pieces), read(args.target, pieces), strict=True))
    for step, batch in enumerate(itertools.islice(batches(pairs, args.batch, args.passes), args.steps), 1):
        source = pad([pair[0] for pair in batch])
        target = pad([pair[1] for pair in batch])
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16), sdpa_kernel(kernel):
            logits = model.decode(target[:, :-1], model.encode(source), source) @ model.embedding.weight.T
            labels = target[:, 1:].flatten()
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), labels, ignore_index=PAD, label_smoothing=0.1)
        model.zero_grad()
        loss.backward()
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
        print("update done", flush=True)
        if step % args.save_every == 0:
            torch.save(model.state_dict(), args.model / f"{step}.pt")


def search(model: Model, source: Tensor, beam: int) -> list[list[int]]:
    """Beam search that rereads the whole prefix at each step, since `nn.Transformer` has no cache."""
    best: list[tuple[float, list[int]]] = [(-math.inf, [])] * len(source)
    live = torch.arange(len(source))
    memory = model.encode(source).repeat_interleave(beam, 0)
    source = source.repeat_interleave(beam, 0)
    prefix = torch.full((len(source), 1), START)
    scores = torch.tensor([0.0] + [-math.inf] * (beam - 1)).repeat(len(live), 1)
    for length in range(1, 2 * source.size(1) + 10):
        logits = model.decode(prefix, memory, source)[:, -1] @ model.embedding.weight.T
        totals = logits.log_softmax(-1) + scores.view(-1, 1)
        scores, chosen = totals.view(len(live), -1).topk(beam)
        parents = chosen // logits.size(1) + beam * torch.arange(len(live))[:, None]
        tokens = chosen % logits.size(1)
        prefix = torch.cat([prefix[parents.flatten()], tokens.view(-1, 1)], 1)
        for row, slot in (tokens == END).nonzero().tolist():
            ended = (scores[row, slot].item() / length, prefix[row * beam + slot, 1:-1].tolist())
            best[live[row]] = max(best[live[row]], ended)
        going = tokens[:, 0] != END
        if not going.any():
            break
        rows = going.repeat_interleave(beam)
        live = live[going]
        scores = scores.masked_fill(tokens == END, -math.inf)[going]
        prefix = prefix[rows]
        memory = memory[rows]
        source = source[rows]
    return [ids for _, ids in best]


@torch.inference_mode()
def translate(args: argparse.Namespace, pieces: list[str]) -> None:
    model = Model(len(pieces)).eval()
    model.load_state_dict(torch.load(args.model))
    sources = read(args.source, pieces)
    order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
    found: dict[int, list[int]] = {}
    for first in range(0, len(order), args.batch):
        chunk = order[first : first + args.batch]
        found.update(zip(chunk, search(model, pad([sources[index] for index in chunk]), args.beam), strict=True))
    args.target.write_text("".join(" ".join(pieces[i] for i in found[row]) + "\n" for row in sorted(found)), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["train", "translate"])
    for name in ("pieces", "source", "target", "model"):
        parser.add_argument(name, type=Path)
    for name in ("batch", "steps", "passes", "warmup", "save-every", "beam"):
        parser.add_argument(f"--{name}", type=int)
    for name in ("rate", "muon", "dropout"):
        parser.add_argument(f"--{name}", type=float)
    parser.add_argument("--precision", choices=["fp32", "bf16"])
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    task = train if args.task == "train" else translate
    task(args, ["<pad>", "<s>", "</s>", *args.pieces.read_text("utf-8").split()])


if __name__ == "__main__":
    main()
