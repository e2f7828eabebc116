"""The checker: the certificate format and its rules. Nothing else may say "proved"."""
