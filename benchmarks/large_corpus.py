"""Time and peak memory for loading and encoding a million generated pairs. The targets are two minutes and 1.5 GB.

python -m benchmarks.large_corpus [--pairs N]
"""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.record import save
from heedful.backend import machine
from heedful.data.reading import read_training_data
from heedful.data.vocabulary import Vocabulary

TARGET_SECONDS, TARGET_GIGABYTES = 120, 1.5
PIECES, DISTINCT_WORDS, PAIRS_AT_A_TIME = 4_000, 50_000, 10_000
# With „ and “, Python holds a string in two bytes a character, as it does for much real German.
ALPHABETS = {"en": "etaoinshrdlucmfwypvbgk", "de": "enisratdhulcgmobwfkzäöü"}
SENTENCES = {"en": "{}.\n", "de": "„{}.“\n"}


def invent_words(alphabet: str, generator: np.random.Generator) -> list[str]:
    """Commoner words are shorter."""
    lengths = 2 + generator.poisson(np.log10(np.arange(DISTINCT_WORDS) + 2) * 1.3)
    letters = np.array(list(alphabet))
    return ["".join(letters[(generator.random(length) ** 2 * len(letters)).astype(int)]) for length in lengths]


def write_corpus(prefix: Path, pairs: int) -> None:
    """Sentences of about 20 words drawn by Zipf's law, translated word for word."""
    for seed, (language, alphabet) in enumerate(ALPHABETS.items(), 1):
        words = np.array(invent_words(alphabet, np.random.default_rng(seed)), dtype=object)
        generator = np.random.default_rng(0)
        with prefix.with_suffix(f".{language}").open("w", encoding="utf-8") as file:
            for start in range(0, pairs, PAIRS_AT_A_TIME):
                lengths = generator.integers(4, 37, min(PAIRS_AT_A_TIME, pairs - start))
                ranks = (DISTINCT_WORDS ** generator.random(lengths.sum())).astype(int) - 1
                sentences = np.split(words[ranks], lengths.cumsum()[:-1])
                file.writelines(SENTENCES[language].format(" ".join(sentence.tolist())) for sentence in sentences)


def measure(prefix: Path) -> dict[str, object]:
    started, processor_started = time.perf_counter(), time.process_time()
    data = read_training_data(str(prefix))
    loaded = time.perf_counter()
    sides = [data.train.sources, data.train.targets]
    vocabulary = Vocabulary.learn(sides, PIECES)
    learned = time.perf_counter()
    encoded = [vocabulary.encode_all(side) for side in sides]
    finished = time.perf_counter()
    # macOS counts bytes, and Linux kibibytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return {
        "pairs": len(data.train) + len(data.dev),
        "megabytes_of_text": round(sum(path.stat().st_size for path in prefix.parent.iterdir()) / 1e6),
        "tokens": sum(int(side.lengths.sum()) for side in encoded),
        "load_seconds": round(loaded - started, 1),
        "learn_seconds": round(learned - loaded, 1),
        "encode_seconds": round(finished - learned, 1),
        "seconds": round(finished - started, 1),
        "processor_seconds": round(time.process_time() - processor_started, 1),
        "peak_gigabytes": round(peak, 2),
        "within_targets": finished - started < TARGET_SECONDS and peak < TARGET_GIGABYTES,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    arguments = parser.parse_args()
    # A fresh process does the measured work, so that generating the text does not count towards its peak.
    fresh = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, fresh) as process:
        prefix = Path(folder, "generated")
        write_corpus(prefix, arguments.pairs)
        result = {**process.submit(measure, prefix).result(), "synthetic": True, "machine": machine()}
    save("large_corpus", result)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
