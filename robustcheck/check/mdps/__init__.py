"""The rule for average-reward Q-learning on a decision process."""
