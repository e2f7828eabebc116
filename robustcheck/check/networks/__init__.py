"""The rule that decides the Wardrop equilibrium of a road network."""
