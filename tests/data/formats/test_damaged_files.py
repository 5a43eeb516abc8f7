import signal

import pytest
from corpus_samples import pairs_in, save

from benchmarks.fuzz_readers import SAMPLES, SECONDS_A_CASE, run_case, time_limit
from heedful.errors import HeedfulError

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of processor time")


def test_a_damaged_file_is_read_or_refused_in_time(tmp_path):
    assert {run_case(seed, tmp_path) for seed in range(40 * len(SAMPLES))} == {"read", "refused"}


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith((".en", ".conllu"))])
def test_the_files_are_good_before_the_damage(tmp_path, name):
    assert pairs_in(save(tmp_path, name, SAMPLES[name]))


def test_the_time_limit_stops_what_never_ends():
    with pytest.raises(AssertionError, match="more than"), time_limit(0.01):
        while True:
            pass


def test_short_rows_under_a_wide_header_cost_only_their_own_length(tmp_path):
    path = save(tmp_path, "a.csv", "en,de" + ",x" * 16_000 + "\n" + "Yes,Ja\n" * 50_000)
    with time_limit(SECONDS_A_CASE):
        assert len(pairs_in(path)) == 50_000


def test_a_cell_full_of_bars_costs_only_its_own_length(tmp_path):
    source = "a" + " ||| a" * 150_000
    with time_limit(SECONDS_A_CASE):
        assert pairs_in(save(tmp_path, "a.tsv", f"en\tde\n{source}\tJa\n")) == [(source, "Ja")]


def test_too_many_columns_are_refused(tmp_path):
    with pytest.raises(HeedfulError, match=r"line 1: .*16,384 columns"):
        pairs_in(save(tmp_path, "a.csv", "a," * 20_000))
