"""Heedful beside other translation toolkits, on the same data, threads and machine. See docs/peers.md."""
