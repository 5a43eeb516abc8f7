"""What heads do, counted over many sentences. Only `scorer` is public."""
