"""Adam (section 5.3), and Muon (Jordan et al., 2024) for the layers' matrices.

Adam scales each weight's step by itself. Muon takes a matrix's momentum and brings all its singular values near 1, so
that rare directions are learned as fast as common ones.

All weights lie in one flat tensor, with matrices of one shape side by side. So an update is a few large operations
instead of hundreds of small ones, and threads can each take a share.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from heedful.config import Config
from heedful.ops.muon import compiled_muon_step, muon_step, suits_compiled_muon
from heedful.training.schedule import peak_rate


class _Group(NamedTuple):
    """Parameters that lie side by side and are updated alike."""

    span: slice  # Of the flat tensors.
    matrix: tuple[int, ...]  # The shape of each of Muon's matrices; empty for Adam.
    decays: bool

    def share(self, flat: Tensor, index: int, shares: int) -> Tensor:
        return flat[self.span].view(-1, *self.matrix).tensor_split(shares)[index]


class Optimiser:
    """It takes over the storage of the model's parameters: afterwards they are views of `weights`."""

    def __init__(self, model: nn.Module, config: Config, bf16: bool) -> None:
        self.recipe = config.train
        self.adam_peak = peak_rate(config)
        self.bf16 = bf16
        layers = [module for module in model.modules() if isinstance(module, nn.Linear | nn.LSTM)]
        matrices = {parameter for layer in layers for parameter in layer.parameters() if parameter.dim() == 2}
        self._names = {parameter: name for name, parameter in model.named_parameters() if parameter.requires_grad}
        by_kind: dict[tuple[tuple[int, ...], bool], list[nn.Parameter]] = defaultdict(list)
        for parameter in self._names:
            by_muon = self.recipe.optimizer == "muon" and parameter in matrices
            matrix = tuple(parameter.shape) if by_muon else ()
            decays = parameter.dim() > 1
            by_kind[matrix, decays].append(parameter)

        self.parameters = [parameter for group in by_kind.values() for parameter in group]
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.weights, self.parameters)
        self.state = {"mean": torch.zeros_like(self.weights), "variance": torch.zeros_like(self.weights)}
        self.groups = []
        start = 0
        for kind, group in by_kind.items():
            end = start + sum(parameter.numel() for parameter in group)
            self.groups.append(_Group(slice(start, end), *kind))
            start = end
        # Decided here, so that two threads do not both compile the kernels.
        may_compile = self.recipe.kernels and self.weights.is_cpu
        self._compiled = {matrix for matrix, _ in by_kind if may_compile and matrix and suits_compiled_muon(matrix)}

    def named(self, flat: Tensor) -> dict[str, Tensor]:
        """Views of a tensor that is laid out like the weights, under the names of the model's parameters."""
        parts = flat.split([parameter.numel() for parameter in self.parameters])
        return {self._names[each]: part.view_as(each) for each, part in zip(self.parameters, parts, strict=True)}

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], number: int, factor: float, index: int = 0, shares: int = 1) -> None:
        """Make update `number` along the sum of the flat `gradients`, at `factor` times the peak learning rates.

        Only share `index` of the weights is updated. The gradients are used up.
        """
        recipe = self.recipe
        for group in self.groups:
            weights = group.share(self.weights, index, shares)
            mean = group.share(self.state["mean"], index, shares)
            gradient, *others = (group.share(flat, index, shares) for flat in gradients)
            for other in others:
                gradient += other
            if group.matrix:
                update = compiled_muon_step if group.matrix in self._compiled else muon_step
                rate = factor * recipe.muon_learning_rate
                decay = recipe.weight_decay
                update(weights, gradient, mean, rate, decay, recipe.muon_momentum, self.bf16, recipe.muon_rounds)
            else:
                variance = group.share(self.state["variance"], index, shares)
                self._adam(weights, gradient, mean, variance, number, factor * self.adam_peak, group.decays)

    def _adam(
        self, weights: Tensor, gradient: Tensor, mean: Tensor, variance: Tensor, number: int, rate: float, decays: bool
    ) -> None:
        # torch.optim calls this same kernel, but first imports its compiler, which takes over a second.
        torch._fused_adamw_(
            [weights],
            [gradient],
            [mean],
            [variance],
            [],
            [torch.full((), float(number), device=weights.device)],
            amsgrad=False,
            maximize=False,
            beta1=self.recipe.adam_beta1,
            beta2=self.recipe.adam_beta2,
            eps=self.recipe.adam_epsilon,
            lr=rate,
            weight_decay=self.recipe.weight_decay if decays else 0.0,
        )
