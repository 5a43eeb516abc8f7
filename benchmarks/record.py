"""Where benchmarks store their figures."""

import json
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


def save(name: str, result: object) -> None:
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")
