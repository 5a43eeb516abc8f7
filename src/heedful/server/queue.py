"""The queue in front of the models, which gathers the texts of many clients into one batch.

One thread does all the computing, since torch already spreads each product over the cores. A batch of sixteen
sentences takes much less than sixteen times as long as one, so whatever waits for the same model goes together.
"""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from heedful.server.limits import MAX_CHARACTERS, MAX_WAITING

Result = TypeVar("Result")

_BATCH_CHARACTERS = MAX_CHARACTERS  # So that a batch keeps the others waiting no longer than the largest request.
_GATHERING_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class _Job:
    key: Hashable  # Jobs with equal keys have the same `work`, and can share a batch.
    work: Callable[[list[str]], Sequence[Any]]  # Gives a result for each line.
    lines: Sequence[str]
    answer: asyncio.Future[Sequence[Any]]


class ModelQueue:
    """Requests are served in the order of their coming, except that one may join an earlier one's batch."""

    def __init__(self) -> None:
        self._waiting: list[_Job] = []
        self._arrival = asyncio.Event()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._is_closed = False

    async def alone(self, work: Callable[[], Result]) -> Result:
        """Call `work` on the models' thread, when its turn comes."""
        [result] = await self.batched(object(), lambda _: [work()], [""])
        return result

    async def batched(
        self, key: Hashable, work: Callable[[list[str]], Sequence[Result]], lines: Sequence[str]
    ) -> Sequence[Result]:
        """What `work(lines)` gives, computed together with the lines of other requests that have this `key`."""
        if self._is_closed:
            raise _stopping()
        if len(self._waiting) >= MAX_WAITING:
            message = f"{MAX_WAITING} requests are already waiting, which is the limit. Try again in a moment."
            raise HTTPException(429, message, {"Retry-After": "1"})
        job = _Job(key, work, lines, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._arrival.set()
        return await job.answer

    async def serve(self) -> None:
        """Work through the queue until this task is cancelled."""
        clients = 1
        while True:
            await self._until_waiting(1)
            # Those who were just answered are likely to ask again. Starting without them would split the clients
            # into two groups that take turns. A lone client is never kept waiting.
            with suppress(TimeoutError):
                async with asyncio.timeout(_GATHERING_SECONDS):
                    await self._until_waiting(clients)
            batch = self._take_batch()
            await self._answer(batch)
            clients = len(batch) + len(self._waiting)

    def close(self) -> None:
        """Turn away all that waits, so that stopping takes no longer than the batch under way."""
        self._is_closed = True
        for job in self._waiting:
            _fail(job, _stopping())
        self._waiting.clear()

    async def _until_waiting(self, count: int) -> None:
        while len(self._waiting) < count:
            self._arrival.clear()
            await self._arrival.wait()

    def _take_batch(self) -> list[_Job]:
        """The oldest job, and as many like it as fit."""
        batch = self._waiting[:1]
        characters = 0
        for job in self._waiting:
            if job.key == batch[0].key:
                characters += sum(map(len, job.lines))
                if job is not batch[0] and characters <= _BATCH_CHARACTERS:
                    batch.append(job)
        self._waiting = [job for job in self._waiting if job not in batch]
        return batch

    async def _answer(self, batch: list[_Job]) -> None:
        if not batch:
            return
        lines = [line for job in batch for line in job.lines]
        try:
            results = await asyncio.get_running_loop().run_in_executor(self._thread, batch[0].work, lines)
        except Exception as error:
            if len(batch) == 1:
                _fail(batch[0], error)
                return
            # One client's mistake must not be the others' answer.
            for job in batch:
                await self._answer([job])
            return
        start = 0
        for job in batch:
            if not job.answer.cancelled():
                job.answer.set_result(results[start : start + len(job.lines)])
            start += len(job.lines)


def _fail(job: _Job, error: Exception) -> None:
    if not job.answer.cancelled():
        job.answer.set_exception(error)


def _stopping() -> HTTPException:
    return HTTPException(503, "The server is stopping.")
