"""The rule for a recursion given by formulas: Assumptions 1 and 2, and the hypothesis of Corollary 2."""
