"""Training saves when its terminal goes away."""

import io
import os
import signal
import subprocess
import sys

import pytest

from heedful.runs.folder import Run

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and terminals")


@posix
def test_a_hang_up_saves_the_run_but_is_still_ignored_under_nohup(train, signal_at, tmp_path):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may themselves run under nohup.
    try:
        with signal_at(3, signal.SIGHUP), pytest.raises(KeyboardInterrupt):
            train(steps=8)
        assert Run(tmp_path / "run").checkpoint().progress.step == 4
        assert signal.signal(signal.SIGHUP, signal.SIG_IGN) == signal.SIG_DFL
        with signal_at(5, signal.SIGHUP):
            train(steps=8)
    finally:
        signal.signal(signal.SIGHUP, inherited)
    assert Run(tmp_path / "run").finished


@pytest.mark.parametrize("error", [BrokenPipeError(), OSError(5, "Input/output error")])
def test_a_stderr_that_takes_no_more_text_saves_the_run(train, monkeypatch, tmp_path, error):
    class Closed(io.StringIO):
        def write(self, text):
            raise error

    monkeypatch.setattr("sys.stderr", Closed())
    with pytest.raises(KeyboardInterrupt):
        train()
    assert Run(tmp_path / "run").checkpoint().progress.step == 2


def test_a_process_that_never_had_a_stderr_trains_to_the_end(train, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stderr", None)
    train(steps=3)
    assert Run(tmp_path / "run").finished


@posix
def test_closing_a_real_terminal_saves_the_run(arguments, tmp_path):
    ours, theirs = os.openpty()
    words = [sys.executable, "-m", "heedful", *arguments("run", 100_000)]
    with subprocess.Popen(words, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as child:
        try:
            os.close(theirs)
            shown = b""
            while b"tokens/s" not in shown:
                shown += os.read(ours, 1_000)
            os.close(ours)
            child.wait(timeout=60)
        finally:
            child.kill()
    run = Run(tmp_path / "run")
    assert run.checkpoint().progress.step == run.metrics()[-1]["step"]
    assert child.returncode == 130
