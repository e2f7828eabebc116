"""Solves for Wardrop equilibria and proposes witnesses."""
