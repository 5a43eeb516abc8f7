"""The output projection with label-smoothed cross-entropy (section 5.4).

Both versions take hidden states [token, d_model], the embedding matrix [piece, d_model] and the right pieces [token],
and return two sums over the tokens, in nats: the smoothed loss, and the plain negative log-likelihood.

With `r_drop`, rows 2i and 2i + 1 are one token under two draws of dropout, and each also learns the other's
prediction, with that weight. This is R-Drop (Liang et al., 2021) with the other's prediction held fixed. It adds to the
gradient only, so that losses compare with and without it.

With a `sample`, the softmax's denominator is estimated from some of the pieces, and so both sums are estimates.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from heedful.ops.precision import compute_dtype, without_autocast
from heedful.ops.sampling import Sample

_CPU_CHUNK_LOGITS = 2**21
_GPU_CHUNK_LOGITS = 2**28
_ROW_MULTIPLE = 64  # The bf16 library compiles a kernel for each new shape, so rows are rounded up to this.


def plain_loss(
    hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, r_drop: float = 0.0, sample: Sample | None = None
) -> tuple[Tensor, Tensor]:
    logits = (hidden @ weight.T).float()
    competing = logits if sample is None else logits[:, sample.pieces] + sample.log_weights
    log_probabilities = logits - competing.logsumexp(-1, keepdim=True)
    nll = -log_probabilities.gather(1, targets[:, None]).sum()
    if sample is None:
        uniform = -log_probabilities.mean(-1).sum()
    else:
        uniform = -(log_probabilities[:, sample.pieces] * sample.log_weights.softmax(0)).sum()
    loss = (1 - smoothing) * nll + smoothing * uniform
    if r_drop:
        others = competing.detach().softmax(-1).unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
        cross_entropy = -(others * competing.log_softmax(-1)).sum()
        loss = loss + r_drop * (cross_entropy - cross_entropy.detach())
    return loss, nll.detach()


def fused_loss(
    hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, r_drop: float = 0.0, sample: Sample | None = None
) -> tuple[Tensor, Tensor]:
    """Holds one chunk of the logits at a time, and takes its gradient while it is still in the cache."""
    dtype = compute_dtype(hidden)
    with without_autocast(hidden):
        loss, nll = _FusedLoss.apply(hidden, weight, targets, smoothing, r_drop, sample, dtype)  # type: ignore[no-untyped-call]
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
        r_drop: float,
        sample: Sample | None,
        dtype: torch.dtype,
    ) -> tuple[Tensor, Tensor]:
        tokens = len(targets)
        projection = weight.to(dtype) if sample is None else weight[sample.pieces].to(dtype)
        log_weights = None if sample is None else sample.log_weights.to(dtype)
        columns = targets if sample is None else torch.searchsorted(sample.pieces, targets)

        spare = -tokens % _ROW_MULTIPLE  # Rows of zeros add no gradient.
        chunk_logits = _CPU_CHUNK_LOGITS if hidden.is_cpu else _GPU_CHUNK_LOGITS
        rows = max(chunk_logits // len(projection) // _ROW_MULTIPLE, 4) * _ROW_MULTIPLE
        chunks = F.pad(hidden.to(dtype), (0, 0, 0, spare)).split(rows)
        projection_gradient = torch.zeros_like(projection, dtype=weight.dtype)
        hidden_gradients = []
        right_logits = []
        nlls = []
        for chunk, right in zip(chunks, F.pad(columns, (0, spare)).split(rows), strict=True):
            at = torch.arange(len(right), device=right.device), right
            logits = F.linear(chunk, projection, log_weights)
            right_logits.append(logits[at])
            gradient = torch.softmax(logits, -1, out=logits)
            nlls.append(-gradient[at].float().clamp_min(torch.finfo(torch.float32).tiny).log())
            if r_drop:
                apart = gradient[0::2] - gradient[1::2]
                gradient[0::2].add_(apart, alpha=r_drop)
                gradient[1::2].sub_(apart, alpha=r_drop)
            gradient[at] = (gradient[at].float() - (1 - smoothing)).to(dtype)  # In bf16, scatter_ would copy it all.
            hidden_gradients.append(gradient @ projection)
            projection_gradient += gradient.T @ chunk

        hidden_sum = hidden.sum(0, dtype=weight.dtype)
        if sample is None:
            mean_weight = weight.mean(0)
            weight_gradient = projection_gradient.sub_(smoothing / len(weight) * hidden_sum)
        else:
            # Smoothing must not lift the pieces that are left out: nothing would push them down again.
            shares = sample.log_weights.softmax(0)
            mean_weight = shares @ weight[sample.pieces]
            projection_gradient.addr_(shares, hidden_sum, alpha=-smoothing)
            weight_gradient = torch.zeros_like(weight).index_copy_(0, sample.pieces, projection_gradient)
        hidden_gradient = torch.cat(hidden_gradients)[:tokens] - smoothing * mean_weight
        ctx.save_for_backward(hidden_gradient, weight_gradient)

        nll = torch.cat(nlls)[:tokens].sum()
        ctx.mark_non_differentiable(nll)
        right_over_mean = torch.cat(right_logits)[:tokens].float().sum() - hidden_sum @ mean_weight
        return nll + smoothing * right_over_mean, nll

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        hidden_gradient, weight_gradient = ctx.saved_tensors
        return hidden_gradient * scale, weight_gradient * scale, None, None, None, None, None
