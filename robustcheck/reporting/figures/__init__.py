"""Pictures of certificates, each drawn onto a matplotlib Axes."""
