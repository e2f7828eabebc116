"""Stochastic approximation and Q-learning."""
