"""Games whose parameters are left as symbols, and the ranges of those symbols."""
