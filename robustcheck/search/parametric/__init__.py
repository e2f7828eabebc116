"""Proposes regions, least margins and breaking points for the parametric rule to check."""
