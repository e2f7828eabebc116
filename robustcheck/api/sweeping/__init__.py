"""The parts of a sweep: its grid, one cell, the journal, and the processes or cluster that do the work."""
