"""Turn the signals that would end the process into a request, so that training can save first."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Ctrl-C, a polite kill, and a terminal that closes. Windows has no SIGHUP.
_SIGNALS = [kind for kind in signal.Signals if kind.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event that is set when a signal arrives. A second Ctrl-C acts at once."""
    requested = threading.Event()

    def request(*_: object) -> None:
        requested.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = {}
    if threading.current_thread() is threading.main_thread():  # No other thread may handle signals.
        for kind in _SIGNALS:
            under_nohup = kind.name == "SIGHUP" and signal.getsignal(kind) == signal.SIG_IGN
            if not under_nohup:
                previous[kind] = signal.signal(kind, request)
    try:
        yield requested
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)
