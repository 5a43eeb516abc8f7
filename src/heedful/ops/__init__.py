"""Fast primitives, each beside the plain twin that it is tested against."""
