"""The corpora that are asked for by name. `named.py` lists them."""
