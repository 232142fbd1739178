"""The sealed link between a board and its gateway."""
