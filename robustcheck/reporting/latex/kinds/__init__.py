"""One module per kind of certificate. Each has `content`, and a template of the same name."""
