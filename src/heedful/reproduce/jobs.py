"""Several experiments at once, each in a process of its own. A small model cannot keep many cores or a GPU busy."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from pathlib import Path

from heedful.errors import HeedfulError, log
from heedful.reproduce.claims import Claim
from heedful.reproduce.evidence import Evidence
from heedful.reproduce.store import Entry, ExperimentStore, Request
from heedful.reproduce.timing import speed


@dataclass(frozen=True)
class Jobs:
    """How many experiments may run at once, and a function that each new process calls first."""

    count: int = 1
    set_up: Callable[[], None] | None = None


def run_side_by_side(claims: Sequence[Claim], store: ExperimentStore, jobs: Jobs) -> None:
    """Run the claims' experiments, but for those that time an update, which need the machine to themselves."""
    running: dict[Future[Entry], Request] = {}
    # A forked process could use neither CUDA nor its parent's threads.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs.count, context, _start_worker, (jobs.set_up,)) as pool:
        while True:
            # Asked anew each time, since a result may call for more experiments, such as another seed.
            for request in _requests(claims, store)[: jobs.count - len(running)]:
                log.info("Started: %s", request.name)
                store.begin(request)
                running[pool.submit(request.run, jobs.count)] = request
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                request = running.pop(future)
                try:
                    store.record(request, future.result())
                except BrokenProcessPool:
                    raise HeedfulError(
                        "An experiment's process was killed, perhaps for lack of memory. "
                        "Run the command again with fewer --jobs, and it will resume."
                    ) from None
                log.info("Finished: %s", request.name)


def _requests(claims: Sequence[Claim], store: ExperimentStore) -> list[Request]:
    """The experiments that could start now."""
    queue: dict[str, Request] = {}
    for claim in claims:
        claim.gather(replace(store, queue=queue), Evidence())
    return [request for request in queue.values() if request.experiment is not speed]


def _start_worker(set_up: Callable[[], None] | None) -> None:
    # Ctrl-C reaches every process. One that is training has its own handler, and saves first.
    signal.signal(signal.SIGINT, lambda *_: os._exit(1))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Several progress bars would overwrite each other, so only the log's warnings reach the terminal.
    log.addHandler(logging.StreamHandler(sys.stderr))
    sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115  It stays open until the process ends.
    if set_up:
        set_up()


def _exit_with_parent() -> None:
    """A worker whose study was killed would wait for ever, and keep its run's folder locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
