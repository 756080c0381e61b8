"""Money, and the shapes of a book, its claims and its input problems. No I/O."""
