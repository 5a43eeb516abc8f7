import pytest

from heedful.training.display import Pace


def test_the_time_left_follows_updates_that_have_slowed_down():
    pace = Pace(first_second=0)
    assert pace.seconds_left(100, 0.5) == pytest.approx(100)
    pace.seconds_left(200, 0.6)
    assert pace.seconds_left(300, 0.7) == pytest.approx(300)


def test_an_extension_leaves_out_the_time_of_the_run_before_it():
    assert Pace(first_second=1_000).seconds_left(1_010, 0.25) == pytest.approx(30)


def test_no_progress_gives_no_estimate():
    assert Pace(first_second=0).seconds_left(5, 0) == 0
