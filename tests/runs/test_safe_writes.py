import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from heedful import HeedfulError
from heedful.runs.safe_writes import replacing, write_whole

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old content")
    return tmp_path / "old"


@pytest.fixture(params=["itself", "symbolic link", "hard link"])
def name(request, old):
    """A name for the old file."""
    link = old.with_name("link")
    if request.param == "symbolic link":
        link.symlink_to(old.name)
    elif request.param == "hard link":
        link.hardlink_to(old)
    return link if link.exists() else old


@pytest.mark.parametrize("content", [b"new", b"much longer new content"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_links_and_modes_outlive_a_write(old, name, content, mode):
    old.chmod(mode)
    was_link = name.is_symlink()
    write_whole(name, content)
    assert old.read_bytes() == content
    assert name.samefile(old)
    assert name.is_symlink() == was_link
    assert stat.S_IMODE(old.stat().st_mode) == mode


def test_a_write_that_fails_leaves_the_old_content_and_nothing_else(old, name):
    with pytest.raises(KeyboardInterrupt), replacing(name) as partial:
        partial.write_bytes(b"half")
        raise KeyboardInterrupt
    assert old.read_bytes() == b"old content"
    assert set(old.parent.iterdir()) == {old, name}


def test_a_full_disk_leaves_a_file_with_two_names_whole(old, monkeypatch):
    def fill(source, target):
        target.write(source.read(3))
        raise OSError(28, "No space left on device")

    old.with_name("link").hardlink_to(old)
    monkeypatch.setattr("shutil.copyfileobj", fill)
    with pytest.raises(HeedfulError, match="No space left"):
        write_whole(old, b"much longer new content")
    assert old.read_bytes() == b"old content"


def test_new_content_for_a_private_file_is_never_readable_by_others(old):
    old.chmod(0o600)
    with replacing(old) as partial:
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600


def test_a_replaced_file_has_the_time_of_the_write(old):
    os.utime(old, (0, 0))
    write_whole(old, b"new")
    assert old.stat().st_mtime > 0


def test_a_link_to_nothing_makes_its_target_and_a_loop_is_refused(tmp_path, old):
    (tmp_path / "link").symlink_to("target")
    write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "target").read_bytes() == b"new"
    assert (tmp_path / "target").stat().st_mode == old.stat().st_mode
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(HeedfulError, match=r"Cannot write .*loop"):
        write_whole(tmp_path / "loop", b"new")


def test_a_pipe_and_an_open_file_are_written_to_and_not_replaced(tmp_path, old):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_bytes)
        write_whole(pipe, b"new")
    assert received.result() == b"new"
    with old.open("r+b") as opened:
        write_whole(Path(f"/dev/fd/{opened.fileno()}"), b"new")
        assert opened.read() == b"new"
