"""Rulebooks as data, and the one engine that applies any of them to a whole book."""
