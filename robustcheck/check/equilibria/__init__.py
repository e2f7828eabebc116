"""Rules about the equilibria of a game: that each listed one exists, and that no robust one is missing."""
