"""Robustness as a function of parameters: regions, boxes and breaking points."""
