"""Searches for equilibria. What they find is a proposal until the checker accepts it."""
