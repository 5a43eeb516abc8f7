"""What the heads do: recording and gating them, and measuring them over many sentences."""
