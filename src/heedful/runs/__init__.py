"""The run folder: what training stores, and how it is loaded again."""
