"""One real server on a free loopback port, in a thread of the tests' own process."""

import threading

import httpx
import pytest

import heedful
from heedful.config import Runtime
from heedful.server.guards import OwnNames
from heedful.server.listening import address_of, listen
from heedful.server.models import open_models
from heedful.server.running import Server


@pytest.fixture(scope="session")
def young_run(tmp_path_factory, tiny_settings):
    """A French to German run of a few updates, with snapshots."""
    out = tmp_path_factory.mktemp("runs") / "young"
    pairs = [(f"le {word} {number}", f"der {number} {word}") for word in ("chat", "chien") for number in range(60)]
    settings = tiny_settings | {"train.batch_tokens": 100, "train.snapshots": 3, "train.validations": 1}
    heedful.train(pairs, out, pair="fr-de", steps=40, settings=settings, precision="fp32")
    return out


@pytest.fixture(scope="session")
def served(toy_run, young_run):
    return open_models([str(toy_run), str(young_run)], Runtime())


@pytest.fixture(scope="session")
def address(served):
    ready = threading.Event()
    server = Server(served, OwnNames.of("127.0.0.1", "127.0.0.1", ["lab.example"]), ready.set)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        assert ready.wait(60)
        yield address_of(listener)
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def client(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=120) as connection:
        yield connection
