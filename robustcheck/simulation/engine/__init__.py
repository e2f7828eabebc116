"""The loop over blocks of runs, and its random numbers, formulas and elementary functions."""
