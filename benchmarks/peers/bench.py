"""The work folder, the peers' environments, and commands run against the clock."""

import os
import re
import shutil
import signal
import site
import subprocess
import sys
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

BEAM = 4
# Keeps glibc from handing large tensors back to the kernel, only to page them in again at the next step.
TUNED_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**32)}
_UPDATE_LINE = re.compile(r"^update done$| : Up\. [\d,]+ : ")  # From announcing.py and plain_loop.py; from Marian.

Command = Sequence[object]


class BenchmarkError(Exception):
    """A failure whose message says where to look."""


def read_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="\n") as lines:
        return [line.removesuffix("\n") for line in lines]


def write_lines(path: Path, lines: Sequence[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def flags(**options: object) -> list[str]:
    """`flags(beam_size=4, quiet=True, vocabs=[a, b])` is `--beam-size 4 --quiet --vocabs a b`."""
    words = []
    for name, value in options.items():
        values = value if isinstance(value, list) else [] if value is True else [value]
        words += [f"--{name.replace('_', '-')}", *map(str, values)]
    return words


def script(name: str, python: Path | str = sys.executable) -> list[object]:
    """The command for a script in this folder. With -P, its neighbours cannot shadow a peer's imports."""
    return [python, "-P", Path(__file__).with_name(name)]


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Bench:
    """Where the contestants work, and the terms that they all get."""

    work: Path
    threads: int
    float32: bool = False  # Whether bfloat16 is forbidden in the race.

    @property
    def data(self) -> Path:
        return self.work / "data"

    def folder(self, name: str) -> Path:
        return self.work / "runs" / f"{name}-{self.threads}-threads"

    def fresh_folder(self, name: str) -> Path:
        folder = self.folder(name)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def python(self, name: str) -> Path:
        return self.work / "envs" / name / "bin" / "python"

    def install(self, name: str, package: str, needs: Sequence[str]) -> None:
        """The environment can read this one's packages, so that all contestants run the very same PyTorch."""
        environment = self.python(name).parents[1]
        log = self.fresh_folder(f"install-{name}") / "pip.log"
        self.time([sys.executable, "-m", "venv", environment], log)
        write_lines(next(environment.glob("lib/*/site-packages")) / "host.pth", site.getsitepackages())
        pip = [self.python(name), "-m", "pip", "install", "--no-warn-conflicts"]
        self.time([*pip, "--no-deps", package], log)  # Its old pins would bring another PyTorch.
        if needs:
            self.time([*pip, *needs], log)

    def time(
        self, command: Command, log: Path, *, tuned: bool = True, stdin: Path | None = None, stdout: Path | None = None
    ) -> float:
        """Wall seconds of a command."""
        words = _logged(command, log)
        with log.open("a") as errors, (stdout or log).open("a") as output, (stdin or Path(os.devnull)).open() as text:
            start = time.perf_counter()
            ended = subprocess.run(words, stdin=text, stdout=output, stderr=errors, env=self._environment(tuned))
            seconds = time.perf_counter() - start
        _check(ended.returncode, log)
        return seconds

    def updates(
        self, command: Command, log: Path, *, tuned: bool = True, until: str | None = None
    ) -> Generator[float, None, None]:
        """Train, and yield the seconds that each update took. The first includes starting up.

        While the caller has control the trainer is frozen, and so is its clock. It is ended by closing the
        generator, or by a line of its output that holds `until`.
        """
        words = _logged(command, log)
        start = time.perf_counter()
        trainer = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env=self._environment(tuned), encoding="utf-8", errors="replace",
        )  # fmt: skip
        with trainer, log.open("a", buffering=1, encoding="utf-8") as output:
            try:
                for line in trainer.stdout or ():
                    output.write(line)
                    if until and until in line:
                        return
                    if _UPDATE_LINE.search(line):
                        trainer.send_signal(signal.SIGSTOP)
                        yield time.perf_counter() - start
                        start = time.perf_counter()
                        trainer.send_signal(signal.SIGCONT)
                _check(trainer.wait(), log)
            finally:
                trainer.kill()

    def _environment(self, tuned: bool) -> dict[str, str]:
        dropped = {*TUNED_ALLOCATOR, "PYTHONDONTWRITEBYTECODE"}  # Nobody should compile their source at every start.
        inherited = {key: value for key, value in os.environ.items() if key not in dropped}
        threads = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(self.threads))
        return (
            inherited | threads | {"CUDA_VISIBLE_DEVICES": "", "PYTHONUTF8": "1"} | (TUNED_ALLOCATOR if tuned else {})
        )


def _logged(command: Command, log: Path) -> list[str]:
    words = [str(word) for word in command]
    if not Path(words[0]).exists():
        raise BenchmarkError(f"There is no {words[0]}. Run `python -m benchmarks.peers install` first.")
    with log.open("a", encoding="utf-8") as output:
        print(*words, file=output)
    return words


def _check(status: int, log: Path) -> None:
    if status:
        raise BenchmarkError(f"A command ended with status {status}. Its output is in {log}.")
