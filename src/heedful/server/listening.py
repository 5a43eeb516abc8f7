"""Taking the port. This file imports nothing heavy, so that a port in use is reported at once."""

import errno
import socket

from heedful.errors import HeedfulError


def listen(host: str, port: int) -> socket.socket:
    """A socket that listens on `host`. Port 0 takes any free port."""
    if not 0 <= port <= 65535:
        raise HeedfulError(f"--port must be from 0 to 65535, not {port}. With 0, a free port is taken.")
    if not host.strip():  # To a socket that would mean every network.
        raise HeedfulError("--host is empty. Give 127.0.0.1 for this machine alone, or 0.0.0.0 for its network.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be a host's.
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise HeedfulError(
                f"Port {port} is already in use. Stop the program that has it, or give another --port. "
                "With --port 0, a free one is taken."
            ) from None
        cause = getattr(error, "strerror", None) or error
        raise HeedfulError(f"Cannot listen on {host}, port {port}: {cause}. Check --host and --port.") from None
    # Otherwise the body of each answer waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """The address to open in a browser on this machine."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
