import json
from pathlib import Path

import pytest

TOUR = Path(__file__).parents[2] / "docs" / "tour.ipynb"


def test_the_tour_is_stored_without_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(TOUR.read_bytes())["cells"])


def test_the_tour_runs_and_shows_pictures_and_the_explorer(tmp_path):
    """The notebook asserts its own claims about masks and positions."""
    nbformat, nbclient, _ = map(pytest.importorskip, ("nbformat", "nbclient", "ipykernel"))
    notebook = nbclient.execute(nbformat.read(TOUR, as_version=4), cwd=tmp_path, timeout=120)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 5
    assert shown[-1]["text/html"].startswith("<iframe")
