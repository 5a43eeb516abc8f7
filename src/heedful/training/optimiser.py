"""Adam (section 5.3), and Muon (Jordan et al., 2024) for the layers' matrices.

All weights lie in one flat tensor, with matrices of one shape side by side. So an update is a few large operations
instead of hundreds of small ones, and threads can each take a share.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from heedful.config import Config
from heedful.training.schedule import peak_rate

_MUON_MOMENTUM = 0.95
_NEGLIGIBLE = 1e-12
# Each row is the odd quintic that is closest to 1 over the range that the row before leaves (Amsel et al., 2025).
# Together they take [0.015, 1] to [0.82, 1.18].
_NEWTON_SCHULZ = [(7.2374, -19.6196, 13.7868), (3.5697, -2.8806, 0.6257), (2.393, -1.7004, 0.3981)]


class _Group(NamedTuple):
    span: slice  # Of the flat tensors.
    matrix: tuple[int, ...]  # The shape of each of Muon's matrices; empty for Adam.
    decays: bool

    def share(self, flat: Tensor, index: int, shares: int) -> Tensor:
        return flat[self.span].view(-1, *self.matrix).tensor_split(shares)[index]


class Optimiser:
    def __init__(self, model: nn.Module, config: Config, bf16: bool) -> None:
        self.recipe, self.adam_peak = config.train, peak_rate(config)
        self.dtype = torch.bfloat16 if bf16 else torch.float32
        layers = [module for module in model.modules() if isinstance(module, nn.Linear | nn.LSTM)]
        matrices = {parameter for layer in layers for parameter in layer.parameters() if parameter.dim() == 2}
        by_kind: dict[tuple[tuple[int, ...], bool], list[nn.Parameter]] = defaultdict(list)
        for parameter in model.parameters():
            by_muon = self.recipe.optimizer == "muon" and parameter in matrices
            by_kind[tuple(parameter.shape) if by_muon else (), parameter.dim() > 1].append(parameter)

        self.parameters = [parameter for group in by_kind.values() for parameter in group]
        self._names = {parameter: name for name, parameter in model.named_parameters()}
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.weights, self.parameters)  # They become views of it.
        self.state = {"mean": torch.zeros_like(self.weights), "variance": torch.zeros_like(self.weights)}
        self.groups, start = [], 0
        for kind, group in by_kind.items():
            end = start + sum(parameter.numel() for parameter in group)
            self.groups.append(_Group(slice(start, end), *kind))
            start = end

    def named(self, flat: Tensor) -> dict[str, Tensor]:
        """Views of a tensor that is laid out like the weights, under the names of the model's parameters."""
        parts = flat.split([parameter.numel() for parameter in self.parameters])
        return {self._names[each]: part.view_as(each) for each, part in zip(self.parameters, parts, strict=True)}

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], number: int, factor: float, index: int = 0, shares: int = 1) -> None:
        """Make update `number` along the sum of the flat `gradients`, on one share of the weights."""
        for group in self.groups:
            flats = (self.weights, self.state["mean"], self.state["variance"], *gradients)
            weights, mean, variance, gradient, *others = (group.share(flat, index, shares) for flat in flats)
            for other in others:
                gradient += other
            if group.matrix:
                self._muon(weights, gradient, mean, factor * self.recipe.muon_learning_rate)
            else:
                self._adam(weights, gradient, mean, variance, number, factor * self.adam_peak, group.decays)

    def _muon(self, weights: Tensor, gradient: Tensor, mean: Tensor, rate: float) -> None:
        # A dead unit's momentum would fade into denormal numbers, which some processors multiply very slowly.
        torch.hardshrink(mean.lerp_(gradient, 1 - _MUON_MOMENTUM), _NEGLIGIBLE, out=mean)
        direction = orthogonalised(gradient.lerp_(mean, _MUON_MOMENTUM), self.dtype)
        _, outputs, inputs = weights.shape
        weights.mul_(1 - rate * self.recipe.weight_decay).sub_(direction, alpha=rate * max(1, outputs / inputs) ** 0.5)

    def _adam(
        self, weights: Tensor, gradient: Tensor, mean: Tensor, variance: Tensor, number: int, rate: float, decays: bool
    ) -> None:
        adam(
            [weights],
            [gradient],
            [mean],
            [variance],
            [],
            [torch.tensor(number - 1.0, device=weights.device)],
            fused=True,
            decoupled_weight_decay=True,
            amsgrad=False,
            maximize=False,
            beta1=self.recipe.adam_beta1,
            beta2=self.recipe.adam_beta2,
            eps=self.recipe.adam_epsilon,
            lr=rate,
            weight_decay=self.recipe.weight_decay if decays else 0.0,
        )


def orthogonalised(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """[count, rows, columns] with every singular value brought near 1, by Newton–Schulz iteration."""
    x = (matrices / _norms(matrices)).to(dtype)
    tall = x.size(1) > x.size(2)
    for number, (a, b, c) in enumerate(_NEWTON_SCHULZ):
        gram = x.mT @ x if tall else x @ x.mT
        if number == 0:  # The Gram matrix gives a closer bound on the largest singular value, which saves a round.
            bound = _norms(gram.float())
            x, gram = x.mul_(bound.rsqrt().to(dtype)), gram.mul_(bound.reciprocal().to(dtype))
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, x, polynomial, beta=a) if tall else torch.baddbmm(x, polynomial, x, beta=a)
    return x.to(matrices.dtype)


def _norms(matrices: Tensor) -> Tensor:
    return matrices.flatten(1).norm(dim=1).clamp_min(1e-20)[:, None, None]
