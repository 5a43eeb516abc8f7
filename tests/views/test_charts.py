import math

import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure

from heedful.views.charts import COLOURS, Chart, Target, picture, pruning_picture


@pytest.mark.parametrize("name", [r"$\broken{$.tsv", "_from $5 to $6"])
def test_a_users_text_is_drawn_as_typed_in_every_part_of_a_chart(name):
    chart = Chart(f"x {name}", f"y {name}", {name: {0: 1, 1: 2}}, note=f"note {name}", ticks={0: f"tick {name}"})
    with rc_context({"svg.fonttype": "none"}):
        drawn = picture([chart], "svg").decode()
    assert all(f">{part}{name}</text>" in drawn for part in ("", "x ", "y ", "note ", "tick "))


def test_a_file_name_that_is_not_text_can_be_drawn():
    assert pruning_picture({"run\udcff": {0: 30, 4: 0}}, "Scored on a\x01$^$.tsv").startswith(b"\x89PNG")


def test_the_legend_names_only_what_is_drawn_and_colours_keep_their_places():
    axes = Figure().subplots()
    Chart("x", "y", {"failed": {1: math.nan}, "fine": {1: 2}}, target=Target(25, "target")).draw(axes)
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["fine", "target"]
    assert axes.lines[0].get_color() == COLOURS[1]
    assert axes.get_ylim()[1] > 25
