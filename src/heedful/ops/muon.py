"""One step of Muon on matrices of one shape, [count, outputs, inputs], by PyTorch or by the compiled kernel."""

import torch
from torch import Tensor

from heedful.ops.kernels.build import WIDTH_MULTIPLE, library
from heedful.ops.kernels.structures import Muon, call

# A dead unit's momentum would fade into denormal numbers, which some processors multiply very slowly.
_NEGLIGIBLE = 1e-12
# Each row is the odd quintic that is closest to 1 over the range that the row before leaves (Amsel et al., 2025).
# Three rounds take [0.015, 1] to [0.82, 1.18]. Two are fitted to [0.03, 1], and are rougher.
_NEWTON_SCHULZ = {
    2: [(7.2968, -20.16, 14.4447), (2.9075, -2.1381, 0.4567)],
    3: [(7.2374, -19.6196, 13.7868), (3.5697, -2.8806, 0.6257), (2.393, -1.7004, 0.3981)],
}


def muon_step(
    weights: Tensor,
    gradient: Tensor,
    mean: Tensor,
    rate: float,
    weight_decay: float,
    momentum: float,
    bf16: bool,
    rounds: int,
) -> None:
    """Update `weights` and the gradient's running `mean` in place."""
    mean.lerp_(gradient, 1 - momentum)
    torch.hardshrink(mean, _NEGLIGIBLE, out=mean)
    looking_ahead = gradient.lerp_(mean, momentum)  # Nesterov's momentum.
    direction = orthogonalised(looking_ahead, torch.bfloat16 if bf16 else torch.float32, rounds)
    weights.mul_(1 - rate * weight_decay).sub_(direction, alpha=rate * _shape_factor(weights))


def compiled_muon_step(
    weights: Tensor,
    gradient: Tensor,
    mean: Tensor,
    rate: float,
    weight_decay: float,
    momentum: float,
    bf16: bool,
    rounds: int,
) -> None:
    coefficients = torch.tensor(_NEWTON_SCHULZ[rounds], dtype=torch.float32)
    count, rows, columns = weights.shape
    arguments = Muon(
        count=count,
        rows=rows,
        columns=columns,
        bf16=bf16,
        weights=weights.data_ptr(),
        mean=mean.data_ptr(),
        gradient=gradient.data_ptr(),
        momentum=momentum,
        negligible=_NEGLIGIBLE,
        decay=1 - rate * weight_decay,
        rate=rate * _shape_factor(weights),
        rounds=rounds,
        coefficients=coefficients.data_ptr(),
    )
    call("muon_step", arguments)


def suits_compiled_muon(shape: tuple[int, ...]) -> bool:
    return all(size % WIDTH_MULTIPLE == 0 for size in shape) and library() is not None


def orthogonalised(matrices: Tensor, dtype: torch.dtype, rounds: int = 3) -> Tensor:
    """[count, rows, columns] with every singular value brought near 1, by Newton–Schulz iteration."""
    x = (matrices / _norms(matrices)).to(dtype)
    tall = x.size(1) > x.size(2)
    for number, (a, b, c) in enumerate(_NEWTON_SCHULZ[rounds]):
        gram = x.mT @ x if tall else x @ x.mT
        if number == 0:  # The Gram matrix gives a closer bound on the largest singular value, which saves a round.
            bound = _norms(gram.float())
            x.mul_(bound.rsqrt().to(dtype))
            gram.mul_(bound.reciprocal().to(dtype))
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, x, polynomial, beta=a) if tall else torch.baddbmm(x, polynomial, x, beta=a)
    return x.to(matrices.dtype)


def _shape_factor(weights: Tensor) -> float:
    """A tall matrix takes a longer step, so that each output changes by as much as in a square one."""
    _, outputs, inputs = weights.shape
    return float(max(1, outputs / inputs) ** 0.5)


def _norms(matrices: Tensor) -> Tensor:
    return matrices.flatten(1).norm(dim=1).clamp_min(1e-20)[:, None, None]
