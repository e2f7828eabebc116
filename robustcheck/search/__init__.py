"""Solvers and heuristics that propose witnesses for the checker to decide."""
