"""Batched beam search (section 6.1) for any `EncoderDecoder`."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from heedful.data.tokens import END, PAD, START, UNKNOWN
from heedful.models.protocol import EncoderDecoder
from heedful.ops.top import fast_top


class Hypothesis(NamedTuple):
    score: float  # The log-probability, END included, over the length penalty.
    tokens: list[int]  # Without START and END.


def length_penalty(length: int, alpha: float) -> float:
    """Wu et al. (2016), equation 14. Each token lowers the probability, so without this the shortest would win."""
    return math.pow((5 + length) / 6, alpha)


@torch.inference_mode()
def beam_search(
    model: EncoderDecoder[Any],
    source: Tensor,
    max_pieces: list[int],
    *,
    beam: int,
    alpha: float,
    n_best: int = 1,
    forbid_repeats: bool = False,
) -> list[list[Hypothesis]]:
    """The `n_best` translations of each source, best first, each of at most `max_pieces` pieces.

    Each step keeps the `beam` likeliest continuations of a sentence, and sets aside those that have ended. A sentence
    leaves the batch when no open hypothesis can still enter its n-best list. With a beam of 1 this is greedy search.
    """
    device = source.device
    finished: list[list[Hypothesis]] = [[] for _ in max_pieces]
    sentences = list(range(len(source)))  # Those still open. Each has the same number of consecutive rows.
    state = model.start(source)
    prefixes = torch.full((len(source), 1), START, device=device)  # [row, position]
    scores = torch.zeros(len(source), 1, device=device)  # [sentence, hypothesis]

    while True:
        length, width = prefixes.size(1), scores.size(1)
        hidden, state = model.step(prefixes[:, -1], state)
        # Sum in float32: in bfloat16, -20 + -0.05 is still -20.
        logits = (hidden @ model.output_weight.T).float()
        log_probabilities = torch.log_softmax(logits, -1, out=logits)
        log_probabilities[:, [PAD, UNKNOWN, START]] = -math.inf
        if forbid_repeats:
            log_probabilities.scatter_(1, _repeating_tokens(prefixes), -math.inf)
        for index, sentence in enumerate(sentences):
            if length > max_pieces[sentence]:
                log_probabilities[index * width : (index + 1) * width, END + 1 :] = -math.inf

        scores, parents, tokens = _best_continuations(scores, log_probabilities, beam)
        ended = (tokens == END) & scores.isfinite()
        ends = zip(
            ended.nonzero()[:, 0].tolist(), scores[ended].tolist(), prefixes[parents[ended], 1:].tolist(), strict=True
        )
        for index, score, pieces in ends:
            best = finished[sentences[index]]
            best.append(Hypothesis(score / length_penalty(length, alpha), pieces))
            best[:] = sorted(best, key=lambda hypothesis: -hypothesis.score)[:n_best]
        scores = scores.masked_fill(ended, -math.inf)

        still_open = []
        for index, (sentence, score) in enumerate(zip(sentences, scores.amax(1).tolist(), strict=True)):
            to_beat = finished[sentence][-1].score if len(finished[sentence]) == n_best else -math.inf
            if score / length_penalty(max_pieces[sentence] + 1, alpha) > to_beat:
                still_open.append(index)
        if not still_open:
            return finished
        if len(still_open) < len(sentences):
            sentences = [sentences[index] for index in still_open]
            scores, parents, tokens = scores[still_open], parents[still_open], tokens[still_open]
        state = state.select(parents.flatten())
        prefixes = torch.cat([prefixes[parents.flatten()], tokens.view(-1, 1)], dim=1)


def _best_continuations(scores: Tensor, log_probabilities: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    """Scores, the rows that they continue, and the new tokens, each [sentence, hypothesis]."""
    sentences, width = scores.shape
    each = min(beam, log_probabilities.size(1))
    steps, tokens = fast_top(log_probabilities, each)
    totals = (scores.view(-1, 1) + steps).view(sentences, -1)
    scores, chosen = totals.topk(min(beam, width * each))
    first_rows = width * torch.arange(sentences, device=scores.device)[:, None]
    return scores, first_rows + chosen // each, tokens.view(sentences, -1).gather(1, chosen)


def _repeating_tokens(prefixes: Tensor) -> Tensor:
    """[row, any]: the last token, and those that have followed it before; PAD elsewhere."""
    followers = prefixes[:, 1:].masked_fill(prefixes[:, :-1] != prefixes[:, -1:], PAD)
    tokens = torch.cat([followers, prefixes[:, -1:]], dim=1)
    return tokens.masked_fill(tokens == END, PAD)
