"""heedful reproduce"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from heedful.config import Runtime


def reproduce(
    runtime: Runtime,
    out: Annotated[Path, Option(metavar="DIR", help="For the report. The same command resumes.")] = Path("runs/report"),
    budget: Annotated[str, Option(help="quick, about ten minutes on two cores, or full, about four hours.")] = "quick",
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only this claim's experiments. Repeatable.")
    ] = None,
    redraw: Annotated[bool, Option("--redraw", help="Run nothing: write the report from the stored results.")] = False,
) -> None:
    """Test the paper's claims, and write a report with a verdict on each."""
    from heedful.reproduce.study import reproduce

    results = reproduce(out, budget, only or [], runtime, redraw)
    for claim in results["claims"]:
        remarks = " (synthetic data)" * claim["synthetic"] + " (not all run yet)" * claim["unfinished"]
        print(f"{claim['verdict']:<13} {claim['title']}{remarks}")
    for name in results["failed"]:
        print(f"{'failed':<13} the experiment {name}")
    print(f"\nReport: {out / 'report.html'}")
    raise Exit(1 if results["failed"] else 0)
