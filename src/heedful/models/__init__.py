"""Networks. They stop at hidden states, and know nothing of text, precision or the training loop."""
