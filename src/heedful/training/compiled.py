"""The stock Transformer's loss and gradient by the compiled kernels, in place of PyTorch's many small operations.

The plain twin is the model itself. Before training, both are run on a small batch, and the kernels are used only if
they agree. So a change that you make to `models/transformer.py` is always trained, though at PyTorch's speed.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from heedful.backend import Backend
from heedful.config import ModelConfig
from heedful.data.batches import Batch
from heedful.data.tokens import END, PAD, START, Pairs, Sentences
from heedful.errors import log
from heedful.models.protocol import Network
from heedful.models.transformer import Transformer
from heedful.ops.dropout import seeded_generator
from heedful.ops.kernels.build import library, processor_features
from heedful.ops.kernels.structures import Loss, Step, call, has_whole_vectors, stock_sizes
from heedful.ops.loss import fused_loss
from heedful.ops.sampling import Sample

_WIDEST_WITH_AMX = 256  # PyTorch multiplies on Intel's matrix units and the kernels do not. Wide models need them.
_TRIAL_LENGTHS = (3, 40), (37, 5)  # Of the sources and the targets that the kernels are checked on.


class CompiledLoss:
    """Call it as `Translation.forward` is called. Autograd sees one operation, from the parameters to the loss."""

    def __init__(self, model: Transformer, config: ModelConfig) -> None:
        self.model = model
        self.config = config
        self.parameters = list(model.parameters())
        self.sizes = [parameter.numel() for parameter in self.parameters]
        self._positions = torch.empty(0)

    @staticmethod
    def of(model: Network, config: ModelConfig, backend: Backend) -> "CompiledLoss | None":
        """None unless the kernels compute this very model."""
        if not isinstance(model, Transformer) or model.parts or not _suits(config, backend) or library() is None:
            return None
        compiled = CompiledLoss(model, config)
        if compiled._has_stock_parameters() and compiled._agrees_with_model():
            return compiled
        log.warning("The model's code is not the stock Transformer's, so it is trained without the fast kernels.")
        return None

    def __call__(
        self, data: Pairs, smoothing: float, r_drop: float, sample: Sample | None, bf16: bool
    ) -> tuple[Tensor, Tensor]:
        """The loss and the NLL, summed over the tokens. With R-Drop they are summed over two draws of dropout."""
        loss, nll, gradient = self._run(data, smoothing, r_drop, sample, bf16)
        shapes = [parameter.shape for parameter in self.parameters]
        return _KnownGradient.apply(loss, gradient, self.sizes, shapes, *self.parameters), torch.tensor(nll)  # type: ignore[no-untyped-call]

    def _run(
        self, data: Pairs, smoothing: float, r_drop: float, sample: Sample | None, bf16: bool
    ) -> tuple[float, float, Tensor]:
        sources, targets = data
        copies = 2 if r_drop else 1
        source, source_starts = sources.end_to_end(copies)
        target_out, target_starts = targets.end_to_end(copies)
        target_in = np.roll(target_out, 1)
        target_in[target_starts[:-1]] = START
        right = target_out if sample is None else np.searchsorted(sample.pieces.numpy(), target_out)
        positions = self._positions_up_to(max(sources.lengths.max(), targets.lengths.max()) + 1)
        weights = np.array([parameter.data_ptr() for parameter in self.parameters], dtype=np.uint64)
        gradient = torch.zeros(sum(self.sizes))

        step = Step.of(
            self.config,
            bf16=bf16,
            dropout=self.model.embedding.dropout.p if self.model.training else 0,
            seed=seeded_generator().bit_generator.random_raw(),
            weights=weights.ctypes.data,
            gradient=gradient.data_ptr(),
            positions=positions.data_ptr(),
            sentences=copies * len(sources),
            source=source.ctypes.data,
            source_starts=source_starts.ctypes.data,
            target=target_in.ctypes.data,
            target_starts=target_starts.ctypes.data,
        )
        vocabulary = len(self.model.output_weight)
        loss = Loss(vocabulary, right.ctypes.data, competing=vocabulary, smoothing=smoothing, r_drop=r_drop)
        if sample is not None:
            loss.competing = len(sample.pieces)
            loss.sample = sample.pieces.data_ptr()
            loss.log_weights = sample.log_weights.data_ptr()
        call("transformer_step", step, loss)
        return loss.loss, loss.nll, gradient

    def _positions_up_to(self, length: int) -> Tensor:
        positions = self._positions  # Another thread may replace it meanwhile.
        if len(positions) < length:
            positions = self._positions = self.model.embedding.positions(2 * int(length)).detach().contiguous()
        return positions

    def _has_stock_parameters(self) -> bool:
        expected = stock_sizes(self.config, len(self.model.output_weight))
        plain = all(each.requires_grad and each.dtype == torch.float32 for each in self.parameters)
        # A dropout more or less would not show in the comparison, which is made without dropout.
        dropouts = sum(isinstance(module, torch.nn.Dropout) for module in self.model.modules())
        sublayers = 2 * self.config.encoder_layers + 3 * self.config.decoder_layers
        return plain and self.sizes == expected and dropouts == 1 + sublayers

    @torch.enable_grad()
    def _agrees_with_model(self) -> bool:
        generator = np.random.default_rng(0)
        vocabulary = len(self.model.output_weight)
        sources, targets = (
            Sentences.of(generator.integers(END + 1, vocabulary, length) for length in lengths)
            for lengths in _TRIAL_LENGTHS
        )
        batch = Batch.of(sources, targets)
        real = batch.target_out != PAD
        was_training = self.model.training
        self.model.eval()
        hidden = self.model.hidden_states(batch.source, batch.target_in)[real]
        loss, _ = fused_loss(hidden, self.model.output_weight, batch.target_out[real], smoothing=0.1)
        _, _, gradient = self._run((sources, targets), smoothing=0.1, r_drop=0, sample=None, bf16=False)
        self.model.train(was_training)
        parts = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        expected = torch.cat([part.flatten() for part in parts])
        return bool((gradient - expected).norm() <= 2e-3 * expected.norm())


class _KnownGradient(torch.autograd.Function):
    """A loss whose gradient has been worked out already, for all the parameters end to end."""

    @staticmethod
    def forward(
        ctx: Any, loss: float, gradient: Tensor, sizes: list[int], shapes: list[torch.Size], *_: Tensor
    ) -> Tensor:
        ctx.known = gradient, sizes, shapes
        return torch.tensor(loss)

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradient, sizes, shapes = ctx.known
        parts = gradient.mul_(scale).split(sizes)
        return None, None, None, None, *map(Tensor.view, parts, shapes)


def _suits(config: ModelConfig, backend: Backend) -> bool:
    if backend.device.type != "cpu" or config.positions == "learned":
        return False
    if backend.bf16 and "amx_bf16" in processor_features() and config.d_model > _WIDEST_WITH_AMX:
        return False
    return has_whole_vectors(config)
