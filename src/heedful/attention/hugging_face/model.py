"""A Hugging Face encoder, decoder or translator as an `ObservedModel`."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from heedful.attention.from_tensors import decoder_steps, stacked
from heedful.attention.hugging_face.gates import gate
from heedful.attention.limits import NO_TARGET, SHOWN_CUT, check_size, check_text
from heedful.attention.maps import MAX_SHOWN, NO_WORD, Alternative, AttentionMaps, Kind, Reading, as_alternatives
from heedful.attention.observed_model import ObservedModel, Weights
from heedful.data.corpus import Corpus
from heedful.data.languages import language_of
from heedful.data.normalising import normalise
from heedful.data.reading import read_corpus
from heedful.errors import HeedfulError
from heedful.search.hugging_face.framed import FramedNetwork
from heedful.search.hugging_face.pieces import Frame, Pieces
from heedful.search.hugging_face.searcher import HuggingFaceSearcher
from heedful.text.decoding import Decoding
from heedful.text.hypotheses import best, listed
from heedful.text.searcher import Search
from heedful.text.translator import Lines, Translation, Translator
from heedful.text.words import Floats, Side, Span, Text, group_into_words

_BARE = Frame([], [])
_UNKNOWN = "This model has no piece for some of the characters. In their place it reads its mark for unknown text."


class HuggingFaceModel(ObservedModel):
    """Its hooks and its tokenizer are shared by all threads, so they take turns."""

    def __init__(self, framed: FramedNetwork) -> None:
        self.framed = framed
        self._pieces = framed.pieces
        self._source_frame = framed.source_frame
        self._target_frame = framed.target_frame
        self._turn = framed.turn
        self.translates = framed.translates
        self.measurable = True
        self.tokenised = False
        self.pair = framed.pair
        self.reads_english = language_of(self.pair[0] or "en") == "en"
        self.most_pieces = framed.most_pieces
        self._only_kind: Kind | None = None if self.translates else "encoder" if framed.only_encodes else "decoder"

        source, target = ([pieces.encode("a")[0]] for pieces in (self._pieces["source"], self._pieces["target"]))
        weights = self._forward(source, target)[0]
        self.shape = {kind: (len(layers), layers[0].size(1)) for kind, layers in weights.items()}

    def mark_name(self, kind: Kind) -> str:
        if kind == "decoder" or not self._source_frame.before:
            return super().mark_name(kind)
        return "marks and prefix" if self.translates else "start and end marks"

    def read(self, text: str, target: str | None) -> Reading:
        if target is not None and not self.translates:
            raise HeedfulError(NO_TARGET)
        with self._turn:
            if self._only_kind == "decoder":
                return self._observe([], self._shown(text, "text", "target"), [], [])
            source = self._shown(text, "text", "source")
            if not self.translates:
                return self._observe(source, [], [], [])
            given = None if target is None else self._shown(target, "target", "target")
            searcher = HuggingFaceSearcher(self.framed)
            beam = searcher.traits.beam
            [first] = best(searcher, [source], beam)
            [others] = searcher.hypotheses([source], Search(beam, count=beam))
            found = listed(searcher, first, others)
            warnings = []
            if given is None and len(found[0].tokens) >= searcher.most_pieces(source):
                warnings.append("The translation reached its length limit, and may be cut short.")
            written = found[0].tokens if given is None else given
            return self._observe(source, written, as_alternatives(found, self._pieces["target"].text), warnings)

    def n_best(self, lines: Lines, count: int) -> list[list[Translation]]:
        return Translator(HuggingFaceSearcher(self.framed)).translations(lines, Decoding(count=count))

    def translate_greedily(self, sources: Sequence[Text]) -> list[str]:
        found = HuggingFaceSearcher(self.framed).search([source.ids for source in sources], Search(beam=1))
        return [self._pieces["target"].text(pieces) for [pieces] in found]

    def read_corpus(self, spec: str, pair: str | None, encoding: str | None, split: str = "test") -> Corpus:
        own = "-".join(self.pair) if all(self.pair) else None
        return read_corpus(spec, pair=pair or own, encoding=encoding, split=split)

    def untrained(self) -> "HuggingFaceModel":
        network = self.framed.network
        twin = copy.copy(self.framed)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            twin.network = type(network)(network.config).to(twin.backend.device).eval()
        twin.network.generation_config = network.generation_config
        return HuggingFaceModel(twin)

    def _split(self, text: str, words: Sequence[Span], side: Side) -> Text:
        with self._turn:
            ids, pieces = self._pieces[side].encode(text)
        return Text(ids, pieces, list(words) if len(ids) <= self.most_pieces else [])

    @contextmanager
    def _gated(self, scales: dict[Kind, Tensor]) -> Iterator[None]:
        with self._turn, gate(self.framed.network, scales, self._only_kind):
            yield

    def _batch_weights(
        self, sources: list[list[int]], targets: list[list[int]], kinds: Sequence[Kind], strongest_mark: bool
    ) -> list[Weights]:
        by_layer = self._forward(sources, targets, only_encoder=set(kinds) == {"encoder"})[0]
        found: list[Weights] = [{} for _ in sources]
        for kind in kinds:
            padded = torch.stack(by_layer[kind], dim=1).float().cpu().numpy()
            for weights, of_pair, source, target in zip(found, padded, sources, targets, strict=True):
                weights[kind] = self._with_one_mark(kind, of_pair, len(source), len(target), strongest_mark)
        return found

    def _with_one_mark(self, kind: Kind, padded: Floats, source: int, target: int, strongest: bool) -> Floats:
        """One pair's weights in the layout of Heedful's own models, for so many source and target pieces."""
        source_start = len(self._source_frame.before)
        target_start = len(self._target_frame.before)
        if kind == "encoder":
            last = source_start + source + len(self._source_frame.after) - 1
            rows = padded[:, :, [*range(source_start, source_start + source), last]]
        else:
            rows = padded[:, :, target_start - 1 : target_start + target]
        start, count = (target_start, target) if kind == "decoder" else (source_start, source)
        on_text = rows[..., start : start + count]
        marks = np.concatenate([rows[..., :start], rows[..., start + count :]], axis=-1)
        on_marks = marks.max(-1, keepdims=True) if strongest else marks.sum(-1, keepdims=True)
        return np.concatenate([on_marks, on_text] if kind == "decoder" else [on_text, on_marks], axis=-1)

    def _batch_log_probabilities(self, sources: list[list[int]], targets: list[list[int]]) -> list[list[float]]:
        return self.framed.log_probabilities(sources, targets)

    @torch.inference_mode()
    def _forward(
        self, sources: list[list[int]], targets: list[list[int]], only_encoder: bool = False
    ) -> tuple[dict[Kind, list[Tensor]], Any]:
        """Each kind's weights, a [batch, head, query, key] for each layer, and the logits if there is a decoder."""
        source, target = self.framed.inputs(sources, targets)
        with self._turn, self.framed.backend.autocast():
            if self._only_kind == "decoder":
                output = self.framed.network(**target, output_attentions=True, use_cache=False)
                return {"decoder": list(output.attentions)}, output.logits
            if only_encoder or not self.translates:
                encoder = self.framed.network.get_encoder() if self.translates else self.framed.network
                return {"encoder": list(encoder(**source, output_attentions=True).attentions)}, None
            output = self.framed.network(
                **source, decoder_input_ids=target["input_ids"], output_attentions=True, use_cache=False
            )
        weights: dict[Kind, list[Tensor]] = {
            "encoder": list(output.encoder_attentions),
            "decoder": list(output.decoder_attentions),
            "cross": list(output.cross_attentions),
        }
        return weights, output.logits

    def _readable(self, text: str, name: str, side: Side) -> list[int]:
        """The ids of a text that the model has positions for. `name` names it in a refusal."""
        check_text(text, name)
        ids = self._pieces[side].encode(normalise(text))[0]
        if len(ids) > self.most_pieces:
            raise HeedfulError(
                f"The {name} has {len(ids):,} pieces, but this model reads at most {self.most_pieces:,}. Give less."
            )
        return ids

    def _shown(self, text: str, name: str, side: Side) -> list[int]:
        """As `_readable`, for a text that must also fit the explorer."""
        ids = self._readable(text, name, side)
        if not ids:
            raise HeedfulError(f"This model's tokenizer drops all of the {name}. Give a sentence.")
        marks = self._source_frame.around([]) if side == "source" else self._target_frame.before
        check_size(len(ids) + len(marks), name)
        return ids

    def _observe(
        self, source: list[int], written: list[int], alternatives: list[Alternative], warnings: list[str]
    ) -> Reading:
        """A side that the model does not have is one mark, as it is for Heedful's own models."""
        start = self._target_frame.before
        if len(start) + len(written) > MAX_SHOWN:
            written = written[: MAX_SHOWN - len(start)]
            warnings = [*warnings, SHOWN_CUT]
        of_source = self._pieces["source"]
        of_target = self._pieces["target"]
        if any(map(of_source.is_unknown, source)) or any(map(of_target.is_unknown, written)):
            warnings = [*warnings, _UNKNOWN]
        weights, logits = self._forward([source], [written])
        source_frame = self._source_frame if source else _BARE
        target_frame = _BARE if logits is None else Frame(start, [])
        source_tokens, source_words, source_word_of = _side(of_source, source, source_frame)
        target_tokens, target_words, target_word_of = _side(of_target, written, target_frame)
        maps = AttentionMaps(
            source=of_source.text(source),
            target=of_target.text(written),
            source_tokens=source_tokens or ["</s>"],
            target_tokens=target_tokens or ["<s>"],
            source_words=source_words,
            target_words=target_words,
            source_word_of=source_word_of or [NO_WORD],
            target_word_of=target_word_of or [NO_WORD],
            encoder=stacked(weights.get("encoder", [])),
            decoder=stacked(weights.get("decoder", [])),
            cross=stacked(weights.get("cross", [])),
            vectors={},
            position_base=None,
        )
        following = self._target_frame.around(written)[1:]
        steps = [] if logits is None else decoder_steps(logits[0], following, of_target.labels)
        return Reading(maps, steps, alternatives, warnings)


def _side(pieces: Pieces, ids: list[int], frame: Frame) -> tuple[list[str], list[str], list[int]]:
    """The pieces' labels, the words, and the word that each piece is in. A task's prefix counts as marks."""
    words, word_of = group_into_words(pieces.spellings([piece for piece in ids if not pieces.is_mark(piece)]))
    remaining = iter(word_of)
    of_text = [NO_WORD if pieces.is_mark(piece) else next(remaining) for piece in ids]
    framed = [*[NO_WORD] * len(frame.before), *of_text, *[NO_WORD] * len(frame.after)]
    return pieces.labels(frame.around(ids)), words, framed
