"""Formulas: text to shared expression graphs, their derivatives, and their exact and interval values."""
