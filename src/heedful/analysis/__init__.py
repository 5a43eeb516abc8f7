"""The public home of the head scorer. The rest of the work on heads is in `heedful.attention`."""
