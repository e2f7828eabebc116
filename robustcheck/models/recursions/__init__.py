"""Stochastic recursions and Markov decision processes, with their readers."""
