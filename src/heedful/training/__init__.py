"""Section 5: one training loop, and what it needs to train a translator."""
