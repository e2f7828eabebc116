"""How players learn: the one description that both the guarantees and the simulator read."""
