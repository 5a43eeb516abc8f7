"""Beam search with the stock Transformer by the compiled kernels. Its plain twin is `search.beam_search`.

It finds the same translations. It is faster because a step is no longer hundreds of small PyTorch operations, and
because hypotheses share the keys and values of their common start, so that no cache is copied.
"""

import math
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import nn

from heedful.config import ModelConfig
from heedful.data.batches import group_by_length
from heedful.data.tokens import END, START, Integers, Sentences
from heedful.inference.search import NATS_BEHIND, PIECES_AHEAD, Hypothesis, NBestList, length_penalty
from heedful.models.protocol import Network
from heedful.models.transformer import Transformer
from heedful.ops.kernels.build import library
from heedful.ops.kernels.structures import Finish, Search, Step, call, has_whole_vectors, stock_sizes
from heedful.runs.loaded import LoadedModel


def can_compile(loaded: LoadedModel) -> bool:
    """Whether the kernels can read this model's weights, and no part or hook of the user's would be passed over."""
    model = loaded.model
    config = loaded.config.model
    if type(model) is not Transformer or model.parts or loaded.backend.bf16:
        return False
    parameters = list(model.parameters())
    sizes = [parameter.numel() for parameter in parameters]
    return (
        has_whole_vectors(config)
        and sizes == stock_sizes(config, len(loaded.vocabulary))
        and all(each.is_cpu and each.dtype == torch.float32 and each.is_contiguous() for each in parameters)
        and not any(module.training or _is_hooked(module) for module in model.modules())
        and library() is not None
    )


def compiled_search(
    model: Network,
    config: ModelConfig,
    sources: Sentences,
    max_pieces: list[int],
    *,
    beam: int,
    alpha: float,
    batch_tokens: int,
    n_best: int = 1,
    forbid_repeats: bool = False,
    identity: Callable[[list[int]], Hashable] = tuple,
) -> list[list[Hypothesis]]:
    """What `beam_search` gives, for any number of sources.

    The kernel uses one core, so each of PyTorch's threads takes batches of its own.
    """
    assert isinstance(model, Transformer)
    limits = np.array(max_pieces)
    longest = int(max(limits.max(), sources.lengths.max())) + 1
    positions = model.embedding.positions(longest).detach().contiguous()
    penalties = np.array([length_penalty(length, alpha) for length in range(longest + 1)], dtype=np.float64)
    weights = np.array([parameter.data_ptr() for parameter in model.parameters()], dtype=np.uint64)
    finished = [NBestList(n_best, identity) for _ in max_pieces]

    def search_batch(rows: Integers) -> None:
        def finish(sentence: int, pieces: Any, length: int, total: float) -> float:
            return finished[rows[sentence]].enter(Hypothesis.of(pieces[:length], total, alpha))

        source, source_starts = sources.select(rows).end_to_end()
        own_limits = limits[rows]
        step = Step.of(
            config,
            weights=weights.ctypes.data,
            positions=positions.data_ptr(),
            sentences=len(rows),
            source=source.ctypes.data,
            source_starts=source_starts.ctypes.data,
        )
        search = Search(
            vocabulary=len(model.output_weight),
            start=START,
            end=END,
            beam=beam,
            n_best=n_best,
            forbid_repeats=forbid_repeats,
            pieces_ahead=math.ceil(PIECES_AHEAD * beam),
            nats_behind=NATS_BEHIND * beam,
            length_penalties=penalties.ctypes.data,
            limits=own_limits.ctypes.data,
            finish=Finish(finish),
        )
        call("beam_search", step, search)

    threads = torch.get_num_threads()
    tokens = int(sources.lengths.sum()) + len(sources)
    # Threads start on the longest sentences, so that they finish at about the same time.
    batches = group_by_length(sources.lengths, sources.lengths, min(batch_tokens, math.ceil(tokens / threads)))[::-1]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(search_batch, batches))
    return [each.ranked() for each in finished]


def _is_hooked(module: nn.Module) -> bool:
    """Whether a hook on the module acts in this thread. Those of `attention.hooks` act in their owner's alone."""
    thread = threading.get_ident()
    hooks = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    return any(getattr(hook, "owner_thread", thread) == thread for hook in hooks)
