"""Compiled twins of the training step and of beam search, for x86 processors under Linux.

A small model's PyTorch operations are so short that most of a step goes on starting them and on copying between them.
The C++ files here do a whole forward and backward pass in one call. They are compiled on first use and kept in the
user's cache. Nothing depends on them: wherever they cannot be had, the plain PyTorch path is taken.
"""
