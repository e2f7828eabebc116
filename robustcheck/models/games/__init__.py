"""Games given by formulas or payoff tables, and their action sets."""
