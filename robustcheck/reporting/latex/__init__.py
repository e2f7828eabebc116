"""The LaTeX report: safe text and mathematics, the content for each kind of certificate, and the build."""
