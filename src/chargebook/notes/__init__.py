"""Readers turn notes into claims. They decide nothing: the rulebook weighs what they report."""
