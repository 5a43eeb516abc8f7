"""Time one way of translating, in a process of its own. `benchmarks.speed` runs this file.

python benchmarks/searching.py default|pytorch [RUN] < JOBS.json
python benchmarks/searching.py EXPORT_FOLDER CORES_FOR_ONE_SENTENCE < JOBS.json

A job is a name for [lines, lines a call, beam]. For each, it prints the seconds a line and the translations.
"""

import json
import os
import sys
import time
from collections.abc import Callable

Translate = Callable[[list[str], int], list[str]]


def with_heedful(in_pytorch: bool, run: str = "bundled") -> Translate:
    import heedful

    model = heedful.load(run, device="cpu")
    if in_pytorch:
        model.network.eval()  # Whoever has asked for the network gets PyTorch's search.
    return model.translate


def with_export(folder: str, cores_for_one: int) -> Translate:
    """CTranslate2 with no handling of text. For a file each core takes a batch."""
    import ctranslate2
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(f"{folder}/sentencepiece.model")
    for_files = ctranslate2.Translator(folder, inter_threads=os.cpu_count(), intra_threads=1)
    for_one = ctranslate2.Translator(folder, intra_threads=cores_for_one)

    def translate(lines: list[str], beam: int) -> list[str]:
        engine = for_files if lines[1:] else for_one
        found = engine.translate_batch(pieces.encode(lines, out_type=str), beam_size=beam, max_batch_size=32)
        return [pieces.decode(each.hypotheses[0]) for each in found]

    return translate


if __name__ == "__main__":
    way, *rest = sys.argv[1:]
    own = way in ("default", "pytorch")
    translate = with_heedful(way == "pytorch", *rest) if own else with_export(way, int(*rest))
    results = {}
    for name, (lines, size, beam) in json.load(sys.stdin).items():
        translate([f"{count} dogs run." for count in range(min(size, 50))], 4)  # Whatever is done once is done now.
        started = time.perf_counter()
        texts = [text for first in range(0, len(lines), size) for text in translate(lines[first : first + size], beam)]
        results[name] = {"seconds": (time.perf_counter() - started) / len(lines), "texts": texts}
    print(json.dumps(results))
