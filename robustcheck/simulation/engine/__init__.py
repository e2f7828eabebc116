"""Dynamics written once in Python, traced to SIMD machine code and run on threads."""
