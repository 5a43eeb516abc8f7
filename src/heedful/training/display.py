"""Progress on stderr: a bar in a terminal, and now and then a line anywhere else."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_SECONDS_BETWEEN_BARS, _SECONDS_BETWEEN_LINES = 0.5, 15.0


class Display:
    def __init__(self, bar: Progress) -> None:
        self.bar, self.row, self.shown_at = bar, bar.add_task("", total=1.0), float("-inf")

    def show(self, line: Mapping[str, float], used: float) -> None:
        left = timedelta(seconds=round(line["seconds"] * (1 - used) / used))
        speed = line["tokens"] / line["seconds"]
        text = f"step {line['step']:,}  loss {line['loss']:.2f}  {speed:,.0f} tokens/s  {left} left"
        live = self.bar.console.is_interactive
        if "dev_nll" in line:
            score = f"dev BLEU {line['dev_bleu']:.1f}" if "dev_bleu" in line else f"dev nll {line['dev_nll']:.2f}"
            self.bar.console.print(f"step {line['step']:,}  nll {line['nll']:.2f}  {score}")
            for name in (key.removeprefix("dev_bleu/") for key in line if key.startswith("dev_bleu/")):
                own = f"BLEU {line[f'dev_bleu/{name}']:.1f}  nll {line[f'dev_nll/{name}']:.2f}"
                self.bar.console.print(f"  {name}: {own}", markup=False, emoji=False)
        if used == 1 or time.monotonic() - self.shown_at > (_SECONDS_BETWEEN_BARS if live else _SECONDS_BETWEEN_LINES):
            self.shown_at = time.monotonic()
            self.bar.update(self.row, completed=used, description=text, refresh=True)
            if not live:
                self.bar.console.print(f"{used:4.0%}  {text}")


@contextmanager
def display(shown: bool) -> Iterator[Display]:
    console = Console(stderr=True, quiet=not shown, highlight=False)
    columns = BarColumn(bar_width=12), TaskProgressColumn(), TextColumn("{task.description}")
    # No refreshing thread: it would compete with the workers.
    with Progress(*columns, console=console, auto_refresh=False, disable=not console.is_interactive) as bar:
        yield Display(bar)
