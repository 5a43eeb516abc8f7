"""`announcing.py MODULE ARGS` is `python -m MODULE ARGS`, with a line after each update for the benchmark to time."""

import os
import runpy
import sys

from torch.optim.optimizer import register_optimizer_step_post_hook

if __name__ == "__main__":
    register_optimizer_step_post_hook(lambda *_: os.write(1, b"update done\n"))
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
