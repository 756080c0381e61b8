"""The rulebooks and the reader that a store works by, and changes to them."""
