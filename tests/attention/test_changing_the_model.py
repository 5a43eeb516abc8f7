"""The code of docs/changing-the-model.md and of the lab notebook, run as a reader would run it."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import heedful
from heedful.cli.app import app

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / "changing-the-model.md").read_text("utf-8"), re.DOTALL)


def test_the_pages_commands_train_translate_and_draw_with_a_part(toy_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    Path("mine.py").write_text(blocks("python")[0], "utf-8")
    shortened = blocks("sh")[0].replace("multi30k", shlex.quote(str(toy_corpus))).replace("--minutes 1", "--steps 2")
    for line in shortened.splitlines():
        assert CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False).exit_code == 0
    del sys.modules["mine"]
    encoder = np.load("maps/attention.npz")["encoder"]
    assert np.triu(encoder, 3).any()
    assert not np.triu(encoder, 4).any()


def test_the_pages_python_prints_what_it_says(toy_corpus, tiny_settings, tmp_path, monkeypatch, capsys):
    train = heedful.train

    def briefly(_, out, minutes, parts):
        return train(toy_corpus, out, steps=2, settings=tiny_settings, parts=parts)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(heedful, "train", briefly)
    exec("\n".join(blocks("python")), {})
    outside_the_window, digits, next_word = capsys.readouterr().out.splitlines()
    assert outside_the_window == "0.0"
    assert int(digits.partition("%")[0]) >= 95
    assert next_word.strip() == "Hund"


def test_the_lab_is_stored_without_outputs_and_uses_only_public_names():
    cells = json.loads((DOCS / "lab.ipynb").read_bytes())["cells"]
    assert not any(cell.get("outputs") for cell in cells)
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert set(re.findall(r"\bheedful(?:\.| import )(\w+)", code)) <= set(heedful.__all__)
    assert set(re.findall(r"\bnn\.(\w+)", code)) <= set(heedful.nn.__all__)
    assert "._" not in code


def test_the_lab_runs_and_compares_three_models(toy_corpus, tmp_path, monkeypatch):
    """The notebook checks its own exercises. Here it trains for about a second each, on made-up pairs."""
    nbformat, nbclient, _ = map(pytest.importorskip, ("nbformat", "nbclient", "ipykernel"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(DOCS / "lab.ipynb", as_version=4)
    shorter = f"MINUTES = 0.02; TRAINED_ON = {str(toy_corpus)!r}; SCORED_ON = [('big dog', 'groß Hund')]"
    notebook.cells.insert(2, nbformat.v4.new_code_cell(shorter))
    outputs = [output for cell in nbclient.execute(notebook, timeout=300).cells for output in cell.get("outputs", [])]
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert re.findall(r"^(\w+) +\d+ +[\d.]+ +[\d.]+$", printed, re.MULTILINE) == ["windowed", "rotary", "stock"]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert outputs[-1].data["text/html"].startswith("<iframe")
