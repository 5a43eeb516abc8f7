import gzip
import subprocess
import sys

import pytest
from corpus_samples import save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

READ_WITHIN_300_MB = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (300 * 2**20,) * 2)
from heedful.data.reading import read_corpus
read_corpus(sys.argv[1])
"""


def refusal(path):
    command = [sys.executable, "-c", READ_WITHIN_300_MB, str(path)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stderr.splitlines()[-1]


def repeated(text, times):
    """A gzip file may be many gzip files end to end, so a huge one costs nothing to make."""
    return gzip.compress(text.encode()) * times


def test_a_gigabyte_line_is_refused(tmp_path):
    assert "line 1: the line is longer" in refusal(save(tmp_path, "a.tsv.gz", repeated("a" * 2**20, 1024)))


def test_too_many_pairs_are_refused_before_any_is_kept(tmp_path):
    assert "10 million pairs" in refusal(save(tmp_path, "a.tsv.gz", repeated("Yes\tJa\n" * 100_000, 101)))


def test_a_huge_xml_segment_is_refused(tmp_path):
    start = repeated('<tmx><body><tu><tuv xml:lang="en"><seg>', 1)
    assert "1 MiB a segment" in refusal(save(tmp_path, "a.tmx.gz", start + repeated("a" * 2**20, 40)))


def test_a_file_over_8_gib_is_refused_unread(tmp_path):
    path = save(tmp_path, "a.jsonl", "")
    with path.open("r+b") as file:
        file.truncate(8 * 2**30 + 1)  # A hole, which takes no room on the disk.
    assert "8 GiB" in refusal(path)
