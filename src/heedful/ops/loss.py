"""The output projection with label-smoothed cross-entropy (section 5.4).

Both versions take hidden states [token, d_model], the embedding matrix [piece, d_model] and the right pieces [token],
and return two sums over the tokens, in nats: the smoothed loss, and the plain negative log-likelihood.

With `agreement`, rows 2i and 2i + 1 are one token under two draws of dropout, and each also learns the other's
prediction, with that weight. This is R-Drop (Liang et al., 2021) with the other's prediction held fixed. It adds to the
gradient only, so that losses compare with and without it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_CHUNK_LOGITS = {"cpu": 2**21, "cuda": 2**27, "mps": 2**25}
_ROW_MULTIPLE = 64


def plain_loss(
    hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, agreement: float = 0.0
) -> tuple[Tensor, Tensor]:
    log_probabilities = (hidden @ weight.T).float().log_softmax(-1)
    nll = -log_probabilities.gather(1, targets[:, None]).sum()
    uniform = -log_probabilities.mean(-1).sum()
    loss = (1 - smoothing) * nll + smoothing * uniform
    if agreement:
        others = log_probabilities.detach().exp().unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
        cross_entropy = -(others * log_probabilities).sum()
        loss = loss + agreement * (cross_entropy - cross_entropy.detach())
    return loss, nll.detach()


def fused_loss(
    hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, agreement: float = 0.0
) -> tuple[Tensor, Tensor]:
    """Holds one chunk of the logits at a time, and takes its gradient while it is still in the cache."""
    device = hidden.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else hidden.dtype
    with torch.autocast(device, enabled=False):
        loss, nll = _FusedLoss.apply(hidden, weight, targets, smoothing, agreement, dtype)  # type: ignore[no-untyped-call]
    return loss, nll


class _FusedLoss(torch.autograd.Function):
    """The gradient at the logits is softmax − (1 − ε)·one-hot − ε/V. The last term is the same for every token,
    so it is added once at the end, and the softmax is the only pass over the logits."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        targets: Tensor,
        smoothing: float,
        agreement: float,
        dtype: torch.dtype,
    ) -> tuple[Tensor, Tensor]:
        tokens, pieces = len(targets), len(weight)
        # The bf16 library compiles a kernel for each new shape, so round the rows up. Zero rows add no gradient.
        spare = -tokens % _ROW_MULTIPLE
        rows = max(_CHUNK_LOGITS[hidden.device.type] // pieces // _ROW_MULTIPLE, 4) * _ROW_MULTIPLE
        chunks = F.pad(hidden.to(dtype), (0, 0, 0, spare)).split(rows)
        projection = weight.to(dtype)
        weight_gradient, hidden_gradients, right_logits, nlls = torch.zeros_like(weight), [], [], []
        for chunk, right in zip(chunks, F.pad(targets, (0, spare)).split(rows), strict=True):
            logits, at = chunk @ projection.T, (torch.arange(len(right), device=right.device), right)
            right_logits.append(logits[at])
            gradient = torch.softmax(logits, -1, out=logits)
            nlls.append(-gradient[at].float().clamp_min(torch.finfo(torch.float32).tiny).log())
            if agreement:
                apart = gradient[0::2] - gradient[1::2]
                gradient[0::2].add_(apart, alpha=agreement)
                gradient[1::2].sub_(apart, alpha=agreement)
            gradient[at] = (gradient[at].float() - (1 - smoothing)).to(dtype)  # In bf16, scatter_ would copy it all.
            hidden_gradients.append(gradient @ projection)
            weight_gradient += gradient.T @ chunk

        mean_weight, hidden_sum = weight.mean(0), hidden.sum(0, dtype=weight.dtype)
        hidden_gradient = torch.cat(hidden_gradients)[:tokens] - smoothing * mean_weight
        ctx.save_for_backward(hidden_gradient, weight_gradient.sub_(smoothing / pieces * hidden_sum))
        nll = torch.cat(nlls)[:tokens].sum()
        ctx.mark_non_differentiable(nll)
        return nll + smoothing * (torch.cat(right_logits)[:tokens].float().sum() - hidden_sum @ mean_weight), nll

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None, None, None, None]:
        hidden_gradient, weight_gradient = ctx.saved_tensors
        return hidden_gradient * scale, weight_gradient * scale, None, None, None, None
