"""From files to pairs of sentences, and from pairs to batches of token ids."""
