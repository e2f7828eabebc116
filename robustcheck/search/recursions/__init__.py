"""Searches for Lyapunov functions, refutations, limits and optimal policies."""
