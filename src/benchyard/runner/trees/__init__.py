"""A work tree for each side, in which a command that was written for the checkout runs."""
