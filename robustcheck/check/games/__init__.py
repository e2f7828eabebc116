"""Rules about one point of a game: its margin, its Nash status, and its fate in another game."""
