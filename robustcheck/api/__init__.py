"""The public functions, one module each. `robustcheck` exports them."""
