"""Set Heedful up in .venv and run it.

python run.py        test the paper's claims, and write a report
python run.py test   run the tests; further arguments go to pytest
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = str(ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
TORCH = "torch==2.13.0"


def succeeds(*arguments: str, quiet: bool = False) -> bool:
    """Whether the environment's Python exits with 0 on these arguments."""
    return subprocess.run([PYTHON, *arguments], cwd=ROOT, capture_output=quiet).returncode == 0


def run(*arguments: str) -> None:
    """Run the environment's Python, and exit with its status if it fails."""
    with subprocess.Popen([PYTHON, *arguments], cwd=ROOT) as child:
        try:
            child.wait()
        except KeyboardInterrupt:
            child.wait()  # It has had the Ctrl-C too, and is saving its work.
    if child.returncode:
        sys.exit(child.returncode)


def set_up() -> None:
    """Make the environment, unless it was made from this very pyproject.toml."""
    stamp = ENVIRONMENT / "installed"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv. This takes a minute or two, once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    install = "-m", "pip", "install", "--quiet"
    # On Linux the default PyTorch brings gigabytes of CUDA.
    if platform.system() == "Linux" and not shutil.which("nvidia-smi"):
        sources = (), ("--extra-index-url", "https://download.pytorch.org/whl/cpu")
        if not any(succeeds(*install, f"{TORCH}+cpu", *source, quiet=True) for source in sources):
            print("PyTorch's CPU build cannot be had, so the larger default build is installed.", file=sys.stderr)
    run(*install, "--editable", ".[test]")
    stamp.write_text(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Heedful needs Python 3.11 or later.")
    if sys.argv[1:2] not in ([], ["test"]):
        sys.exit(__doc__)
    try:
        set_up()
        if sys.argv[1:]:
            run("-m", "pytest", *sys.argv[2:])
        else:
            run("-m", "heedful", "reproduce", "--budget", "quick", "--out", "runs/quick")
    except KeyboardInterrupt:
        sys.exit(130)
