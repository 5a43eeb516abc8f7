"""`model.init=counts`: start a translator from what counting already knows.

A word and its translation occur in the same sentence pairs. So factorising the table of pieces by pairs, as latent
semantic analysis does (Deerwester et al., 1990), gives them like embeddings before any training. With
`counts-and-copy`, a Transformer's cross-attention also starts as "look at the source word that is like the query, and
copy it".
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from heedful.data.tokens import Pairs
from heedful.models.protocol import Network
from heedful.models.transformer import DecoderLayer, MultiHeadAttention

_MOST_PAIRS = 40_000  # More cost time, and add little.
_ROUNDS = 3  # Of subspace iteration (Halko et al., 2011).
_SPARE_DIRECTIONS = 16  # The last few directions that it finds are poor.
_RIDGE = 1e-4  # It changes no eigenvector. Without it, a tiny corpus has a singular matrix, and factorising gives NaN.
_COUNTED_SHARE = 0.8  # The rest stays random, so that pieces which always occur together can still be told apart.
_RANDOM_BESIDE_COPY = 0.3
_MATCH_HEIGHT = 1.0
_COPY_HEIGHT = 1.0


@torch.no_grad()
def start_from_counts(model: Network, pairs: Pairs, copying: bool) -> None:
    """Change an untrained model's embeddings, and with `copying` its cross-attention."""
    weight = model.output_weight
    pieces, width = weight.shape
    counted = counted_embeddings(pairs, pieces, width).to(weight.device)
    weight.mul_(math.sqrt(1 - _COUNTED_SHARE**2)).add_(counted, alpha=_COUNTED_SHARE)
    for layer in model.modules():
        if copying and isinstance(layer, DecoderLayer):
            _start_as_copy(layer.cross_attention)


def counted_embeddings(pairs: Pairs, pieces: int, width: int) -> Tensor:
    """[piece, width]: unit vectors that are alike for pieces that occur in the same pairs, and 0 for unseen pieces."""
    generator = torch.Generator().manual_seed(0)
    pair, piece = _occurrences(pairs, pieces)
    times_gram = _gram_product(pair, piece, pieces)

    basis = torch.randn(pieces, min(width + _SPARE_DIRECTIONS, pieces), generator=generator)
    for _ in range(_ROUNDS):
        basis = torch.linalg.qr(times_gram(basis)).Q
    weakest_first = torch.linalg.eigh(basis.T @ times_gram(basis)).eigenvectors
    # The strongest direction only says how common a piece is.
    factors = basis @ weakest_first.flip(1)[:, 1 : width + 1]

    # A rotation gives every head's columns an equal share of the strong directions.
    rotation = torch.linalg.qr(torch.randn(width, width, generator=generator)).Q[: factors.size(1)]
    seen = piece.bincount(minlength=pieces) > 0
    return F.normalize(factors @ rotation, dim=1) * seen[:, None]


def _occurrences(pairs: Pairs, pieces: int) -> tuple[Tensor, Tensor]:
    """The row and column of each 1 in the table of pairs by pieces, row by row. Both languages count alike."""
    total = len(pairs[0])
    rows = np.arange(0, total, math.ceil(total / _MOST_PAIRS))
    cells = []
    for side in pairs:
        pair, piece = side.select(rows).occurrences()
        cells.append(pair * pieces + piece)
    distinct = torch.from_numpy(np.concatenate(cells)).unique()
    return distinct // pieces, distinct % pieces


def _gram_product(pair: Tensor, piece: Tensor, pieces: int) -> Callable[[Tensor], Tensor]:
    """x ↦ AᵀAx plus a ridge. A is the table with common pieces and long pairs weighted down, and is never built."""
    pair_sizes = pair.bincount()
    piece_counts = piece.bincount(minlength=pieces)
    values = (piece_counts[piece] * pair_sizes[pair]).rsqrt()
    by_piece = piece.argsort(stable=True)
    pair_by_piece = pair[by_piece]
    values_by_piece = values[by_piece]

    def sums(rows: Tensor, x: Tensor, sizes: Tensor, weights: Tensor) -> Tensor:
        return F.embedding_bag(rows, x, sizes.cumsum(0) - sizes, mode="sum", per_sample_weights=weights)

    def times_gram(x: Tensor) -> Tensor:
        x = x.contiguous()  # QR stores by columns, and then rows are slow to sum.
        of_pairs = sums(piece, x, pair_sizes, values)
        return sums(pair_by_piece, of_pairs, piece_counts, values_by_piece) + _RIDGE * x

    return times_gram


def _start_as_copy(attention: MultiHeadAttention) -> None:
    """With identity matrices, a query matches the key that is most like it, and the value comes through unchanged."""
    identity = torch.eye(attention.w_q.in_features, device=attention.w_q.weight.device)
    w_k, w_v = attention.w_kv.weight.chunk(2)
    for matrix in (attention.w_q.weight, w_k):
        matrix.mul_(_RANDOM_BESIDE_COPY).add_(identity, alpha=_MATCH_HEIGHT)
    for matrix in (w_v, attention.w_o.weight):
        matrix.mul_(_RANDOM_BESIDE_COPY).add_(identity, alpha=_COPY_HEIGHT)
