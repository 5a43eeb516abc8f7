"""`model.init=counts`: start a translator from what counting already knows.

A word and its translation occur in the same sentence pairs. So factorising the table of pieces by pairs, as latent
semantic analysis does, gives them like embeddings before any training. A Transformer's cross-attention then starts as
"look at the source word that is like the query, and copy it".
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from heedful.data.tokens import Pairs
from heedful.models.protocol import Network
from heedful.models.transformer import DecoderLayer, MultiHeadAttention

_MOST_PAIRS = 40_000
_ROUNDS = 3
T = dict(row=0.5, col=0.5, power=0.0, mix=0.8, scale=1.0, qk=1.0, vo=1.0, noise=0.3, drop=1)


@torch.no_grad()
def start_from_counts(model: Network, pairs: Pairs, copying: bool) -> None:
    weight = model.output_weight
    generator = torch.Generator().manual_seed(0)
    counted = counted_embeddings(pairs, *weight.shape, generator).to(weight.device)
    weight.mul_((1 - T["mix"] ** 2) ** 0.5).add_(counted, alpha=T["mix"]).mul_(T["scale"])
    for layer in model.modules():
        if copying and isinstance(layer, DecoderLayer):
            _start_as_copy(layer.cross_attention)


def counted_embeddings(pairs: Pairs, pieces: int, width: int, generator: torch.Generator) -> Tensor:
    """[piece, width]: unit vectors that are alike for pieces that occur in the same pairs, and 0 for unseen pieces."""
    rows = np.arange(0, len(pairs[0]), 1 + len(pairs[0]) // _MOST_PAIRS)
    entries = []
    for side in pairs:
        pair, piece = side.select(rows).occurrences()
        entries.append(pair * pieces + piece)
    pair, piece = (
        torch.from_numpy(np.concatenate(entries))
        .unique()
        .unsqueeze(0)
        .div(torch.tensor([[pieces], [1]]), rounding_mode="floor")
    )
    piece = piece % pieces
    pair_sizes = pair.bincount(minlength=len(rows))
    piece_counts = piece.bincount(minlength=pieces)
    values = (piece_counts[piece] + T.get("prior", 0)) ** -T["row"] * pair_sizes[pair] ** -T["col"]
    by_piece = piece.argsort(stable=True)
    transposed = pair[by_piece], piece_counts.cumsum(0) - piece_counts, values[by_piece]
    pair_starts = pair_sizes.cumsum(0) - pair_sizes

    def times_gram(x: Tensor) -> Tensor:
        of_pairs = F.embedding_bag(piece, x, pair_starts, mode="sum", per_sample_weights=values)
        return F.embedding_bag(transposed[0], of_pairs, transposed[1], mode="sum", per_sample_weights=transposed[2])

    rank = min(int(width * T.get("rank", 1)) + 16, pieces)
    basis = torch.randn(pieces, rank, generator=generator)
    for _ in range(T.get("rounds", _ROUNDS)):
        basis = torch.linalg.qr(times_gram(basis)).Q
    strengths, directions = torch.linalg.eigh(basis.T @ times_gram(basis))
    factors = (basis @ directions * strengths.clamp_min(0) ** T["power"]).flip(1)[:, T["drop"] : rank - 16 + T["drop"]]
    rotation = torch.linalg.qr(torch.randn(max(width, factors.size(1)), width, generator=generator)).Q[
        : factors.size(1)
    ]
    return F.normalize(factors @ rotation, dim=1) * (piece_counts > 0)[:, None]


def _start_as_copy(attention: MultiHeadAttention) -> None:
    identity = torch.eye(attention.w_q.in_features, device=attention.w_q.weight.device)
    w_k, w_v = attention.w_kv.weight.chunk(2)
    for matrix, height in (
        (attention.w_q.weight, T["qk"]),
        (w_k, T["qk"]),
        (w_v, T["vo"]),
        (attention.w_o.weight, T["vo"]),
    ):
        matrix.mul_(T["noise"]).add_(identity, alpha=height)
