"""Time `heedful attention` on a 30-word sentence, and its page in Chromium. Exits 1 if either median is too slow.

python -m benchmarks.attention_speed [--model RUN]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.record import save
from benchmarks.serving import find_chromium
from heedful.backend import machine

SENTENCE = (
    "A young woman in a red jacket and two small children are walking their dog along a busy street "
    "while an old man sells fresh fruit from a wooden cart."
)
LIMITS = {"command": 10.0, "page": 1.0}  # Seconds.
PAINTED = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def time_command(model: str, folder: Path) -> float:
    """A new process, so the imports and the loading of the model count."""
    command = [sys.executable, "-m", "heedful", "attention", SENTENCE, "--model", model, "--out", str(folder)]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_page(chromium: str, file: Path) -> float:
    """In a new browser, from asking for the file until the overview has been painted."""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        start = time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector(".tile canvas")
        page.evaluate(PAINTED)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    chromium = find_chromium()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        repeats = range(arguments.repeats)
        seconds = {"command": [time_command(arguments.model, folder) for _ in repeats]}
        seconds["page"] = [time_page(chromium, folder / "explorer.html") for _ in repeats]
        with np.load(folder / "attention.npz") as arrays:
            shapes = {kind: arrays[kind].shape for kind in ("encoder", "decoder", "cross")}
        page_bytes = (folder / "explorer.html").stat().st_size
    medians = {name: round(statistics.median(times), 3) for name, times in seconds.items()}
    result = {
        "model": Path(arguments.model).name,
        "words": len(SENTENCE.split()),
        "shapes": shapes,
        "page_bytes": page_bytes,
        "machine": machine(),
        "seconds": {name: [round(each, 3) for each in times] for name, times in seconds.items()},
        "median_seconds": medians,
        "limit_seconds": LIMITS,
    }
    save("attention_speed", result)
    for name, limit in LIMITS.items():
        print(f"{name}: {medians[name]:.2f} s (limit {limit:g} s)")
    sys.exit(any(medians[name] >= limit for name, limit in LIMITS.items()))


if __name__ == "__main__":
    main()
