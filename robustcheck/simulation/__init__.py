"""Learning dynamics and stochastic approximation, run and held against certificates."""
