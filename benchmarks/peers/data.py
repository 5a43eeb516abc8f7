"""Multi30k as every contestant reads it: `SPLIT.text.en` is plain text, and `SPLIT.en` is the same in BPE pieces."""

from collections.abc import Sequence
from pathlib import Path

import sacrebleu
import sentencepiece

from heedful.data.reading import read_corpus

from .bench import BenchmarkError, read_lines, write_lines

PIECES = 4000


def prepare(folder: Path) -> None:
    """Done once, and off the peers' clocks."""
    if (folder / "pieces").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    train, val, test = (_pairs(f"multi30k:{split}") for split in ("train", "val", "test2016"))
    bpe = _learn_pieces(train, folder)

    def by_length(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Spares the peers that translate in file order their padding."""
        return sorted(pairs, key=lambda pair: len(bpe.encode(pair[0])))

    # JoeyNMT and Sockeye save only when they validate, so there is a tiny set that costs no time.
    splits = {
        "train": train,
        "sample": train[::8],
        "val": by_length(val),
        "unseen": by_length(val + test),
        "tiny": val[:2],
    }
    for split, pairs in splits.items():
        for language, lines in zip(["en", "de"], zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"{split}.text.{language}", lines)
            write_lines(folder / f"{split}.{language}", [" ".join(bpe.encode(line, out_type=str)) for line in lines])
    write_lines(folder / "pieces", [bpe.id_to_piece(index) for index in range(3, PIECES)])


def count_tokens(path: Path) -> int:
    """Real tokens: every piece and each sentence's end mark, and no padding."""
    return sum(len(line.split()) + 1 for line in read_lines(path))


def join_pieces(lines: Sequence[str]) -> list[str]:
    return [line.replace(" ", "").replace("▁", " ").strip() for line in lines]


def bleu(translations: Sequence[str], folder: Path, split: str) -> float:
    references = read_lines(folder / f"{split}.text.de")
    if len(translations) != len(references):
        raise BenchmarkError(f"There are {len(translations):,} translations of {len(references):,} sentences.")
    return float(sacrebleu.corpus_bleu(translations, [references], force=True).score)


def _pairs(name: str) -> list[tuple[str, str]]:
    corpus = read_corpus(name)
    return list(zip(corpus.sources, corpus.targets, strict=True))


def _learn_pieces(pairs: list[tuple[str, str]], folder: Path) -> sentencepiece.SentencePieceProcessor:
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(side for pair in pairs for side in pair),
        model_prefix=folder / "bpe",
        model_type="bpe",
        vocab_size=PIECES,
        character_coverage=1.0,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(str(folder / "bpe.model"))
