"""One reader for each file format. `files.py` chooses among them."""
