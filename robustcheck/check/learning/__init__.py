"""Rules for what learning does near a point of a game."""
