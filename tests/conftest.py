import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("HEEDFUL_DATA"):
        pytest.skip("needs other people's data: point HEEDFUL_DATA at the folder that holds it")
    return Path(os.environ["HEEDFUL_DATA"])
