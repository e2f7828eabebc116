"""Certificates for people to read: terminal text, LaTeX and figures."""
