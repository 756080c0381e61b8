"""Trains the reader. `network`, `fit`, `weights` and `adapt` need PyTorch; reading never does."""
