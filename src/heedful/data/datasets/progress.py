"""A download's progress on stderr: a bar in a terminal, and one line at the end anywhere else."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn


class DownloadBar:
    """Rich's bar, with the methods that pooch calls on a progress bar."""

    def __init__(self, progress: Progress, name: str) -> None:
        self.progress = progress
        self.row = progress.add_task(name, total=None)
        self.total = 0  # Pooch sets this to the size that the server announces, if it announces one.

    def update(self, size: int) -> None:
        self.progress.update(self.row, total=self.total or None, advance=size)

    def reset(self) -> None:
        """Pooch counts whole chunks, so at the end it starts from nothing and counts the true total."""
        self.progress.update(self.row, completed=0)

    def close(self) -> None:
        """The `with` block closes the bar, after a failure too."""


@contextmanager
def download_bar(name: str) -> Iterator[DownloadBar]:
    """A bar for pooch to move, shown for as long as the block runs."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TransferSpeedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        yield DownloadBar(progress, name)
