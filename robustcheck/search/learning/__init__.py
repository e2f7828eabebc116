"""Finds the regions, steps and starts that the learning rules check."""
