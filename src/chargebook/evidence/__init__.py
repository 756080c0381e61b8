"""Verifies the signed evidence of a purchase that an AI agent made.

Read it in this order: `primitives`, `shapes`, `bundle` (M0 and M1), `records` and `checks` (M2 to
M9), `online`, `instructions`, `bindings` and `verifying`. Only `fetching` touches the network.
"""
