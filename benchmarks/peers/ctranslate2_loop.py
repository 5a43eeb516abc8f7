"""`ctranslate2_loop.py EXPORT SOURCE OUTPUT BEAM THREADS` translates a file with an exported model."""

import sys
from pathlib import Path

# CTranslate2 imports these for its converters if it can. Their seconds of start-up would only blur the timing.
sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]

import ctranslate2  # noqa: E402
import sentencepiece  # noqa: E402


def translate(export: Path, lines: list[str], beam: int, threads: int) -> list[str]:
    bpe = sentencepiece.SentencePieceProcessor(str(export / "sentencepiece.model"))
    translator = ctranslate2.Translator(str(export), inter_threads=threads, intra_threads=1)
    sources = bpe.encode(lines, out_type=str, num_threads=threads)
    results = translator.translate_batch(sources, beam_size=beam, max_batch_size=64, max_decoding_length=100)
    return [bpe.decode(result.hypotheses[0]) for result in results]


if __name__ == "__main__":
    export, source, output, beam, threads = sys.argv[1:]
    translations = translate(Path(export), Path(source).read_text("utf-8").splitlines(), int(beam), int(threads))
    Path(output).write_text("".join(f"{line}\n" for line in translations), "utf-8")
