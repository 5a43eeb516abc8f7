"""Run one sentence pair through one of Heedful's models, and keep what its heads did."""

from collections.abc import Sequence

import torch
from torch import Tensor

from heedful.attention.from_tensors import decoder_steps, stacked
from heedful.attention.limits import NO_TARGET, SHOWN_CUT, check_size, check_text
from heedful.attention.maps import KINDS, MAX_SHOWN, NO_WORD, AttentionMaps, Kind, Reading, Vectors, as_alternatives
from heedful.config import ModelConfig
from heedful.data.languages import language_of
from heedful.data.tokens import END, START
from heedful.data.vocabulary import Vocabulary
from heedful.errors import HeedfulError
from heedful.models.hooks import Call, record
from heedful.ops.attention import attention_weights
from heedful.runs.loaded import LoadedModel
from heedful.search.engine_searcher import EngineSearcher
from heedful.search.language_model import LanguageModel
from heedful.search.pieces import TorchSearcher
from heedful.text.hypotheses import best_and_alternatives
from heedful.text.segments import cut_line
from heedful.text.words import group_into_words


def attention_maps(loaded: LoadedModel, text: str, target: str | None = None) -> AttentionMaps:
    """Only the maps of `read_sentence`."""
    return read_sentence(loaded, text, target).maps


@torch.inference_mode()
def read_sentence(
    loaded: LoadedModel, text: str, target: str | None = None, engine: EngineSearcher | None = None
) -> Reading:
    """A translator's decoder reads `target`, or else its own translation. Other models have one stack, for `text`."""
    pieces = _pieces(loaded.vocabulary, text, "text")
    warnings = []
    if loaded.vocabulary.unknown_share(loaded.vocabulary.normalise(text)) > 0.5:
        warnings.append("Most of this text's characters are unknown to the model. Expect nonsense.")
    if loaded.description.kind == "translation":
        return _read_pair(TorchSearcher.of(loaded), engine, text, pieces, target, warnings)
    if target is not None:
        raise HeedfulError(NO_TARGET)
    if loaded.description.kind == "language":
        maps, hidden = _observe(loaded, [], pieces[1:])  # The first piece is a space that the vocabulary adds.
        steps = decoder_steps(_logits(loaded, hidden), pieces[1:], loaded.vocabulary.labels)
        return Reading(maps, steps, [], warnings)
    return Reading(_observe(loaded, pieces, [])[0], [], [], warnings)


def _read_pair(
    translator: TorchSearcher,
    engine: EngineSearcher | None,
    text: str,
    source: list[int],
    target: str | None,
    warnings: list[str],
) -> Reading:
    given = None if target is None else _pieces(translator.vocabulary, target, "target")
    source, warning = _as_one_sentence(translator, text, source)
    warnings = [*warnings, *warning]
    beam = translator.config.search.beam
    searcher = engine or translator
    hypotheses = best_and_alternatives(searcher, source, beam, side_by_side=searcher.computer().threads > 1)
    own = hypotheses[0].tokens if hypotheses else []
    written = own if given is None else given
    if len(written) >= MAX_SHOWN:
        written = written[: MAX_SHOWN - 1]
        warnings.append(SHOWN_CUT)
    maps, hidden = _observe(translator, source, written)
    steps = decoder_steps(_logits(translator, hidden), [*written, END], translator.vocabulary.labels)
    return Reading(maps, steps, as_alternatives(hypotheses, translator.text), warnings)


def _as_one_sentence(translator: TorchSearcher, text: str, pieces: list[int]) -> tuple[list[int], list[str]]:
    """The pieces to read, and at most one warning on how that differs from what `translate` would do."""
    longest = translator.description.longest_source
    language = language_of(translator.description.pair[0])
    sentences = cut_line(translator.vocabulary.normalise(text), translator.encode, language, MAX_SHOWN).segments
    sentences = [segment for segment in sentences if not segment.kept]
    if len(sentences) > 1:
        return pieces, [
            f"This text has {len(sentences)} sentences or parts. `heedful translate` takes them one at a time, but "
            "here the model reads them as one, so it may leave some out."
        ]
    if len(pieces) > longest:
        return pieces, [
            f"This text has {len(pieces)} pieces, and the model was trained on at most {longest}. "
            "Here it reads them all at once, so it may leave some out."
        ]
    if sentences and sentences[0].shouted:
        return translator.vocabulary.encode(sentences[0].with_items), ["The model reads this text in lower case."]
    return pieces, []


def _observe(loaded: LoadedModel, source: list[int], written: list[int]) -> tuple[AttentionMaps, Tensor]:
    """The maps of one forward pass, and its last hidden states."""
    vocabulary = loaded.vocabulary
    if loaded.description.kind == "language":
        line_break = int(LanguageModel.of(loaded).encode("")[0])
        inputs = [[line_break, *written]]
    else:
        inputs = [[*source, END], [START, *written]]
    read = getattr(loaded.model, "hidden_states", loaded.model)
    with record(loaded.model) as calls, loaded.backend.autocast():
        output = read(*(torch.tensor([ids], device=loaded.backend.device) for ids in inputs))
    hidden = output[0] if isinstance(output, tuple) else output  # Transformer-XL also returns its memory.
    weights = {kind: stacked([call.weights() for call in calls[kind]]) for kind in KINDS}
    explained = [kind for kind in KINDS if calls[kind] and all(map(_follows_equation_1, calls[kind]))]
    source_words, source_word_of = _words(vocabulary, source)
    target_words, target_word_of = _words(vocabulary, written)
    maps = AttentionMaps(
        source=loaded.text(source),
        target=loaded.text(written),
        source_tokens=vocabulary.labels([*source, END]),
        target_tokens=vocabulary.labels([START, *written]),
        source_words=source_words,
        target_words=target_words,
        source_word_of=[*source_word_of, NO_WORD],
        target_word_of=[NO_WORD, *target_word_of],
        encoder=weights["encoder"],
        decoder=weights["decoder"],
        cross=weights["cross"],
        position_base=_position_base(loaded),
        d_model=loaded.config.model.d_model,
        vectors={kind: _vectors(calls[kind], kind, loaded.config.model) for kind in explained},
    )
    return maps, hidden


def _follows_equation_1(call: Call) -> bool:
    """Whether the queries, the keys and any bias explain the weights. With a part such as a window, they do not."""
    expected = attention_weights(call.query.float(), call.key.float(), call.allowed)
    return torch.allclose(call.weights().float(), expected, atol=1e-4)


def _vectors(calls: Sequence[Call], kind: Kind, config: ModelConfig) -> Vectors:
    biases = [call.allowed.nan_to_num(neginf=0) for call in calls if call.allowed.is_floating_point()]
    return Vectors(
        query=stacked([call.query for call in calls]),
        key=stacked([call.key for call in calls]),
        value=stacked([call.value for call in calls]),
        bias=stacked(biases) if biases else None,
        is_normalised=config.qk_norm,
        is_turned=config.positions == "rotary" and kind != "cross",
        heads_a_group=config.heads_a_group,
        is_gated=config.attention_gate,
    )


def _position_base(loaded: LoadedModel) -> float | None:
    """The base of the model's sinusoids, or None if it has other positions."""
    settings = loaded.config.model
    replaced = "positions" in getattr(loaded.model, "parts", {})
    return settings.position_base if settings.positions == "sinusoidal" and not replaced else None


def _logits(loaded: LoadedModel, hidden: Tensor) -> Tensor:
    """[position, piece], for the one sentence in the batch."""
    return loaded.model.logits(hidden[0].float())


def _pieces(vocabulary: Vocabulary, text: str, side: str) -> list[int]:
    """The ids of a text that is neither empty nor too long to show."""
    check_text(text, side)
    pieces = vocabulary.encode(vocabulary.normalise(text))
    check_size(len(pieces) + 1, side)
    return pieces


def _words(vocabulary: Vocabulary, pieces: Sequence[int]) -> tuple[list[str], list[int]]:
    return group_into_words([vocabulary.spelling(piece) for piece in pieces])
