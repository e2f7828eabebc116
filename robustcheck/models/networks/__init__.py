"""Road networks: nonatomic and atomic routing, and their readers."""
