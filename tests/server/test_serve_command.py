import re
import signal
import subprocess
import sys

import httpx
import pytest

from heedful.errors import HeedfulError
from heedful.server.listening import listen


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_it_prints_its_address_once_it_answers_and_ctrl_c_stops_it_cleanly(young_run):
    words = [sys.executable, "-m", "heedful", "serve", "--model", str(young_run), "--port", "0"]

    def hear_ctrl_c():  # A shell starts its background jobs deaf to it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, **pipes, text=True, preexec_fn=hear_ctrl_c) as server:
        try:
            address = server.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:[1-9]\d*", address)
            assert "attention explorer" in httpx.get(address, trust_env=False).text
            server.send_signal(signal.SIGINT)
            output, errors = server.communicate(timeout=60)
        finally:
            server.kill()
    assert (server.returncode, output) == (0, "")
    assert "Traceback" not in errors


def test_a_port_in_use_is_a_mistake_with_its_mend(command):
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        result = command("serve", "--port", port)
    assert result.returncode == 2
    assert f"Port {port} is already in use".encode() in result.stderr


@pytest.mark.parametrize(("host", "port"), [("127.0.0.1", 65536), ("127.0.0.1", -1), ("", 0)])
def test_an_impossible_port_or_an_empty_host_is_refused(host, port):
    with pytest.raises(HeedfulError, match=r"--port|--host"):
        listen(host, port)
