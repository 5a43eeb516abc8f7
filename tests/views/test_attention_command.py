import html

import numpy as np
import pytest
from typer.testing import CliRunner

import heedful
from heedful.cli.app import app


def run(folder, *arguments):
    command = ["attention", *arguments, "--out", str(folder), "--format", "svg"]
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


def test_the_command_shows_the_models_own_translation_with_a_role_for_each_head(tmp_path):
    model, text = heedful.load(), "A dog runs on the beach."
    assert run(tmp_path, text).splitlines() == model.translate([text])
    with np.load(tmp_path / "attention.npz") as arrays:
        np.testing.assert_allclose(arrays["cross"], model.attention(text).cross, atol=1e-5)
    assert '"roles":[[""' not in (tmp_path / "explorer.html").read_text(encoding="utf-8")


def test_the_command_and_a_notebook_show_the_same_page_with_its_warning(tmp_path):
    text = "A dog runs. A cat sleeps."
    run(tmp_path, text)
    page = (tmp_path / "explorer.html").read_text(encoding="utf-8")
    assert "This text has 2 sentences" in page
    assert html.escape(page) in heedful.load().attention(text)._repr_html_()


def test_a_forced_target_and_chosen_heads_are_drawn_with_readable_pieces(tmp_path):
    assert run(tmp_path, "</script> $x_$ 日本", "--target", "Drei Katzen", "--head", "cross:1.0") == "Drei Katzen\n"
    highlights, cross = ((tmp_path / name).read_text(encoding="utf-8") for name in ("highlights.svg", "cross.svg"))
    assert "Layer 1, head 0" in highlights
    assert "Encoder" not in highlights
    assert "日 1/3" in cross
    assert "0x" not in "".join(part.partition("<")[0] for part in cross.split(">"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "empty"),
        (["dog " * 300], "301 pieces.* 256"),
        (["A dog.", "--head", "1.0"], "as in cross:1.0"),
        (["A dog.", "--head", "cross:99.0"], "no head cross:99.0"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, arguments, message):
    with pytest.raises(heedful.HeedfulError, match=message):
        run(tmp_path, *arguments)
    assert not list(tmp_path.iterdir())
