"""Turns a request in prose into a work packet. `run.audit` is the entrance."""
