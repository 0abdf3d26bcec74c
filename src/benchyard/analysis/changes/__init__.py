"""Changes in a history: where they are, what to measure next, and their issues."""
