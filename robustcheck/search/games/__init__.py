"""Witnesses about one point of a game."""
