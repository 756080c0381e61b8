"""One run: sources, then notes, then the rulebook, then a report."""
