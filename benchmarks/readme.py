"""Write the published study's verdicts into the README.

python -m benchmarks.readme
"""

import json
import re
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
_REPORT = "docs/report"
_BLOCK = re.compile(r"(?<=<!-- verdicts -->\n).*(?=<!-- end -->)", re.DOTALL)


def verdicts(results: dict[str, Any]) -> str:
    """Each claim that has been measured, with the first of its checks that shares its verdict."""
    rows, waiting = ["| Claim | Verdict | For example |", "|---|---|---|"], []
    for claim in results["claims"]:
        checks = [check for check in claim["checks"] if check["verdict"] == claim["verdict"]]
        if claim["unfinished"]:
            waiting.append(f"`{claim['name']}`")
        else:
            figure = "{check}: {measured} (target {target})".format_map(checks[0]) if checks else ""
            rows.append(f"| [{claim['title']}]({_REPORT}/report.md#{claim['name']}) | {claim['verdict']} | {figure} |")
    return "\n".join(rows) + "\n" + f"\nNot yet run at full size: {', '.join(waiting)}.\n" * bool(waiting)


def rendered() -> str:
    results = json.loads((ROOT / _REPORT / "results.json").read_bytes())
    return _BLOCK.sub(lambda _: verdicts(results), (ROOT / "README.md").read_text("utf-8"))


if __name__ == "__main__":
    (ROOT / "README.md").write_text(rendered(), "utf-8")
