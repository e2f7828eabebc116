"""Frozen games, action sets, recursions, decision processes and networks, and their readers."""
