"""Loops that are written in Python, traced, and compiled by LLVM."""
