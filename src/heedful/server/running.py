"""Starting uvicorn, and stopping it."""

import socket
from collections.abc import Callable, Sequence

import uvicorn

from heedful.server.app import create_app
from heedful.server.guards import OwnNames
from heedful.server.models import ServedModel
from heedful.server.queue import ModelQueue

_SECONDS_TO_FINISH = 30  # For the batch that is under way when Ctrl-C is pressed.


class Server(uvicorn.Server):
    """`run([listener])` serves until Ctrl-C. `on_ready` is called once requests are being answered."""

    def __init__(self, models: Sequence[ServedModel], own: OwnNames, on_ready: Callable[[], object]) -> None:
        self._queue = ModelQueue()
        self._on_ready = on_ready
        config = uvicorn.Config(
            create_app(models, self._queue, own),
            log_level="warning",
            access_log=False,  # It would write to stdout, which holds only the address.
            ws="none",
            proxy_headers=False,
            server_header=False,
            headers=[("X-Content-Type-Options", "nosniff")],
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._queue.close()
        await super().shutdown(sockets)
