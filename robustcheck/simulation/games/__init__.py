"""Regularized learning in games."""
