"""Changes made to training pairs afresh in each epoch, so that a model meets more than its corpus holds."""
