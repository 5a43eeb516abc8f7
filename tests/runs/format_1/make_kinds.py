"""How the folders in `kinds` were made. It needs release 1 on the path, and is not run by the tests.

    cd tests/runs/format_1/kinds && PYTHONPATH=RELEASE_1/src python ../make_kinds.py

Each command in `commands.json` is stopped after 8 of its 12 updates, copied, and then resumed to its end.
"""

import json
import shutil
import signal
from pathlib import Path

from heedful.run import Run

from heedful.cli.app import app
from heedful.training.loop import Trainer

learn = Trainer.learn
named = Run.named


def learn_until_step_8(trainer, update):
    learn(trainer, update)
    if trainer.progress.step == 7:
        signal.raise_signal(signal.SIGINT)


Trainer.learn = learn_until_step_8
# The real bundled model would make a checkpoint of 20 MB.
Run.named = staticmethod(lambda name: named("muon/finished" if name == "bundled" else name))

for kind, command in json.loads(Path("commands.json").read_text()).items():
    words = [*command.split(), "--out", f"{kind}/finished"]
    app(words, standalone_mode=False)
    shutil.copytree(f"{kind}/finished", f"{kind}/stopped")
    app(words, standalone_mode=False)
    for name in (".lock", "curve.png", "samples.txt"):
        for path in Path(kind).glob(f"*/{name}"):
            path.unlink()
